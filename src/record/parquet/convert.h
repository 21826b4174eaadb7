/* From the values that a file stores to those of the field, refusing any that do not fit. */
#pragma once

#include "record/parquet/schema.h"
#include "record/parquet/values.h"

/* Adds to `out`. Not for a leaf whose conversion is HR_PARQUET_AS_IS. */
bool hr_parquet_convert(const hr_parquet_node *leaf, const hr_parquet_values *stored,
                        hr_parquet_store *out, hr_error *error);
