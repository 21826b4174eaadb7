/* Turns the streams of one column into arrays.
 *
 * An array has `rows`, and the column has an entry, null or not, for `stored` of them: ORC keeps
 * nothing for those under a null struct. */
#pragma once

#include "record/orc/decode.h"
#include "record/orc/time.h"
#include "record/orc/types.h"

/* They lie in one array, by column number, so a column's first child is the next. */
typedef struct hr_orc_column_reader {
    hr_orc_type type;
    const struct hr_orc_column_reader *parent;
    bool unused; /* so it is not read */
    hr_orc_decoder streams[HR_ORC_STREAM_KINDS];
    bool has_nulls, has_dictionary; /* in this stripe, like all that follows */
    hr_orc_clock clock;
    size_t dictionary_size;
    hr_buffer dictionary_text, dictionary_offsets;
} hr_orc_column_reader;

/* Readies it for a stripe, once its streams have their places. */
bool hr_orc_start_column(hr_orc_column_reader *column, uint64_t encoding, uint64_t dictionary_size,
                         hr_error *error);
void hr_orc_column_reader_clear(hr_orc_column_reader *column);

/* Takes from `budget` the memory that the next rows need, stopping once it is negative. */
bool hr_orc_measure_column(hr_orc_column_reader *column, size_t rows, size_t stored,
                           int64_t *budget, hr_error *error);
/* Reads rows that were measured, and found to fit. `parent` has a byte for each, which is 1 if it
 * is stored; it is NULL if all are. */
bool hr_orc_read_column(hr_orc_column_reader *column, size_t rows, size_t stored,
                        const uint8_t *parent, hr_arena *arena, hr_array *array, hr_error *error);

/* Reads `count` values of a fixed width, side by side. */
bool hr_orc_read_values(hr_orc_column_reader *column, size_t count, void *values, hr_error *error);
