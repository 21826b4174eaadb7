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

/* The number that eight digits spell, the first in the lowest byte; or -1 if they are not all
 * digits. Each step joins neighbours: into pairs, fours and the whole. */
static inline int64_t hr_eight_digits(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    word ^= ones * '0';
    if ((word | (word + ones * 6)) & ones * 0xf0)
        return -1;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* Decimal digits after an optional sign; HR_NO_INTEGER for anything else, or if too large. */
static inline int64_t hr_bytes_integer(hr_bytes text)
{
    if (text.size > 8 && text.size < 16) {
        /* The size of a timestamp: two overlapping words, the first padded with zeros. */
        uint64_t words[2];
        memcpy(&words[0], text.data, 8);
        memcpy(&words[1], text.data + text.size - 8, 8);
        size_t padding = (16 - text.size) * 8;
        int64_t high = hr_eight_digits(GUINT64_FROM_LE(words[0]) << padding |
                                       UINT64_C(0x3030303030303030) >> (64 - padding));
        int64_t low = hr_eight_digits(GUINT64_FROM_LE(words[1]));
        if ((high | low) >= 0)
            return high * 100000000 + low;
    }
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
