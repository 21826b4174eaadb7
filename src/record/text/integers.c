#include "record/text/integers.h"

#include "record/text/digits.h"

enum {
    LANES = 4
};

static inline size_t read_singly(const hr_bytes *const *rows, size_t count, size_t index,
                                 int64_t *values)
{
    size_t row = 0;
    while (row < count && rows[row][index].data && hr_plain_integer(rows[row][index], &values[row]))
        row++;
    return row;
}

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR __attribute__((target("avx2")))

static inline int64_t word_at(const char *text)
{
    int64_t word;
    memcpy(&word, text, sizeof word);
    return word;
}

VECTOR static inline __m256i each(int64_t value)
{
    return _mm256_set1_epi64x(value);
}

/* The word that starts `back` bytes before the end of each cell. */
VECTOR static inline __m256i words_before_end(const hr_bytes *cells, size_t back)
{
    return _mm256_setr_epi64x(word_at(cells[0].data + cells[0].size - back),
                              word_at(cells[1].data + cells[1].size - back),
                              word_at(cells[2].data + cells[2].size - back),
                              word_at(cells[3].data + cells[3].size - back));
}

/* hr_digits_before() for a count from 0 up, which stops at 8. Non-digits set bits in `wrong`. */
VECTOR static inline __m256i last_digits(__m256i words, __m256i count, __m256i *wrong)
{
    __m256i unwanted = _mm256_srlv_epi64(each(-1), _mm256_slli_epi64(count, 3));
    __m256i digits = _mm256_andnot_si256(unwanted, words ^ _mm256_set1_epi8('0'));
    *wrong |= _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    return _mm256_mul_epu32(fours, each(10000)) + _mm256_srli_epi64(fours, 32);
}

/* Fails unless all are plain integers of at most 16 digits. */
VECTOR static inline bool read_four(const hr_bytes *cells, int64_t *values)
{
    if (!cells[0].data || !cells[1].data || !cells[2].data || !cells[3].data)
        return false;
    __m256i size = _mm256_setr_epi64x((int64_t)cells[0].size, (int64_t)cells[1].size,
                                      (int64_t)cells[2].size, (int64_t)cells[3].size);
    __m256i start = _mm256_setr_epi64x(word_at(cells[0].data), word_at(cells[1].data),
                                       word_at(cells[2].data), word_at(cells[3].data));
    __m256i negative = (start & 0xff) == '-', count = size + negative; /* truth is -1 */
    __m256i first = _mm256_srlv_epi64(start, negative & 8) & 0xff;
    __m256i wrong = (count < 1) | (count > 16) | ((first == '0') & (size > 1));
    __m256i value = last_digits(words_before_end(cells, 8), count, &wrong);
    __m256i is_long = count > 8;
    if (!_mm256_testz_si256(is_long, is_long)) {
        __m256i high = last_digits(words_before_end(cells, 16), (count - 8) & is_long, &wrong);
        value += _mm256_mul_epu32(high, each(100000000));
    }
    _mm256_storeu_si256((__m256i *)values, (value ^ negative) - negative);
    return _mm256_testz_si256(wrong, wrong);
}

VECTOR static size_t read_by_fours(const hr_bytes *const *rows, size_t count, size_t index,
                                   int64_t *values)
{
    size_t row = 0;
    for (; row + LANES <= count; row += LANES) {
        const hr_bytes cells[] = {rows[row][index], rows[row + 1][index], rows[row + 2][index],
                                  rows[row + 3][index]};
        if (read_four(cells, values + row))
            continue;
        size_t read = read_singly(rows + row, LANES, index, values + row);
        if (read < LANES)
            return row + read;
    }
    return row + read_singly(rows + row, count - row, index, values + row);
}
#endif

size_t hr_read_integers(const hr_bytes *const *rows, size_t count, size_t index, int64_t *values)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return read_by_fours(rows, count, index, values);
#endif
    return read_singly(rows, count, index, values);
}
