/* Steps through the pages of a column chunk, holding one at a time. */
#pragma once

#include "record/parquet/metadata.h"
#include "record/parquet/parquet.h"

/* What the columns of a file share. */
typedef struct hr_parquet_source {
    const hr_record_input *input;
    hr_compressor *compressors[HR_PARQUET_CODEC_COUNT];
    hr_buffer packed; /* scratch */
    size_t held;      /* the memory in all the columns' pages and dictionaries */
} hr_parquet_source;

typedef struct hr_parquet_pages {
    hr_parquet_source *source;
    hr_compressor *compressor; /* NULL if they are not compressed */
    uint64_t at, next, end;    /* in the file */

    /* The current page, expanded, with slack after it. */
    int64_t type;
    hr_parquet_page_details details;
    hr_buffer body;
} hr_parquet_pages;

bool hr_parquet_pages_start(hr_parquet_pages *pages, const hr_parquet_column_metadata *chunk,
                            hr_error *error);
/* Moves on to a data page or a dictionary page, or fails. */
bool hr_parquet_pages_next(hr_parquet_pages *pages, hr_error *error);
void hr_parquet_source_clear(hr_parquet_source *source);
