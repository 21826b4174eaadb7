/* What a column holds, in a stripe or a file. Readers skip stripes by it, so a range that cannot be
 * stated exactly is left out. */
#pragma once

#include "base/buffer.h"

#include <headrace/record.h>

/* Zeroed is empty. */
typedef struct hr_orc_statistics {
    uint64_t count; /* of values that are not null */
    bool has_null, has_range;
    hr_decimal least, greatest; /* of integers, decimals, dates and timestamps */
    hr_decimal sum;             /* of integers, true values or sizes */
    double least_real, greatest_real, real_sum;
    hr_buffer least_text, greatest_text;
} hr_orc_statistics;

/* These keep the range and the sum; the caller counts. */
void hr_orc_note_integers(hr_orc_statistics *statistics, const int64_t *values, size_t count);
void hr_orc_note_decimals(hr_orc_statistics *statistics, const hr_decimal *values, size_t count);
void hr_orc_note_reals(hr_orc_statistics *statistics, hr_field_type type, const void *values,
                       size_t count);
/* Keeps only the range. */
void hr_orc_note_texts(hr_orc_statistics *statistics, const hr_array *array, size_t start,
                       size_t end);

/* Adds `part` to `total` and empties it. */
void hr_orc_move_statistics(hr_orc_statistics *total, hr_orc_statistics *part, hr_field_type type);
void hr_orc_put_statistics(hr_buffer *message, unsigned number, const hr_orc_statistics *statistics,
                           const hr_field *field);
void hr_orc_statistics_clear(hr_orc_statistics *statistics);
