#include "expr/value.h"

#include "base/scalar.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

bool hr_value_same(hr_value a, hr_value b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == HR_VALUE_TEXT)
        return hr_bytes_equal(hr_value_bytes(a), hr_value_bytes(b));
    return a.kind == HR_VALUE_NULL || (a.integer == b.integer && a.size == b.size);
}

/* As Java prints it: the fewest digits that read back the same, and one after the point. */
static const char *decimal_text(double decimal, hr_arena *arena)
{
    if (isnan(decimal))
        return "NaN";
    if (isinf(decimal))
        return decimal < 0 ? "-Infinity" : "Infinity";
    char format[8];
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    /* Any 15 digits survive a double, so trailing zeros then show the shortest. */
    for (int precision = DBL_DIG - 1; precision <= DBL_DIG + 1; precision++) {
        g_snprintf(format, sizeof format, "%%.%de", precision);
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, fabs(decimal)), NULL) ==
            fabs(decimal))
            break;
    }
    char *end = strchr(text, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    text[1] = text[0];
    const char *digits = text + 1;
    bool scientific = exponent < -3 || exponent >= 7;
    int whole = scientific ? 1 : MAX(exponent + 1, 0);
    while (end > digits + whole + 1 && end[-1] == '0')
        end--;
    *end = '\0';
    const char *sign = signbit(decimal) ? "-" : "";
    if (scientific)
        return hr_arena_printf(arena, "%s%c.%sE%d", sign, digits[0], digits + 1, exponent);
    if (exponent < 0)
        return hr_arena_printf(arena, "%s0.%.*s%s", sign, -exponent - 1, "00", digits);
    return hr_arena_printf(arena, "%s%.*s.%s", sign, whole, digits, digits + whole);
}

static hr_bytes date_text(int64_t utc_ms, hr_arena *arena)
{
    hr_error unused;
    return hr_date_format(hr_date_pattern_compile(arena, "EEE MMM dd HH:mm:ss z yyyy", &unused),
                          hr_zone_find(NULL, &unused), utc_ms, arena);
}

hr_value hr_value_to_text(hr_value value, hr_arena *arena)
{
    switch (value.kind) {
    case HR_VALUE_INTEGER:
        return hr_text_value(value.integer == HR_NO_INTEGER
                                 ? hr_bytes_of("-9223372036854775808")
                                 : hr_integer_text(arena, value.integer));
    case HR_VALUE_DECIMAL:
        return hr_text_value(hr_bytes_of(decimal_text(value.decimal, arena)));
    case HR_VALUE_BOOLEAN:
        return hr_text_value(value.integer ? hr_bytes_of("true") : hr_bytes_of("false"));
    case HR_VALUE_DATE:
        return hr_text_value(date_text(value.integer, arena));
    case HR_VALUE_INSTANT:
        return hr_text_value(hr_instant_format_standard(hr_value_instant(value), arena));
    default:
        return value;
    }
}

static hr_value parse_number(hr_bytes text, hr_arena *arena)
{
    text = hr_bytes_trim(text);
    int64_t integer = hr_bytes_integer(text);
    if (integer != HR_NO_INTEGER)
        return hr_integer_value(integer);
    size_t sign = text.size && (*text.data == '-' || *text.data == '+');
    if (sign == text.size || !(g_ascii_isdigit(text.data[sign]) || text.data[sign] == '.'))
        return HR_NULL_VALUE;

    const char *start = hr_arena_copy(arena, text).data;
    bool hex = g_ascii_strncasecmp(start + sign, "0x", 2) == 0;
    char *end;
    errno = 0;
    integer = g_ascii_strtoll(start, &end, hex ? 16 : 10);
    if (end == start + text.size && errno == 0)
        return hr_integer_value(integer);
    double decimal = g_ascii_strtod(start, &end);
    if (end != start + text.size || (hex && !strpbrk(start, "pP")))
        return HR_NULL_VALUE;
    return hr_decimal_value(decimal);
}

hr_value hr_value_to_number(hr_value value, hr_arena *arena)
{
    switch (value.kind) {
    case HR_VALUE_TEXT:
        return parse_number(hr_value_bytes(value), arena);
    case HR_VALUE_DATE:
    case HR_VALUE_INSTANT:
        return hr_integer_value(value.integer);
    case HR_VALUE_BOOLEAN:
        return HR_NULL_VALUE;
    default:
        return value;
    }
}

hr_value hr_value_to_integer(hr_value value, hr_arena *arena)
{
    value = hr_value_to_number(value, arena);
    if (value.kind != HR_VALUE_DECIMAL)
        return value;
    if (fabs(value.decimal) < 0x1p63)
        return hr_integer_value((int64_t)value.decimal);
    if (isnan(value.decimal))
        return hr_integer_value(0);
    return hr_integer_value(value.decimal < 0 ? INT64_MIN : INT64_MAX);
}

hr_value hr_value_to_boolean(hr_value value)
{
    if (value.kind == HR_VALUE_NULL || value.kind == HR_VALUE_BOOLEAN ||
        value.kind == HR_VALUE_ERROR)
        return value;
    return hr_boolean_value(hr_bytes_is_true(hr_value_bytes(value)));
}
