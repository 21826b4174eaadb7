#include "record/sql/collations.h"

#include "record/text/moment.h"

#include <glib.h>

/* sign * 0.digits * 10^exponent, where the digits may have a point among them. */
typedef struct number {
    int sign;
    int64_t exponent;
    hr_bytes digits;
} number;

static number number_of(const char *text, int size)
{
    const char *at = text, *end = text + size;
    number parsed = {.sign = size && *at == '-' ? -1 : 1};
    at += size && (*at == '-' || *at == '+');
    bool fraction = false;
    for (; at < end && (g_ascii_isdigit(*at) || *at == '.'); at++) {
        if (*at == '.')
            fraction = true;
        else if (!parsed.digits.data && *at == '0')
            parsed.exponent -= fraction;
        else {
            parsed.digits.data = parsed.digits.data ? parsed.digits.data : at;
            parsed.digits.size = (size_t)(at + 1 - parsed.digits.data);
            parsed.exponent += !fraction;
        }
    }
    if (at < end && g_ascii_tolower(*at) == 'e') {
        char power[8] = {0};
        memcpy(power, at + 1, MIN((size_t)(end - at - 1), sizeof power - 1));
        parsed.exponent += g_ascii_strtoll(power, NULL, 10);
    } else if (at < end || !size) {
        /* What is no number equals none, and lies beyond them all. */
        return (number){parsed.sign, INT64_MAX, {text, (size_t)size}};
    }
    return parsed.digits.data ? parsed : (number){0};
}

static char take_digit(hr_bytes *text)
{
    while (text->size) {
        char next = *text->data++;
        text->size--;
        if (g_ascii_isdigit(next))
            return next;
    }
    return '0';
}

/* Ignores all but the digits, and pads the shorter with zeros. */
static int compare_digits(hr_bytes a, hr_bytes b)
{
    int order = 0;
    while (!order && (a.size || b.size))
        order = take_digit(&a) - take_digit(&b);
    return order;
}

static int compare_texts(hr_bytes a, hr_bytes b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_decimals(void *unused G_GNUC_UNUSED, int a_size, const void *a_text, int b_size,
                            const void *b_text)
{
    number a = number_of(a_text, a_size), b = number_of(b_text, b_size);
    if (a.sign != b.sign)
        return a.sign - b.sign;
    if (a.exponent != b.exponent)
        return a.exponent < b.exponent ? -a.sign : a.sign;
    return a.sign * (a.exponent == INT64_MAX ? compare_texts : compare_digits)(a.digits, b.digits);
}

static int compare_numerals(void *unused, int a_size, const void *a_text, int b_size,
                            const void *b_text)
{
    int order = compare_decimals(unused, a_size, a_text, b_size, b_text);
    return order ? order
                 : compare_texts((hr_bytes){a_text, (size_t)a_size},
                                 (hr_bytes){b_text, (size_t)b_size});
}

/* A year, a month or an hour stands for its start. */
static bool scan_moment(hr_bytes text, hr_moment *moment)
{
    if (hr_moment_scan(text, moment))
        return true;
    char whole[] = "0000-01-01T00:00";
    if (text.size != strlen("2024") && text.size != strlen("2024-03") &&
        text.size != strlen("2024-03-01T12"))
        return false;
    memcpy(whole, text.data, text.size);
    return hr_moment_scan(hr_bytes_of(whole), moment);
}

bool hr_sql_is_moment(hr_bytes text)
{
    return scan_moment(text, &(hr_moment){0});
}

static hr_decimal nanoseconds(const hr_moment *moment)
{
    int64_t seconds = moment->days * 86400 + moment->second - moment->offset_seconds;
    return (hr_decimal)seconds * 1000000000 + moment->nanosecond;
}

/* A time with no offset is taken to be in UTC. */
static int compare_moments(void *unused G_GNUC_UNUSED, int a_size, const void *a_text, int b_size,
                           const void *b_text)
{
    hr_bytes texts[] = {{a_text, (size_t)a_size}, {b_text, (size_t)b_size}};
    hr_moment a, b;
    bool a_is = scan_moment(texts[0], &a), b_is = scan_moment(texts[1], &b);
    if (!a_is || !b_is)
        return a_is == b_is ? compare_texts(texts[0], texts[1]) : b_is - a_is;
    return (nanoseconds(&a) > nanoseconds(&b)) - (nanoseconds(&a) < nanoseconds(&b));
}

void hr_sql_add_collations(sqlite3 *database)
{
    /* Before 3.42 a join's Bloom filter takes texts of different lengths for unequal, whatever
     * their collation. */
    enum {
        BLOOM_FILTER = 0x80000
    };
    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, database, BLOOM_FILTER);
    sqlite3_create_collation(database, "decimal", SQLITE_UTF8, NULL, compare_decimals);
    sqlite3_create_collation(database, "numeral", SQLITE_UTF8, NULL, compare_numerals);
    sqlite3_create_collation(database, "moment", SQLITE_UTF8, NULL, compare_moments);
}
