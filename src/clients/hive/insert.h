/* Sorts a transaction's records into partitions and buckets, and writes them as deltas.
 *
 * Records gather in memory and are then written one file at a time, so neither memory nor the
 * number of open files grows with the partitions or buckets. A transaction that outgrows the
 * memory is written as several statements. */
#pragma once

#include "clients/hive/shape.h"

enum {
    /* What one statement gathers. */
    HR_INSERT_BYTES = 80 << 20,
    HR_INSERT_ROWS = 4 << 20,
};

typedef struct hr_insert_target {
    hr_catalog *catalog; /* with the transaction open */
    const hr_hive_shape *shape;
    int64_t write_id;
    size_t max_rows; /* of a statement */
    hr_hive_relocate *relocate;
    const void *owner;
} hr_insert_target;

typedef struct hr_insert hr_insert;

hr_insert *hr_insert_new(const hr_insert_target *target);
/* Takes records of the type `shape->record`, and keeps no pointer into them. */
bool hr_insert_add(hr_insert *self, const hr_array *records, hr_error *error);
/* Makes every file durable. */
bool hr_insert_finish(hr_insert *self, hr_error *error);
void hr_insert_free(hr_insert *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_insert, hr_insert_free)
