#include "clients/hive/warehouse/upkeep.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "base/disk.h"
#include "clients/hive/delta.h"
#include "clients/hive/warehouse/scan.h"

#include <errno.h>

/* Readers, Hive's too, pass over names that start with an underscore. */
#define MERGING "/_merging"
#define REMOVING "/_removing"

/* A merge takes at least MERGE_DELTAS deltas, none of them more than 1/MERGE_GROWTH of the whole.
 * So each time that a byte is rewritten its delta has grown by that factor, up to MERGE_BYTES. */
enum {
    MERGE_DELTAS = 10,
    MERGE_GROWTH = 4,
    MERGE_BYTES = 128 << 20,
};

/* ---- Removing ---- */

static bool remove_folder(const char *folder, hr_error *error)
{
    g_auto(GStrv) names = hr_disk_list(folder, error);
    if (!names)
        return error->code == ENOENT;
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (!hr_disk_remove(path, error))
            return false;
    }
    return hr_disk_remove(folder, error);
}

/* A scan must never find a delta that is half empty. */
static bool remove_delta(const char *partition, hr_delta delta, hr_error *error)
{
    g_autofree char *folder = hr_delta_path(partition, delta);
    g_autofree char *aside = g_strconcat(partition, REMOVING, NULL);
    return hr_disk_rename(folder, aside, false, error) && remove_folder(aside, error);
}

bool hr_partition_clear_up(const char *partition, int64_t committed, hr_error *error)
{
    g_autoptr(GArray) replaced = g_array_new(false, false, sizeof(hr_delta));
    g_autoptr(GArray) live = hr_list_deltas(partition, replaced, error);
    if (!live)
        return error->code == ENOENT;
    g_autofree char *merging = g_strconcat(partition, MERGING, NULL);
    g_autofree char *removing = g_strconcat(partition, REMOVING, NULL);
    /* A merged delta's name is durable before what it replaces goes. */
    if ((replaced->len && !hr_disk_sync_folder(partition, error)) ||
        !remove_folder(merging, error) || !remove_folder(removing, error))
        return false;
    for (unsigned i = 0; i < live->len; i++)
        if (g_array_index(live, hr_delta, i).low > committed)
            g_array_append_val(replaced, g_array_index(live, hr_delta, i));
    for (unsigned i = 0; i < replaced->len; i++)
        if (!remove_delta(partition, g_array_index(replaced, hr_delta, i), error))
            return false;
    /* Even if nothing was found: a killed process may have removed it, and the id is used again. */
    return hr_disk_sync_folder(partition, error);
}

/* ---- Merging ---- */

static bool measure(const char *partition, hr_delta delta, uint64_t *size, hr_error *error)
{
    g_autofree char *folder = hr_delta_path(partition, delta);
    g_auto(GStrv) names = hr_disk_list(folder, error);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        hr_disk_entry entry;
        if (!hr_disk_inspect(path, &entry, error))
            return false;
        *size += entry.size;
    }
    return names;
}

/* The longest run up to the latest delta that is worth merging. Leaves `merged` if none is. */
static bool choose(const char *partition, const GArray *live, hr_delta *merged, hr_error *error)
{
    const hr_delta *deltas = (const hr_delta *)live->data;
    uint64_t total = 0, largest = 0;
    for (unsigned i = live->len; live->len >= MERGE_DELTAS && i-- > 0;) {
        uint64_t size = 0;
        if (!measure(partition, deltas[i], &size, error))
            return false;
        total += size;
        largest = MAX(largest, size);
        if (total > MERGE_BYTES)
            break;
        bool starts_a_write = i == 0 || deltas[i - 1].high < deltas[i].low;
        if (starts_a_write && live->len - i >= MERGE_DELTAS && largest * MERGE_GROWTH <= total)
            *merged = (hr_delta){deltas[i].low, deltas[live->len - 1].high, HR_HIVE_NO_STATEMENT};
    }
    return true;
}

static bool copy_rows(const hr_hive_shape *shape, hr_scan *scan, const char *folder,
                      hr_error *error)
{
    g_autoptr(hr_delta_file) file = NULL;
    for (unsigned open = 0, bucket = 0;; open = bucket) {
        if (hr_cancelled())
            return hr_fail_errno(error, ECANCELED, "cannot merge the deltas of %s", shape->name);
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array events;
        hr_read_result result = hr_scan_read(scan, arena, &events, &bucket, error);
        if (result == HR_READ_FAILED)
            return false;
        if (file && (result == HR_READ_END || bucket != open)) {
            if (!hr_delta_file_finish(file, error))
                return false;
            g_clear_pointer(&file, hr_delta_file_close);
        }
        if (result == HR_READ_END)
            return true;
        if ((!file && !(file = hr_delta_file_open(shape, folder, bucket, error))) ||
            !hr_delta_file_copy(file, &events, error))
            return false;
    }
}

bool hr_partition_merge(const hr_hive_shape *shape, const char *partition, hr_error *error)
{
    g_autoptr(GArray) live = hr_list_deltas(partition, NULL, error);
    hr_delta merged = {0};
    if (!live || !choose(partition, live, &merged, error))
        return false;
    if (merged.high == 0)
        return true;
    g_autofree char *draft = g_strconcat(partition, MERGING, NULL);
    g_autofree char *folder = hr_delta_path(partition, merged);
    g_autoptr(hr_scan) scan = hr_scan_open(shape, partition, merged.low, merged.high, error);
    if (scan && hr_delta_begin(draft, error) && copy_rows(shape, scan, draft, error) &&
        hr_disk_rename(draft, folder, false, error))
        return hr_partition_clear_up(partition, merged.high, error);
    /* The space is given back at once, as the disk may be full. */
    hr_partition_clear_up(partition, merged.high, &(hr_error){0});
    return false;
}
