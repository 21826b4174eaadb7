/* The names of a transactional table's folders and files, as Hive gives them. */
#pragma once

#include "base/buffer.h"

#define HR_HIVE_NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

enum {
    HR_HIVE_MAX_BUCKETS = 4096,
    HR_HIVE_MAX_STATEMENTS = 4096,
    HR_HIVE_NO_STATEMENT = -1,
};

/* Splits `db.table` or `table` into names in lower case, in `arena`. */
bool hr_hive_split_name(const char *text, hr_arena *arena, const char **database,
                        const char **table, hr_error *error);

/* Appends a partition's key or value as it stands in a folder's name. */
void hr_hive_escape(hr_buffer *out, hr_bytes text);

/* The rows of the write ids from `low` to `high`, or of one statement of one of them. */
typedef struct hr_delta {
    int64_t low, high;
    int statement;
} hr_delta;

/* The caller frees the results of these two. */
char *hr_delta_path(const char *partition, hr_delta delta);
char *hr_bucket_path(const char *delta, unsigned bucket);
bool hr_delta_parse(const char *name, hr_delta *delta);
