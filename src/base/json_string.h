/* The inside of a JSON string: its plain parts and its escapes. */
#pragma once

#include "base/buffer.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    HR_JSON_BLOCK = 16,
    HR_JSON_ESCAPE_BYTES = 12, /* the longest, a surrogate pair */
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

/* Reads the escape whose backslash is at `at`, and returns its size, or 0 if JSON has no such
 * escape. Half of a surrogate pair is given as it is. */
size_t hr_json_read_escape(const char *at, const char *end, gunichar *character);
/* Writes the shortest escape, and returns its end. `capitals` is for hexadecimal digits. */
char *hr_json_put_escape(char *out, gunichar character, bool capitals);

/* Appends UTF-8 text, quoted and escaped. It copies whole blocks, and keeps the plain part of each.
 * Memory can be read up to `readable`. */
static inline void hr_json_put_string(hr_buffer *out, hr_bytes text, const char *readable)
{
    const char *at = text.data, *end = at + text.size;
    char *to = hr_buffer_reserve(out, text.size + 2 * HR_JSON_BLOCK);
    *to++ = '"';
    while (at < end) {
        size_t left = (size_t)(end - at), plain;
        if (G_LIKELY(readable - at >= HR_JSON_BLOCK)) {
            plain = hr_json_plain_bytes(at, false);
            memcpy(to, at, HR_JSON_BLOCK);
        } else {
            memset(mempcpy(to, at, left), 0, HR_JSON_BLOCK - left);
            plain = hr_json_plain_bytes(to, false);
        }
        if (plain >= left) {
            to += left;
            break;
        }
        at += plain;
        to += plain;
        if (plain < HR_JSON_BLOCK) {
            out->size = (size_t)(hr_json_put_escape(to, (uint8_t)*at++, false) - out->data);
            to = hr_buffer_reserve(out, left + 2 * HR_JSON_BLOCK);
        }
    }
    *to++ = '"';
    out->size = (size_t)(to - out->data);
}

/* The same for text with nothing after it. */
void hr_json_encode_string(hr_buffer *out, hr_bytes text);
