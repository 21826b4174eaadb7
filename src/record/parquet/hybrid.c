#include "record/parquet/hybrid.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    GROUP = 8,
    LEAST_RUN_BITS = 48, /* a shorter run saves less than its headers cost */
};

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* ---- Encoding. `size` is that of a number in memory: 1 or 4. ---- */

HR_PARQUET_TEMPLATE uint64_t number_at(const void *numbers, size_t size, size_t index)
{
    return size == 1 ? ((const uint8_t *)numbers)[index] : ((const uint32_t *)numbers)[index];
}

void hr_parquet_pack_flags(uint8_t *bits, const uint8_t *flags, size_t count)
{
    const uint64_t gather = UINT64_C(0x0102040810204080); /* each byte's low bit to the top byte */
    uint64_t word;
    for (; count >= GROUP; count -= GROUP, flags += GROUP) {
        memcpy(&word, flags, GROUP);
        *bits++ = (uint8_t)(word * gather >> 56);
    }
    if (count) {
        word = 0;
        memcpy(&word, flags, count);
        *bits = (uint8_t)(word * gather >> 56);
    }
}

HR_PARQUET_TEMPLATE void put_packed(hr_buffer *out, const char *numbers, size_t size, size_t count,
                                    unsigned bits)
{
    if (count == 0)
        return;
    size_t groups = (count + GROUP - 1) / GROUP;
    hr_put_varint(out, groups << 1 | 1);
    char *to = hr_parquet_extend(out, groups * bits);
    if (size == 1 && bits == 1) {
        hr_parquet_pack_flags((uint8_t *)to, (const uint8_t *)numbers, count);
        return;
    }
    memset(to + (groups - 1) * bits, 0, bits);
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        word |= (number_at(numbers, size, i) | number_at(numbers, size, i + 1) << bits) << filled;
        memcpy(to, &word, sizeof word);
        filled += 2 * bits;
        to += filled / 8;
        word >>= filled & ~7U;
        filled %= 8;
    }
    if (count % 2) {
        word |= number_at(numbers, size, count - 1) << filled;
        memcpy(to, &word, sizeof word);
    }
}

/* Whether the GROUP numbers after this one all equal it. */
HR_PARQUET_TEMPLATE bool run_goes_on(const char *number, size_t size)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t these, next;
        memcpy(&these, number + i * GROUP, sizeof these);
        memcpy(&next, number + i * GROUP + size, sizeof next);
        difference |= these ^ next;
    }
    return difference == 0;
}

HR_PARQUET_TEMPLATE void put_hybrid(hr_buffer *out, const char *numbers, size_t size, size_t count,
                                    unsigned bits)
{
    /* Only the last packed run may end inside a group, so runs are sought a group at a time. */
    size_t done = 0;
    for (size_t at = 0; at + GROUP < count;) {
        size_t end = at;
        while (end + GROUP < count && run_goes_on(numbers + end * size, size))
            end += GROUP;
        if ((end - at) * bits < LEAST_RUN_BITS) {
            at += GROUP;
            continue;
        }
        uint32_t number = (uint32_t)number_at(numbers, size, at);
        while (end < count && number_at(numbers, size, end) == number)
            end++;
        put_packed(out, numbers + done * size, size, at - done, bits);
        hr_put_varint(out, (end - at) << 1);
        memcpy(hr_parquet_extend(out, (bits + 7) / 8), &number, sizeof number);
        done = at = end;
    }
    put_packed(out, numbers + done * size, size, count - done, bits);
}

void hr_parquet_put_indices(hr_buffer *out, const uint32_t *numbers, size_t count, unsigned bits)
{
    put_hybrid(out, (const char *)numbers, sizeof *numbers, count, bits);
}

void hr_parquet_put_levels(hr_buffer *out, const uint8_t *numbers, size_t count, unsigned bits)
{
    put_hybrid(out, (const char *)numbers, sizeof *numbers, count, bits);
}

/* ---- Decoding ---- */

hr_parquet_hybrid hr_parquet_hybrid_of_flags(hr_bytes bytes)
{
    return (hr_parquet_hybrid){.bits = 1, .left = bytes.size * 8, .packed = bytes.data};
}

static bool start_run(hr_parquet_hybrid *from)
{
    uint64_t header = hr_get_varint(&from->in), count = header >> 1;
    if (from->in.failed || header > UINT32_MAX)
        return false;
    if (header & 1) {
        /* Some writers leave out the padding of the last group. */
        hr_bytes packed = hr_get_raw(&from->in, MIN(count * from->bits, from->in.rest.size));
        from->left = from->bits ? packed.size * 8 / from->bits : count * GROUP;
        from->packed = packed.data;
        from->bit = 0;
    } else {
        hr_bytes number = hr_get_raw(&from->in, (from->bits + 7) / 8);
        from->left = count;
        from->packed = NULL;
        from->repeated = 0;
        memcpy(&from->repeated, number.data, number.size);
    }
    return !from->in.failed;
}

