/* A Hive table in the terms of records. */
#pragma once

#include "base/buffer.h"
#include "clients/hive/bucket.h"
#include "clients/hive/catalog.h"

/* The columns of a delta's file. */
enum {
    HR_ACID_OPERATION,
    HR_ACID_WRITE_ID,
    HR_ACID_BUCKET,
    HR_ACID_ROW_ID,
    HR_ACID_CURRENT_WRITE_ID,
    HR_ACID_ROW,
    HR_ACID_COLUMNS,
};

typedef struct hr_hive_shape {
    const hr_hive_table *table;
    const char *name;      /* db.table */
    hr_field record;       /* the table's columns, and then its partition columns */
    const hr_field *row;   /* without the latter */
    hr_field acid;         /* that of the files */
    const size_t *keys;    /* the bucket columns, as indexes into `record` */
    unsigned bucket_count; /* at least 1 */
} hr_hive_shape;

/* Fails if the table has a type or a bucket column that cannot be written. Hive's timestamps fit
 * no one unit in 64 bits: they are microseconds, or nanoseconds if `nanoseconds`. */
const hr_hive_shape *hr_hive_shape_new(const hr_hive_table *table, bool nanoseconds,
                                       hr_arena *arena, hr_error *error);

/* The rest take records of the type `record`. */

/* Adds to `causes`, an entry for each row or NULL, the rows that have the right types but that the
 * table still cannot hold. */
const char *const *hr_hive_check_rows(const hr_hive_shape *shape, const hr_array *records,
                                      const char *const *causes, hr_arena *arena);
void hr_hive_buckets(const hr_hive_shape *shape, const hr_array *records, uint32_t *buckets);
/* Appends the name of a row's partition. */
void hr_hive_partition_name(const hr_hive_shape *shape, const hr_array *records, size_t row,
                            hr_buffer *out);
/* The reverse: the values in a name, in `arena`; NULL if it is not one of this table's. */
const char *const *hr_hive_partition_values(const hr_hive_shape *shape, const char *name,
                                            hr_arena *arena);
