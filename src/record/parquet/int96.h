/* INT96 timestamps: nanoseconds of the day, and then the Julian day. No 64-bit unit holds them all,
 * and their statistics are not to be trusted. */
#pragma once

#include "record/parquet/column_reader.h"

/* Reads through a leaf that is in nanoseconds. If they cannot hold its values, its field becomes
 * microseconds or, failing those too, a string. */
bool hr_parquet_fit_int96(const hr_parquet_node *leaf, const hr_parquet_footer *footer,
                          hr_parquet_source *source, hr_parquet_scratch *scratch, hr_error *error);
bool hr_parquet_from_int96(const hr_parquet_node *leaf, const hr_parquet_values *stored,
                           hr_parquet_store *out, hr_error *error);
