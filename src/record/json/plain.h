/* Finding where the plain part of a JSON string ends. */
#pragma once

#include <headrace/types.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    HR_JSON_BLOCK = 16
};

/* How many of the HR_JSON_BLOCK bytes at `at` come before a quote, a backslash, a control
 * character or, if `ascii_only`, a byte that is not ASCII. */
static inline size_t hr_json_plain_bytes(const char *at, bool ascii_only)
{
#ifdef __SSE2__
    __m128i block = _mm_loadu_si128((const __m128i *)at);
    /* Compared as signed, the bytes above ASCII are below a space too. */
    __m128i low = ascii_only ? _mm_cmplt_epi8(block, _mm_set1_epi8(' '))
                             : _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(' ' - 1)), block);
    __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                                 _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
    unsigned stops = (unsigned)_mm_movemask_epi8(_mm_or_si128(low, marks));
    return (size_t)__builtin_ctz(stops | 1U << HR_JSON_BLOCK);
#else
    size_t count = 0;
    for (; count < HR_JSON_BLOCK; count++) {
        unsigned char byte = (unsigned char)at[count];
        if (byte < ' ' || byte == '"' || byte == '\\' || (ascii_only && byte >= 0x80))
            break;
    }
    return count;
#endif
}
