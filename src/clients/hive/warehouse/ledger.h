/* The one file that says what a table of the embedded warehouse is, and which of its deltas count.
 * It is replaced whole, and that is the commit. docs/hive.md gives the format. */
#pragma once

#include "clients/hive/catalog.h"

typedef struct hr_ledger hr_ledger;

/* The caller frees it. */
char *hr_table_folder(const char *warehouse, const char *database, const char *name);

/* `folder` is the table's. Reading fails with ENOENT if there is no such table. */
hr_ledger *hr_ledger_new(const char *folder, const hr_hive_table *table);
hr_ledger *hr_ledger_read(const char *folder, hr_error *error);
/* Only with the table's lock. */
bool hr_ledger_save(const hr_ledger *self, hr_error *error);
void hr_ledger_free(hr_ledger *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_ledger, hr_ledger_free)

const hr_hive_table *hr_ledger_table(const hr_ledger *self, const char *database, const char *name,
                                     hr_arena *arena);
void hr_ledger_set_columns(hr_ledger *self, const hr_hive_table *table);

/* Every write id up to this one is committed, and no other. */
int64_t hr_ledger_committed(const hr_ledger *self);
void hr_ledger_commit(hr_ledger *self, const hr_hive_load *load);
/* The latest write id that the load's writer has committed, or 0. */
int64_t hr_ledger_latest_of(const hr_ledger *self, const hr_hive_load *load);

/* The only partitions in which something may be left to clear away. Each name has a slash before
 * it. The caller frees the list. */
GStrv hr_ledger_touched(const hr_ledger *self);
void hr_ledger_set_touched(hr_ledger *self, const char *const *names, size_t count);
