#include "record/csv/marks.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    BLOCK = 64
};

static uint32_t *reserve(hr_bytes text, hr_buffer *room)
{
    return (uint32_t *)hr_buffer_reserve(room, (text.size + 2 * BLOCK) * sizeof(uint32_t));
}

static void mark_bytes(hr_bytes text, size_t from, char delimiter, uint32_t *out)
{
    for (size_t at = from; at < text.size; at++) {
        char c = text.data[at];
        *out = (uint32_t)at;
        out += (c == delimiter) | (c == '"') | (c == '\n') | (c == '\r');
    }
    *out = (uint32_t)text.size;
}

const uint32_t *hr_csv_marks_portable(hr_bytes text, char delimiter, hr_buffer *room)
{
    uint32_t *marks = reserve(text, room);
    mark_bytes(text, 0, delimiter, marks);
    return marks;
}

#ifdef __x86_64__
#define VECTOR __attribute__((target("avx2,bmi,popcnt")))

VECTOR static inline uint64_t half_block(const char *text, __m256i delimiter)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
    __m256i found = _mm256_cmpeq_epi8(bytes, delimiter) |
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')) |
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) |
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r'));
    return (uint32_t)_mm256_movemask_epi8(found);
}

VECTOR static void mark_blocks(hr_bytes text, char delimiter, uint32_t *out)
{
    __m256i wanted = _mm256_set1_epi8(delimiter);
    uint32_t at = 0;
    for (; at + BLOCK <= text.size; at += BLOCK) {
        uint64_t bits = half_block(text.data + at, wanted) |
                        half_block(text.data + at + BLOCK / 2, wanted) << BLOCK / 2;
        uint32_t *next = out + _mm_popcnt_u64(bits);
        /* Twelve at a time, needed or not, so that the branch is easy to predict. */
        do {
#pragma GCC unroll 12
            for (int i = 0; i < 12; i++, bits &= bits - 1)
                *out++ = at + (uint32_t)_tzcnt_u64(bits);
        } while (bits);
        out = next;
    }
    mark_bytes(text, at, delimiter, out);
}
#endif

const uint32_t *hr_csv_marks(hr_bytes text, char delimiter, hr_buffer *room)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
        uint32_t *marks = reserve(text, room);
        mark_blocks(text, delimiter, marks);
        return marks;
    }
#endif
    return hr_csv_marks_portable(text, delimiter, room);
}

bool hr_csv_delimiter(const char *option, char *delimiter, hr_error *error)
{
    const char *text = strcmp(option, "tab") == 0 || strcmp(option, "\\t") == 0 ? "\t" : option;
    *delimiter = *text;
    if (strlen(text) == 1 && !g_ascii_isalnum(*text) && !(*text & 0x80) && !strchr("\"\r\n", *text))
        return true;
    return hr_fail(error,
                   "the delimiter is '%s'; it must be 'tab' or one ASCII character other than a "
                   "letter, digit, quote or line end",
                   option);
}
