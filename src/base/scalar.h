/* Reading truths and whole numbers from attribute text, by NiFi's rules. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* Without the blanks and control characters at either end. */
static inline hr_bytes hr_bytes_trim(hr_bytes text)
{
    while (text.size && (unsigned char)text.data[text.size - 1] <= ' ')
        text.size--;
    while (text.size && (unsigned char)*text.data <= ' ')
        text = (hr_bytes){text.data + 1, text.size - 1};
    return text;
}

/* Whether it trims to "true", in any case. */
static inline bool hr_bytes_is_true(hr_bytes text)
{
    text = hr_bytes_trim(text);
    return text.size == 4 &&
           (memcmp(text.data, "true", 4) == 0 || g_ascii_strncasecmp(text.data, "true", 4) == 0);
}

/* Decimal digits after an optional sign; HR_NO_INTEGER for anything else, or if too large. */
static inline int64_t hr_bytes_integer(hr_bytes text)
{
    bool negative = text.size && text.data[0] == '-';
    size_t at = negative || (text.size && text.data[0] == '+');
    if (at == text.size)
        return HR_NO_INTEGER;
    int64_t value = 0;
    for (; at < text.size; at++) {
        int digit = text.data[at] - '0';
        if (digit < 0 || digit > 9 || (value >= INT64_MAX / 10 && value > (INT64_MAX - digit) / 10))
            return HR_NO_INTEGER;
        value = value * 10 + digit;
    }
    return negative ? -value : value;
}
