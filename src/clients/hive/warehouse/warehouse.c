/* A table has one transaction at a time, which holds the lock on a file in its folder. So the
 * write ids up to the ledger's are committed, and any other delta is aborted or unfinished. Those
 * are removed before the next transaction, which takes the same write id again. */
#include "clients/hive/warehouse/warehouse.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "base/disk.h"
#include "clients/hive/warehouse/ledger.h"
#include "clients/hive/warehouse/upkeep.h"

#include <errno.h>
#include <inttypes.h>

#define NOTE "embedded " /* and the write id */

enum {
    LOCK_POLL_MS = 5
};

typedef struct warehouse {
    hr_catalog catalog;
    char *root;
    int64_t timeout_ms;

    /* While a table is locked. */
    hr_arena *arena;
    const char *folder;
    hr_file *lock;
    hr_ledger *ledger;

    /* In a transaction. */
    const hr_hive_table *table;
    const hr_hive_load *load;
    GPtrArray *touched; /* as in the ledger */
    bool committed;
} warehouse;

/* ---- Locking a table ---- */

static void unlock(warehouse *self)
{
    g_clear_pointer(&self->ledger, hr_ledger_free);
    g_clear_pointer(&self->lock, hr_file_close);
    g_clear_pointer(&self->arena, hr_arena_unref);
    g_ptr_array_set_size(self->touched, 0);
}

