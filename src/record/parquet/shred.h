/* Takes records apart into the levels and stored values of each leaf. */
#pragma once

#include "record/parquet/column_writer.h"

/* Zeroed, but for its columns, it is ready. The rest is scratch. */
typedef struct hr_parquet_shredder {
    hr_parquet_column_writer *columns;
    struct {
        hr_buffer definition, element_definition, element_repetition;
    } depths[HR_MAX_NESTING + 1];
    hr_buffer zeros, values;
} hr_parquet_shredder;

/* Adds the records from `start` to before `end` to the columns. */
bool hr_parquet_shred(hr_parquet_shredder *shredder, const hr_parquet_node *root,
                      const hr_array *records, size_t start, size_t end, hr_error *error);
void hr_parquet_shredder_clear(hr_parquet_shredder *shredder);
