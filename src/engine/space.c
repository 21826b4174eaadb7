#include "engine/space.h"

#include <errno.h>

enum {
    MOST_UNCOMMITTED = 48 << 20,
    LEAST_UNCOMMITTED = 256 << 10,
    JOURNAL_ROOM = 1 << 20, /* a new journal, and the batch that crossed the bound */
};

bool hr_space_measure(hr_space *space, uint64_t budget, uint64_t used, hr_error *error)
{
    hr_disk_space disk;
    if (!hr_disk_measure(space->folder, &disk, error))
        return false;
    space->budget = budget ? budget : MAX((disk.free + used) / 2, disk.total / 100);
    space->uncommitted = MIN(disk.total / 16, space->budget / 4);
    space->uncommitted = CLAMP(space->uncommitted, LEAST_UNCOMMITTED, MOST_UNCOMMITTED);
    return true;
}

static char *reserve_path(const hr_space *space)
{
    return g_build_filename(space->folder, "reserve", NULL);
}

static uint64_t reserve_size(const hr_space *space)
{
    return space->uncommitted + space->uncommitted / 4 + JOURNAL_ROOM;
}

static bool allocate_reserve(const hr_space *space, hr_error *error)
{
    uint64_t size = reserve_size(space);
    hr_disk_space disk;
    if (!hr_disk_measure(space->folder, &disk, error))
        return false;
    /* With no margin, intake would resume only to stop again at once. */
    if (disk.free < size + size / 2)
        return hr_fail_errno(error, ENOSPC, "cannot keep %" G_GUINT64_FORMAT " MiB free in %s",
                             (size + size / 2 + (1 << 20) - 1) >> 20, space->folder);
    g_autofree char *path = reserve_path(space);
    g_autoptr(hr_file) file = hr_file_open(path, HR_OPEN_EMPTIED, error);
    return file && hr_file_allocate(file, size, error);
}

bool hr_space_reserve(hr_space *space, hr_error *error)
{
    /* A sink on the same disk needs a segment's worth of room before it can give any back. */
    hr_disk_space disk;
    if (atomic_exchange(&space->wanted, false) && hr_disk_measure(space->folder, &disk, error) &&
        disk.free < reserve_size(space) / 2)
        hr_space_release(space);
    if (!space->reserved && !(space->reserved = allocate_reserve(space, error)))
        hr_space_release(space);
    return space->reserved;
}

void hr_space_release(hr_space *space)
{
    g_autofree char *path = reserve_path(space);
    hr_disk_remove(path, &(hr_error){0});
    space->reserved = false;
}

bool hr_space_ran_out(const hr_error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT;
}
