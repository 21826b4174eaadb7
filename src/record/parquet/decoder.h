/* Decodes the values of a column's pages, in any encoding, a few at a time. */
#pragma once

#include "record/parquet/delta.h"
#include "record/parquet/hybrid.h"
#include "record/parquet/schema.h"

/* Shared by the columns of a file. */
typedef struct hr_parquet_scratch {
    hr_buffer numbers;
    hr_parquet_store stored;
} hr_parquet_scratch;

typedef struct hr_parquet_decoder {
    const hr_parquet_node *leaf;
    hr_parquet_scratch *scratch;
    hr_parquet_store dictionary; /* converted, so it has the field's width */
    size_t longest_entry;

    /* The current page. */
    int64_t encoding;
    size_t value_size; /* what to expect: a bound, except where the page's own size is one */
    hr_reader in;
    size_t position; /* in split streams */
    hr_parquet_hybrid hybrid;
    hr_parquet_delta numbers, prefixes;
    hr_buffer previous;
} hr_parquet_decoder;

/* In both, `bytes` has slack. */
bool hr_parquet_decoder_set_dictionary(hr_parquet_decoder *decoder,
                                       const hr_parquet_page_details *page, hr_bytes bytes,
                                       hr_error *error);
bool hr_parquet_decoder_start(hr_parquet_decoder *decoder, const hr_parquet_page_details *page,
                              hr_bytes bytes, hr_error *error);
/* Adds the next values to `out`, as the field has them. */
bool hr_parquet_decode(hr_parquet_decoder *decoder, size_t count, hr_parquet_store *out,
                       hr_error *error);
