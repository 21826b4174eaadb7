#include "base/utf8.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR __attribute__((target("avx2")))

typedef uint8_t block __attribute__((vector_size(32), aligned(1), may_alias));
typedef int8_t verdicts __attribute__((vector_size(32)));

enum {
    BLOCK = sizeof(block),
    BEHIND = 3, /* bytes, on which it depends what a byte may be */
};

VECTOR static inline verdicts faults_at(const char *at)
{
    block byte = *(const block *)at, before = *(const block *)(at - 1);
    verdicts must_continue =
        (before >= 0xc0) | (*(const block *)(at - 2) >= 0xe0) | (*(const block *)(at - 3) >= 0xf0);
    verdicts below_a0 = byte <= 0x9f, below_90 = byte <= 0x8f;
    return (must_continue ^ ((byte & 0xc0) == 0x80)) | ((byte & 0xfe) == 0xc0) | (byte >= 0xf5) |
           ((before == 0xe0) & below_a0) | ((before == 0xed) & ~below_a0) |
           ((before == 0xf0) & below_90) | ((before == 0xf4) & ~below_90);
}

VECTOR static inline bool is_ascii_pair(const char *at)
{
    return !_mm256_movemask_epi8((__m256i)(*(const block *)at | *(const block *)(at + BLOCK)));
}

/* For two blocks or more. The first and last are checked again in a copy with zeros beyond them. */
VECTOR static bool is_utf8_by_blocks(hr_bytes text)
{
    const char *at = text.data, *last = text.data + text.size - BLOCK;
    char head[BEHIND + BLOCK] = {0}, tail[BLOCK + BEHIND] = {0};
    memcpy(head + BEHIND, at, BLOCK);
    memcpy(tail, last, BLOCK);
    verdicts faults = faults_at(head + BEHIND) | faults_at(last) | faults_at(tail + BEHIND);
    while (last - at > BLOCK && is_ascii_pair(at))
        at += 2 * BLOCK;
    for (at = MAX(at, text.data + BLOCK); at < last; at += BLOCK)
        faults |= faults_at(at);
    return !_mm256_movemask_epi8((__m256i)faults);
}
#endif

bool hr_is_utf8(hr_bytes text)
{
#ifdef __x86_64__
    if (text.size >= 2 * BLOCK && __builtin_cpu_supports("avx2"))
        return is_utf8_by_blocks(text);
#endif
    for (size_t at = 0, size; at < text.size; at += size) {
        uint64_t word = 0;
        if ((uint8_t)text.data[at] >= 0x80) {
            size = hr_utf8_sequence_size(text.data + at, text.size - at);
            if (size == 0)
                return false;
        } else if (text.size - at >= sizeof word) {
            memcpy(&word, text.data + at, sizeof word);
            word = GUINT64_FROM_LE(word) & UINT64_C(0x8080808080808080);
            size = word ? (size_t)__builtin_ctzll(word) / 8 : sizeof word;
        } else {
            size = 1;
        }
    }
    return true;
}

size_t hr_first_not_utf8(const char *values, const int32_t *offsets, size_t count)
{
    hr_bytes all = {values, (size_t)offsets[count]};
    if (hr_is_ascii(all))
        return count;
    /* Each is sound if the whole is, and none starts in the middle of a character. */
    bool sound = hr_is_utf8(all);
    for (size_t i = 0; i < count && offsets[i] < offsets[count]; i++)
        sound &= !hr_utf8_continues(values[offsets[i]]);
    for (size_t i = 0; !sound && i < count; i++)
        if (!hr_is_utf8((hr_bytes){values + offsets[i], (size_t)(offsets[i + 1] - offsets[i])}))
            return i;
    return count;
}