/* Reads the ledger too. `unlock` follows, even if it fails. */
static bool lock(warehouse *self, const hr_hive_table *table, hr_error *error)
{
    g_autofree char *folder = hr_table_folder(self->root, table->database, table->name);
    self->arena = hr_arena_new(NULL);
    self->folder = hr_arena_printf(self->arena, "%s", folder);
    self->lock =
        hr_file_open(hr_arena_printf(self->arena, "%s/_lock", folder), HR_OPEN_EMPTIED, error);
    if (!self->lock)
        return false;
    for (int64_t waited_ms = 0; !hr_file_lock(self->lock, error); waited_ms += LOCK_POLL_MS) {
        if (error->code != EWOULDBLOCK)
            return false;
        if (waited_ms >= self->timeout_ms || hr_cancelled())
            return hr_fail(error, "another writer holds table %s.%s", table->database, table->name);
        g_usleep(LOCK_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return (self->ledger = hr_ledger_read(folder, error));
}

static const char *partition_folder(const warehouse *self, const char *touched)
{
    return hr_arena_printf(self->arena, "%s%s", self->folder, touched[1] ? touched : "");
}

static bool clear_up(const warehouse *self, const hr_ledger *ledger, hr_error *error)
{
    g_auto(GStrv) touched = hr_ledger_touched(ledger);
    for (char **name = touched; *name; name++)
        if (!hr_partition_clear_up(partition_folder(self, *name), hr_ledger_committed(ledger),
                                   error))
            return false;
    return true;
}

/* ---- Tables ---- */

static const hr_hive_table *describe(hr_catalog *catalog, const char *database, const char *name,
                                     hr_arena *arena, hr_error *error)
{
    const warehouse *self = (warehouse *)catalog;
    g_autofree char *folder = hr_table_folder(self->root, database, name);
    g_autoptr(hr_ledger) ledger = hr_ledger_read(folder, error);
    if (ledger)
        return hr_ledger_table(ledger, database, name, arena);
    if (error->code == ENOENT) {
        hr_fail(error, "there is no table %s.%s in %s", database, name, self->root);
        error->code = ENOENT;
    }
    return NULL;
}

/* Without a ledger, deltas that are there would be taken for aborted, or for the new table's. */
static bool is_unused(const char *folder, hr_error *error)
{
    g_auto(GStrv) names = hr_disk_list(folder, error);
    for (char **name = names; name && *name; name++)
        if (g_str_has_prefix(*name, "delta_") || strchr(*name, '='))
            return hr_fail(error, "%s holds %s but is not a table of Headrace's; move it away",
                           folder, *name);
    return names;
}

static bool write_first_ledger(warehouse *self, const hr_hive_table *table, hr_error *error)
{
    self->ledger = hr_ledger_new(self->folder, table);
    return is_unused(self->folder, error) && hr_ledger_save(self->ledger, error) &&
           hr_disk_sync_name(self->folder, NULL, error);
}

static bool create(hr_catalog *catalog, const hr_hive_table *table, hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    g_autofree char *folder = hr_table_folder(self->root, table->database, table->name);
    if (!hr_disk_make_folders(folder, false, error))
        return false;
    bool exists = lock(self, table, error) ||
                  (self->lock && error->code == ENOENT && write_first_ledger(self, table, error));
    unlock(self);
    return exists;
}

static bool has_columns_of(const warehouse *self, const hr_hive_table *table)
{
    const hr_hive_table *now =
        hr_ledger_table(self->ledger, table->database, table->name, self->arena);
    bool same = now->column_count == table->column_count;
    for (size_t i = 0; same && i < now->column_count; i++)
        same = g_str_equal(now->columns[i].type, table->columns[i].type);
    return same;
}

/* Older files stay as they are, since a scan matches their columns by name. */
static bool grow(hr_catalog *catalog, const hr_hive_table *table, const hr_hive_table *grown,
                 hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    bool done = lock(self, table, error);
    if (done && has_columns_of(self, table)) {
        hr_ledger_set_columns(self->ledger, grown);
        done = hr_ledger_save(self->ledger, error);
    }
    unlock(self);
    return done;
}

/* ---- Transactions ---- */

static bool begin(hr_catalog *catalog, const hr_hive_table *table, const hr_hive_load *load,
                  hr_hive_transaction *transaction, hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    if (!lock(self, table, error) || !clear_up(self, self->ledger, error)) {
        unlock(self);
        return false;
    }
    self->table = table;
    self->load = load;
    self->committed = false;
    transaction->write_id = hr_ledger_committed(self->ledger) + 1;
    transaction->note = hr_arena_printf(self->arena, NOTE "%" PRId64, transaction->write_id);
    return true;
}

static bool enlist(hr_catalog *catalog, hr_hive_partition *partitions, size_t count,
                   hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    for (size_t i = 0; i < count; i++) {
        char *name = hr_arena_printf(self->arena, "/%s", partitions[i].name);
        g_ptr_array_add(self->touched, name);
        partitions[i].location = partition_folder(self, name);
    }
    hr_ledger_set_touched(self->ledger, (const char *const *)self->touched->pdata,
                          self->touched->len);
    return hr_ledger_save(self->ledger, error);
}

static bool commit(hr_catalog *catalog, hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    hr_ledger_commit(self->ledger, self->load);
    return self->committed = hr_ledger_save(self->ledger, error);
}

static bool maintain(hr_catalog *catalog, hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    /* The table may have grown since it was described, and a merge must keep every column. */
    const hr_hive_shape *shape = hr_hive_shape_new(
        hr_ledger_table(self->ledger, self->table->database, self->table->name, self->arena), false,
        self->arena, error);
    for (unsigned i = 0; shape && i < self->touched->len; i++)
        if (!hr_partition_merge(shape, partition_folder(self, self->touched->pdata[i]), error))
            return error->code == ECANCELED;
    return shape;
}

static void end(hr_catalog *catalog)
{
    warehouse *self = (warehouse *)catalog;
    hr_error ignored;
    /* A commit that failed may have taken effect: only the file can tell. */
    g_autoptr(hr_ledger) saved = self->committed ? NULL : hr_ledger_read(self->folder, &ignored);
    if (saved)
        clear_up(self, saved, &ignored);
    unlock(self);
}

static bool settle(hr_catalog *catalog, const hr_hive_table *table, const hr_hive_load *load,
                   const char *note, bool maybe_committed, bool *committed, hr_error *error)
{
    warehouse *self = (warehouse *)catalog;
    if (maybe_committed && !g_str_has_prefix(note, NOTE))
        return hr_fail(error,
                       "a transaction on table %s.%s was being committed to a metastore; run "
                       "with that metastore until it is settled",
                       table->database, table->name);
    /* The ledger is saved again, because the sync of its commit may have failed or never run. */
    bool settled = lock(self, table, error) && hr_ledger_save(self->ledger, error) &&
                   clear_up(self, self->ledger, error);
    *committed =
        settled && maybe_committed &&
        hr_ledger_latest_of(self->ledger, load) >= g_ascii_strtoll(note + strlen(NOTE), NULL, 10);
    unlock(self);
    return settled;
}

static void close_warehouse(hr_catalog *catalog)
{
    warehouse *self = (warehouse *)catalog;
    g_ptr_array_unref(self->touched);
    g_free(self->root);
    g_free(self);
}

hr_catalog *hr_warehouse_open(const hr_catalog_options *options)
{
    warehouse *self = g_new(warehouse, 1);
    *self = (warehouse){
        {describe, create, begin, enlist, commit, maintain, end, settle, close_warehouse, grow},
        g_strdup(options->address),
        options->timeout_ms,
        .touched = g_ptr_array_new(),
    };
    return &self->catalog;
}
