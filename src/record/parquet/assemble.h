/* Puts records together from the levels and values of each leaf. */
#pragma once

#include "record/parquet/column_reader.h"

/* There is a slice of `count` records for each leaf. Fails if they contradict each other. */
bool hr_parquet_assemble(const hr_parquet_schema *schema, const hr_parquet_slice *slices,
                         size_t count, hr_arena *arena, hr_array *records, hr_error *error);
