/* Decodes integers that are stored as bit-packed differences, in blocks of miniblocks. */
#pragma once

#include "base/buffer.h"

typedef struct hr_parquet_delta {
    hr_reader in; /* has slack; once every number is read, it is what follows them */
    uint64_t left, last, least_step;
    size_t miniblock_count, miniblock_size;
    hr_bytes widths; /* of the block's remaining miniblocks */
    const char *packed;
    size_t bit, bits, left_in_miniblock;
} hr_parquet_delta;

/* Fails if the header is damaged or promises more than `most` numbers. */
bool hr_parquet_delta_open(hr_parquet_delta *delta, hr_bytes bytes, size_t most);
/* `width` is 4 or 8. */
bool hr_parquet_delta_get(hr_parquet_delta *delta, void *numbers, size_t width, size_t count);
/* Looks through a copy, for the greatest number as a uint32_t and for the bytes that follow. */
bool hr_parquet_delta_survey(hr_parquet_delta delta, size_t *greatest, hr_bytes *rest);
