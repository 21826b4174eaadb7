/* Decodes one leaf a little ahead of the records that are taken from it. */
#pragma once

#include "record/parquet/decoder.h"
#include "record/parquet/pages.h"

typedef struct hr_parquet_column_reader {
    const hr_parquet_node *leaf;
    hr_parquet_pages pages;
    hr_parquet_decoder decoder;
    hr_parquet_hybrid definition_in, repetition_in;
    uint64_t left_in_chunk, left_in_page; /* entries */

    /* Decoded and not yet taken. The last of the records may be incomplete. */
    size_t entry_count, record_count;
    hr_buffer definition, repetition;
    hr_parquet_store values;
} hr_parquet_column_reader;

/* The first records of what a column has decoded. */
typedef struct hr_parquet_slice {
    size_t record_count;
    hr_parquet_levels levels;
    hr_parquet_values values;
    hr_buffer *whole; /* the buffer of the values' data, if they are all of it; it may be taken */
} hr_parquet_slice;

void hr_parquet_column_open(hr_parquet_column_reader *column, const hr_parquet_node *leaf,
                            hr_parquet_source *source, hr_parquet_scratch *scratch);
void hr_parquet_column_close(hr_parquet_column_reader *column);
bool hr_parquet_column_start(hr_parquet_column_reader *column, const hr_parquet_chunk *chunk,
                             hr_error *error);
/* Decodes until it has `*records` whole records, or holds `budget` bytes and at least one, and
 * then lowers `*records` to what it has. Fails rather than hold more than `limit` bytes. */
bool hr_parquet_column_fill(hr_parquet_column_reader *column, size_t *records, size_t budget,
                            size_t limit, hr_error *error);
size_t hr_parquet_column_size(const hr_parquet_column_reader *column);
hr_parquet_slice hr_parquet_column_peek(hr_parquet_column_reader *column, size_t records);
void hr_parquet_column_drop(hr_parquet_column_reader *column, const hr_parquet_slice *slice);
