/* A table of the embedded warehouse as it was at one moment, for any process to read. */
#pragma once

#include "record/format.h"

#include <glib.h>

typedef struct hr_snapshot hr_snapshot;

/* Fails with EINVAL unless `name` is `table` or `db.table`, and with ENOENT if there is none. */
hr_snapshot *hr_snapshot_take(const char *warehouse, const char *name, hr_error *error);
void hr_snapshot_free(hr_snapshot *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_snapshot, hr_snapshot_free)

/* Every reader of it gives the same records, with the partition columns last. */
const hr_record_input *hr_snapshot_input(const hr_snapshot *self);
extern const hr_record_format hr_snapshot_format;

/* The names of the tables, which the caller frees. */
GStrv hr_warehouse_tables(const char *warehouse);
