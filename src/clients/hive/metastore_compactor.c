#include "clients/hive/metastore_compactor.h"

#include "clients/storage.h"

enum {
    /* Hive compacts at 10 deltas, but looks only every five minutes. */
    TOO_MANY_DELTAS = 200,
    COMMITS_BETWEEN_LOOKS = 20,
};

typedef struct census {
    GArray *single;    /* the write id of each delta that has only one */
    int64_t compacted; /* those up to here only wait for the cleaner */
} census;

/* The names are base_HIGH and delta_LOW_HIGH, and may go on. */
static bool count_folder(void *owner, const hr_file_info *entry)
{
    census *self = owner;
    bool is_delta = g_str_has_prefix(entry->name, "delta_");
    if (!is_delta && !g_str_has_prefix(entry->name, "base_"))
        return true;
    char *rest;
    int64_t first = g_ascii_strtoll(strchr(entry->name, '_') + 1, &rest, 10);
    int64_t last = is_delta && *rest ? g_ascii_strtoll(rest + 1, NULL, 10) : first;
    if (is_delta && first == last)
        g_array_append_val(self->single, last);
    else
        self->compacted = MAX(self->compacted, last);
    return true;
}

/* A folder that cannot be listed has been dropped, or will fail the next transaction. */
static bool has_too_many(const hr_backlog *self, const char *location)
{
    hr_error ignored;
    g_autofree char *folder = self->relocate(self->owner, location, &ignored);
    const hr_storage *storage = folder ? hr_storage_for(folder, &ignored) : NULL;
    g_autoptr(GArray) single = g_array_new(false, false, sizeof(int64_t));
    census found = {single};
    if (!storage || !storage->browse(folder, count_folder, &found, &ignored))
        return false;
    size_t waiting = 0;
    for (size_t i = 0; i < single->len; i++)
        waiting += g_array_index(single, int64_t, i) > found.compacted;
    return waiting >= TOO_MANY_DELTAS;
}

void hr_backlog_clear(hr_backlog *self)
{
    g_clear_pointer(&self->name, g_free);
    g_clear_pointer(&self->location, g_free);
}

/* It stays with the partition that it has found, so that the operator is told once. */
static void look(hr_backlog *self, const hr_hive_partition *partitions, size_t count)
{
    if (self->location && !has_too_many(self, self->location))
        hr_backlog_clear(self);
    for (size_t i = 0; !self->location && i < count; i++) {
        if (has_too_many(self, partitions[i].location)) {
            self->name = g_strdup(partitions[i].name);
            self->location = g_strdup(partitions[i].location);
        }
    }
}

bool hr_backlog_check(hr_backlog *self, const hr_hive_partition *partitions, size_t count,
                      hr_error *error)
{
    if (self->commits++ % COMMITS_BETWEEN_LOOKS == 0)
        look(self, partitions, count);
    return !self->name ||
           hr_fail(error,
                   "Hive has not compacted the last %d or more deltas%s%s, which slows queries; "
                   "see SHOW COMPACTIONS, turn on hive.compactor.initiator.on and "
                   "hive.compactor.worker.threads, or raise commit.every",
                   TOO_MANY_DELTAS, *self->name ? " of " : "", self->name);
}
