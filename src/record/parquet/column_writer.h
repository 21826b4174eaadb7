/* Encodes one leaf's entries into pages, and holds them until its row group is written. */
#pragma once

#include "base/compress.h"
#include "record/format.h"
#include "record/parquet/bounds.h"
#include "record/parquet/dictionary.h"
#include "record/parquet/schema.h"

/* What the columns of a file share. */
typedef struct hr_parquet_sink {
    const hr_record_output *output;
    int64_t offset;
    int codec; /* Parquet's number for it */
    hr_compressor *compressor;
    hr_buffer page;                /* scratch */
    uint64_t packed_size, forgone; /* of all pages, and how much less compressing all would give */
} hr_parquet_sink;

bool hr_parquet_emit(hr_parquet_sink *sink, hr_bytes bytes, hr_error *error);

/* Zeroed, but for its leaf and its sink, it is ready. */
typedef struct hr_parquet_column_writer {
    const hr_parquet_node *leaf;
    hr_parquet_sink *sink;

    /* The open page. Its values are dictionary numbers, plain values, or bytes for booleans. */
    size_t entry_count;
    hr_buffer definition, repetition, values;

    /* The chunk so far. */
    GQueue pages; /* GBytes */
    size_t pages_size;
    double gain;      /* the share that compression saved, of the last page that had it */
    unsigned untried; /* how many more may go without */
    hr_parquet_dictionary dictionary;
    bool is_plain, uses_dictionary;
    hr_parquet_bounds bounds;
    int64_t total_entries, total_values, plain_size;
} hr_parquet_column_writer;

/* The entries are those of whole records. */
bool hr_parquet_column_add(hr_parquet_column_writer *column, hr_parquet_levels levels,
                           const hr_parquet_values *values, hr_error *error);
size_t hr_parquet_column_memory(const hr_parquet_column_writer *column);
/* Frees the hash table of a dictionary that is not paying for itself. */
bool hr_parquet_column_economise(hr_parquet_column_writer *column, hr_error *error);
/* Writes the chunk out, describes it in `arena`, and starts the next. */
bool hr_parquet_column_flush(hr_parquet_column_writer *column, hr_parquet_chunk *chunk,
                             hr_arena *arena, hr_error *error);
void hr_parquet_column_discard(hr_parquet_column_writer *column);
