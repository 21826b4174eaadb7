#include "record/text/number.h"

#include "record/text/digits.h"
#include "record/text/floating.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_NUMBER = 4096,
    LARGEST_EXPONENT = 100000, /* any more is as far out of every type's range */
    WORD_DIGITS = 19,
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Adds a run of digits to `sum`, which wraps if there are too many. */
static inline hr_bytes take_digits(const char **cursor, const char *end, uint64_t *sum)
{
    const char *start = *cursor, *at = start;
    for (; at < end && is_digit(*at); at++)
        *sum = *sum * 10 + (uint64_t)(*at - '0');
    *cursor = at;
    return (hr_bytes){start, (size_t)(at - start)};
}

/* The same, faster for a long run that ends the text. */
static inline hr_bytes take_last_digits(const char **cursor, const char *end, uint64_t *sum)
{
    static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const char *start = *cursor;
    size_t size = (size_t)(end - start);
    if (size <= 8 || size > 24)
        return take_digits(cursor, end, sum);
    size_t full = (size - 1) / 8 * 8;
    int64_t first = hr_digits_before(start + 8, 8), last = hr_digits_before(end, size - full);
    int64_t second = size > 16 ? hr_digits_before(start + 16, 8) : 0;
    if ((first | second | last) < 0)
        return take_digits(cursor, end, sum);
    *sum = *sum * tens[8] + (uint64_t)first;
    if (size > 16)
        *sum = *sum * tens[8] + (uint64_t)second;
    *sum = *sum * tens[size - full] + (uint64_t)last;
    *cursor = end;
    return (hr_bytes){start, size};
}

static char digit_at(const hr_numeral *number, size_t index)
{
    size_t whole = number->whole.size;
    return *(index < whole ? number->whole.data + index : number->fraction.data + (index - whole));
}

static void find_significant_digits(hr_numeral *number, uint64_t sum)
{
    size_t written = number->whole.size + number->fraction.size, first = 0, end = written;
    while (first < end && digit_at(number, first) == '0')
        first++;
    bool fits_word = written - first <= WORD_DIGITS;
    for (; end > first && (fits_word ? sum % 10 == 0 : digit_at(number, end - 1) == '0'); end--)
        sum /= 10;
    number->count = (int)(end - first);
    number->exponent += (int)(written - end) - (int)number->fraction.size;
    if (!number->count)
        number->exponent = 0;
    if (fits_word)
        number->digits = sum;
    else if (number->count <= HR_MAX_DECIMAL_DIGITS)
        for (size_t i = first; i < end; i++)
            number->digits = number->digits * 10 + (digit_at(number, i) - '0');
}

static bool scan_special(const char *at, size_t size, hr_numeral *number)
{
    if (size == 3 && g_ascii_strncasecmp(at, "nan", 3) == 0)
        number->value = NAN;
    else if ((size == 3 || size == 8) && g_ascii_strncasecmp(at, "infinity", size) == 0)
        number->value = number->negative ? -INFINITY : INFINITY;
    else
        return false;
    number->special = true;
    return true;
}

static bool scan_exponent(const char *at, const char *end, hr_numeral *number)
{
    if ((*at != 'e' && *at != 'E') || ++at == end)
        return false;
    bool negative = *at == '-';
    number->scientific = true;
    number->signed_exponent = negative || *at == '+';
    at += number->signed_exponent;
    if (at == end)
        return false;
    int size = 0;
    for (; at < end && is_digit(*at); at++)
        size = MIN(size * 10 + (*at - '0'), LARGEST_EXPONENT);
    number->exponent = negative ? -size : size;
    return at == end;
}

bool hr_numeral_scan(hr_bytes text, hr_numeral *number)
{
    if (!text.size || text.size > LONGEST_NUMBER)
        return false;
    const char *at = text.data, *end = at + text.size;
    *number = (hr_numeral){.negative = *at == '-', .plus = *at == '+'};
    at += number->negative | number->plus;
    uint64_t sum = 0;
    number->whole = take_digits(&at, end, &sum);
    number->point = at < end && *at == '.';
    at += number->point;
    number->fraction = number->point ? take_last_digits(&at, end, &sum) : (hr_bytes){at, 0};
    if (!number->whole.size && !number->fraction.size)
        return !number->point && scan_special(at, (size_t)(end - at), number);
    if (at < end && !scan_exponent(at, end, number))
        return false;
    find_significant_digits(number, sum);
    return true;
}

bool hr_numeral_to_decimal(const hr_numeral *number, int precision, int scale, hr_decimal *value)
{
    int zeros = number->count ? number->exponent + scale : 0;
    if (number->special || zeros < 0 || number->count + zeros > precision)
        return false;
    *value = number->negative ? -number->digits : number->digits;
    while (zeros--)
        *value *= 10;
    return true;
}

static bool has_digits(const hr_numeral *number, hr_digits digits)
{
    return number->digits == digits.digits && number->exponent == digits.exponent;
}

bool hr_numeral_to_shortest(const hr_numeral *number, double *value)
{
    *value = number->value;
    if (number->special || number->count > DBL_DECIMAL_DIG)
        return number->special;
    bool shortest =
        hr_is_shortest_double((hr_digits){(uint64_t)number->digits, number->exponent}, value);
    if (number->negative)
        *value = -*value;
    return shortest;
}

/* The size of a number of at most HR_MAX_DECIMAL_DIGITS, with no point for a locale to mistake. */
static void spell(const hr_numeral *number, char *text, size_t room)
{
    const uint64_t split = UINT64_C(10000000000000000000);
    snprintf(text, room, "%" G_GUINT64_FORMAT "%019" G_GUINT64_FORMAT "e%d",
             (uint64_t)(number->digits / split), (uint64_t)(number->digits % split),
             number->exponent);
}

/* Whether `size`, rounded to as many digits as the number has, is that number. */
static bool rounds_to(double size, const hr_numeral *number)
{
    char format[16], text[64];
    snprintf(format, sizeof format, "%%.%de", MAX(number->count - 1, 0));
    hr_numeral again;
    return hr_numeral_scan(hr_bytes_of(g_ascii_formatd(text, sizeof text, format, size)), &again) &&
           !again.special && again.digits == number->digits && again.exponent == number->exponent;
}

bool hr_numeral_to_double(const hr_numeral *number, double *value)
{
    if (hr_numeral_to_shortest(number, value))
        return true;
    if (number->count > HR_MAX_DECIMAL_DIGITS)
        return false;
    char text[64];
    spell(number, text, sizeof text);
    double size = strtod(text, NULL);
    *value = number->negative ? -size : size;
    return rounds_to(size, number);
}

bool hr_numeral_to_float(const hr_numeral *number, float *value)
{
    *value = (float)number->value;
    if (number->special || number->count > HR_MAX_DECIMAL_DIGITS)
        return number->special;
    /* Going through a double rounds twice, so it counts only if the digits come back. */
    float size = (float)hr_nearest_double((hr_digits){(uint64_t)number->digits, number->exponent});
    bool fits = isfinite(size) && has_digits(number, hr_shortest_float(size));
    if (!fits) {
        char text[64];
        spell(number, text, sizeof text);
        size = strtof(text, NULL);
        fits = rounds_to(size, number) ||
               (isfinite(size) && has_digits(number, hr_shortest_float(size)));
    }
    *value = number->negative ? -size : size;
    return fits;
}
