#include "record/text/scalar.h"

#include "record/text/digits.h"
#include "record/text/floating.h"

#include <math.h>

__extension__ typedef unsigned __int128 uint128;

char *hr_format_integer(char *out, int64_t value)
{
    return hr_put_signed(out, value);
}

static char *put_exponent(char *out, int exponent)
{
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    return hr_put_padded(out, (uint64_t)ABS(exponent), ABS(exponent) < 100 ? 2 : 3);
}

/* Copies are of a fixed size, which is faster than an exact one. */
static char *put_digits(char *out, hr_digits number)
{
    char digits[48];
    memset(digits, '0', sizeof digits);
    int count = (int)(hr_put_unsigned(digits, number.digits) - digits);
    memset(digits + count, '0', 8);
    int point = count + number.exponent;
    bool scientific = point > 16 || point < -3;
    if (point <= 0 && !scientific) {
        memset(out, '0', 8);
        out[1] = '.';
        memcpy(out + 2 - point, digits, 24);
        return out + 2 - point + count;
    }
    int whole = scientific ? 1 : point;
    memcpy(out, digits, 16);
    out[whole] = '.';
    memcpy(out + whole + 1, digits + whole, 16);
    if (scientific)
        return put_exponent(out + count + (count > 1), point - 1);
    return out + MAX(count, whole + 1) + 1;
}

static char *put_special(char *out, double value)
{
    return stpcpy(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

char *hr_format_double(char *out, double value)
{
    if (!isfinite(value))
        return put_special(out, value);
    *out = '-';
    return put_digits(out + (signbit(value) != 0), hr_shortest_double(fabs(value)));
}

char *hr_format_float(char *out, float value)
{
    if (!isfinite(value))
        return put_special(out, value);
    *out = '-';
    return put_digits(out + (signbit(value) != 0), hr_shortest_float(fabsf(value)));
}

static char *put_wide(char *out, uint128 value)
{
    if (value <= UINT64_MAX)
        return hr_put_unsigned(out, (uint64_t)value);
    return hr_put_padded(put_wide(out, value / 100000000), (uint64_t)(value % 100000000), 8);
}

char *hr_format_decimal(char *out, hr_decimal value, unsigned scale)
{
    g_assert(scale <= HR_MAX_DECIMAL_DIGITS);
    char text[96], *digits = text + HR_MAX_DECIMAL_DIGITS + 1;
    memset(text, '0', HR_MAX_DECIMAL_DIGITS + 1);
    char *end = put_wide(digits, value < 0 ? 0 - (uint128)value : (uint128)value);
    char *point = end - scale, *first = MIN(digits, point - 1);
    *out = '-';
    out = mempcpy(out + (value < 0), first, (size_t)(point - first));
    if (!scale)
        return out;
    *out++ = '.';
    return mempcpy(out, point, scale);
}
