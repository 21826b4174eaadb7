/* Avro's integers: zigzag, then seven bits a byte. Lengths in real data are too mixed for a branch
 * on each byte, so up to eight bytes are handled as one word. */
#pragma once

#include <headrace/types.h>

enum {
    HR_AVRO_MAX_LONG_BYTES = 10
};

#define HR_AVRO_MORE_BITS UINT64_C(0x8080808080808080)

/* HR_AVRO_MAX_LONG_BYTES must be readable. A malformed number leaves `*at` beyond `end`, just as
 * one that is cut short does. */
static inline int64_t hr_avro_get_long(const char **at, const char *end)
{
    uint64_t word = 0, top = 0;
    memcpy(&word, *at, sizeof word);
    uint64_t stops = ~word & HR_AVRO_MORE_BITS;
    if (__builtin_expect(stops != 0, 1)) {
        *at += (unsigned)__builtin_ctzll(stops) / 8 + 1;
        word &= stops ^ (stops - 1);
    } else {
        uint64_t ninth = (uint8_t)(*at)[8], tenth = (uint8_t)(*at)[9] * (ninth >> 7);
        top = (ninth & 0x7f) << 56 | tenth << 63;
        *at = tenth > 1 ? end + 1 : *at + 9 + (ninth >> 7);
    }
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    word = (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4 | top;
    return (int64_t)(word >> 1 ^ -(word & 1));
}

/* HR_AVRO_MAX_LONG_BYTES must be writable. Returns the end of the number. */
static inline char *hr_avro_put_long(char *out, int64_t value)
{
    uint64_t bits = (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
    uint64_t word = (bits & 0x000000000fffffff) | (bits << 4 & 0x0fffffff00000000);
    word = (word & 0x00003fff00003fff) | (word << 2 & 0x3fff00003fff0000);
    word = (word & 0x007f007f007f007f) | (word << 1 & 0x7f007f007f007f00);
    if (__builtin_expect(bits >> 56 != 0, 0)) {
        memcpy(out, &(uint64_t){word | HR_AVRO_MORE_BITS}, sizeof word);
        out[8] = (char)(bits >> 56);
        out[9] = 1;
        return out + 9 + (bits >> 63);
    }
    unsigned top = 63 ^ (unsigned)__builtin_clzll(word | 1);
    word |= HR_AVRO_MORE_BITS & ((UINT64_C(1) << top) - 1);
    memcpy(out, &word, sizeof word);
    return out + top / 8 + 1;
}
