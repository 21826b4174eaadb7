/* Hive's hash of a row's bucket columns. */
#pragma once

#include <headrace/record.h>

/* The three are all strings in records, but Hive hashes each in its own way. */
typedef enum hr_hive_text {
    HR_HIVE_STRING,
    HR_HIVE_VARCHAR,
    HR_HIVE_CHAR,
} hr_hive_text;

/* Hive's hashes of the other types depend on its buffers or on its time zone. */
bool hr_bucket_can_hash(hr_field_type type);
/* Mixes a column into each row's hash, which starts at 0. `version` is 1 or 2. */
void hr_bucket_hash(uint32_t *hashes, const hr_array *column, hr_field_type type, hr_hive_text text,
                    unsigned version);

static inline uint32_t hr_bucket_of(uint32_t hash, uint32_t buckets)
{
    return (hash & INT32_MAX) % buckets;
}
