/* The encoding of levels and dictionary indices: runs of one number, and bit-packed groups. */
#pragma once

#include "record/parquet/values.h"

/* The bits needed for numbers up to `greatest`, and at least one. */
static inline unsigned hr_parquet_bits(size_t greatest)
{
    return g_bit_storage(greatest | 1);
}

/* Numbers have at most 28 bits. */
void hr_parquet_put_indices(hr_buffer *out, const uint32_t *numbers, size_t count, unsigned bits);
void hr_parquet_put_levels(hr_buffer *out, const uint8_t *numbers, size_t count, unsigned bits);
/* Bit-packed alone, a bit for each byte, with the last byte filled up with zeros. */
void hr_parquet_pack_flags(uint8_t *bits, const uint8_t *flags, size_t count);

/* Zeroed, but for its input (which has slack) and its bits (at most 32), it is at the start. */
typedef struct hr_parquet_hybrid {
    hr_reader in;
    unsigned bits;
    size_t left; /* in the current run */
    uint32_t repeated;
    const char *packed; /* NULL in a run of one number */
    size_t bit;
} hr_parquet_hybrid;

/* Reads `bytes` as one bit-packed run with no header, as plain booleans are. */
hr_parquet_hybrid hr_parquet_hybrid_of_flags(hr_bytes bytes);
/* Both fail if the input ends or a number is not below `limit`. */
bool hr_parquet_get_indices(hr_parquet_hybrid *from, uint32_t *numbers, size_t count, size_t limit);
bool hr_parquet_get_levels(hr_parquet_hybrid *from, uint8_t *numbers, size_t count, size_t limit);

/* At least 57 bits from `bit` on. */
static inline uint64_t hr_parquet_bits_at(const char *data, size_t bit)
{
    uint64_t word;
    memcpy(&word, data + bit / 8, sizeof word);
    return word >> bit % 8;
}
