/* Whole numbers to and from decimal digits, eight at a time. */
#pragma once

#include "base/scalar.h"

#define HR_EIGHT_ZEROS UINT64_C(0x3030303030303030)

/* The digits of a value below 10^8 as bytes from 0 to 9, the first lowest. Each step divides every
 * part at once, by multiplying: into fours, pairs and digits. */
static inline uint64_t hr_spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t high = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = high | (fours - high * 100) << 16;
    high = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return high | (pairs - high * 10) << 8;
}

/* The last `count` digits, from 1 to 8, of a value below 10^8. Scribbles on 8 bytes. */
static inline char *hr_put_padded(char *out, uint64_t value, unsigned count)
{
    uint64_t word = (hr_spread_digits(value) | HR_EIGHT_ZEROS) >> (64 - 8 * count);
    memcpy(out, &word, sizeof word);
    return out + count;
}

static inline char *hr_put_short(char *out, uint64_t value)
{
    uint64_t word = hr_spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(word | UINT64_C(1) << 56) / 8;
    word = (word | HR_EIGHT_ZEROS) >> 8 * zeros;
    memcpy(out, &word, sizeof word);
    return out + 8 - zeros;
}

/* Scribbles on at least 8 bytes. */
static inline char *hr_put_unsigned(char *out, uint64_t value)
{
    const uint64_t eight = 100000000;
    if (value < eight)
        return hr_put_short(out, value);
    uint64_t high = value / eight;
    out = high < eight ? hr_put_short(out, high)
                       : hr_put_padded(hr_put_short(out, high / eight), high % eight, 8);
    return hr_put_padded(out, value % eight, 8);
}

static inline char *hr_put_signed(char *out, int64_t value)
{
    *out = '-';
    return hr_put_unsigned(out + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* The value of the `count` bytes, from 1 to 8, before `end`; or -1 if they are not all digits.
 * Reads all 8 bytes before `end`. */
static inline int64_t hr_digits_before(const char *end, size_t count)
{
    uint64_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    return hr_eight_digits(((word ^ HR_EIGHT_ZEROS) & UINT64_MAX << (64 - 8 * count)) ^
                           HR_EIGHT_ZEROS);
}

/* Reads an integer of up to 18 digits, spelled as hr_put_signed() spells it. Reads the 8 bytes
 * before the text, and its first byte even if it is empty. */
static inline bool hr_plain_integer(hr_bytes text, int64_t *value)
{
    size_t negative = text.data[0] == '-', count = text.size - negative;
    const char *end = text.data + text.size;
    int64_t size;
    if (count - 1 < 8) {
        size = hr_digits_before(end, count);
    } else if (count - 1 < 18) {
        int64_t low = hr_digits_before(end, 8);
        int64_t middle = hr_digits_before(end - 8, MIN(count - 8, 8));
        int64_t high = count > 16 ? hr_digits_before(end - 16, count - 16) : 0;
        size = (low | middle | high) < 0 ? -1 : (high * 100000000 + middle) * 100000000 + low;
    } else {
        return false;
    }
    *value = (size ^ -(int64_t)negative) + (int64_t)negative;
    return (size >= 0) & ((text.data[negative] != '0') | (text.size == 1));
}