#ifdef __x86_64__
/* Each lane takes the four bytes that its number starts in, so numbers have at most 25 bits. Every
 * group starts at the same place in its first byte. Returns the greatest number. */
__attribute__((target("avx2"))) static uint32_t
unpack_groups(const char *packed, size_t bit, int bits, char *numbers, size_t groups)
{
    int first = (int)(bit % 8), second = first + 4 * bits;
    __m256i starts = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(bits)),
        _mm256_set_m128i(_mm_set1_epi32(second % 8), _mm_set1_epi32(first)));
    __m256i places =
        _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi8(1)),
                         _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << bits) - 1), greatest = _mm256_setzero_si256();
    packed += bit / 8;
    for (size_t i = 0; i < groups; i++, packed += bits) {
        __m256i group =
            _mm256_loadu2_m128i((const void *)(packed + second / 8), (const void *)packed);
        group =
            _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(group, places), shifts), mask);
        _mm256_storeu_si256((void *)(numbers + i * sizeof group), group);
        greatest = _mm256_max_epu32(greatest, group);
    }
    uint32_t lanes[GROUP], most = 0;
    _mm256_storeu_si256((void *)lanes, greatest);
    for (size_t i = 0; i < GROUP; i++)
        most = MAX(most, lanes[i]);
    return most;
}
#endif

/* Returns the greatest of them, or for single bits 1. */
HR_PARQUET_TEMPLATE uint32_t unpack(hr_parquet_hybrid *from, char *numbers, size_t size,
                                    size_t count)
{
    const char *packed = from->packed;
    size_t bit = from->bit, bits = from->bits, i = 0;
    uint32_t mask = (uint32_t)((UINT64_C(1) << bits) - 1), greatest = 0;
#ifdef __x86_64__
    if (size == 4 && bits <= 25 && count >= 2 * GROUP && __builtin_cpu_supports("avx2")) {
        greatest = unpack_groups(packed, bit, (int)bits, numbers, count / GROUP);
        i = count - count % GROUP;
        bit += i * bits;
    }
#endif
    for (; size == 1 && bits == 1 && i + GROUP <= count; i += GROUP, bit += GROUP) {
        uint64_t spread =
            (uint8_t)hr_parquet_bits_at(packed, bit) * EACH_BYTE & UINT64_C(0x8040201008040201);
        spread = (spread + 0x7f * EACH_BYTE) >> 7 & EACH_BYTE;
        memcpy(numbers + i, &spread, sizeof spread);
        greatest = 1;
    }
    for (; bits <= 57 / 4 && i + 4 <= count; i += 4, bit += 4 * bits) {
        uint64_t word = hr_parquet_bits_at(packed, bit);
        for (size_t j = 0; j < 4; j++, word >>= bits) {
            uint32_t number = (uint32_t)word & mask;
            memcpy(numbers + (i + j) * size, &number, size);
            greatest = MAX(greatest, number);
        }
    }
    for (; i < count; i++, bit += bits) {
        uint32_t number = (uint32_t)hr_parquet_bits_at(packed, bit) & mask;
        memcpy(numbers + i * size, &number, size);
        greatest = MAX(greatest, number);
    }
    from->bit = bit;
    return greatest;
}

HR_PARQUET_TEMPLATE bool get_hybrid(hr_parquet_hybrid *from, char *numbers, size_t size,
                                    size_t count, size_t limit)
{
    while (count) {
        while (from->left == 0)
            if (!start_run(from))
                return false;
        size_t step = MIN(count, from->left);
        uint32_t greatest = from->repeated;
        if (from->packed)
            greatest = unpack(from, numbers, size, step);
        else
            for (size_t i = 0; i < step; i++)
                memcpy(numbers + i * size, &greatest, size);
        if (greatest >= limit)
            return false;
        from->left -= step;
        numbers += step * size;
        count -= step;
    }
    return true;
}

bool hr_parquet_get_indices(hr_parquet_hybrid *from, uint32_t *numbers, size_t count, size_t limit)
{
    return get_hybrid(from, (char *)numbers, sizeof *numbers, count, limit);
}

bool hr_parquet_get_levels(hr_parquet_hybrid *from, uint8_t *numbers, size_t count, size_t limit)
{
    return get_hybrid(from, (char *)numbers, sizeof *numbers, count, limit);
}
