/* The least and greatest value of a column chunk, by which readers skip row groups. */
#pragma once

#include "record/parquet/metadata.h"
#include "record/parquet/values.h"

enum {
    HR_PARQUET_LONGEST_BOUND = 64
};

typedef struct hr_parquet_bound {
    size_t size; /* one more than the longest stands for any that is too long */
    char data[HR_PARQUET_LONGEST_BOUND + 1];
} hr_parquet_bound;

/* Zeroed is empty. */
typedef struct hr_parquet_bounds {
    bool any, has_nan;
    hr_parquet_bound min, max;
} hr_parquet_bounds;

/* Fixed bytes are taken to be decimals. */
void hr_parquet_bounds_add(hr_parquet_bounds *bounds, hr_parquet_type type,
                           const hr_parquet_values *values);
/* Sets the minimum and maximum, in `arena`, if there are any that no reader can be misled by. */
void hr_parquet_bounds_publish(const hr_parquet_bounds *bounds, hr_parquet_statistics *statistics,
                               hr_arena *arena);
