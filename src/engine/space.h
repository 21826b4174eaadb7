/* How much the engine may keep in memory and on disk, and the space it sets aside so that a
 * commit can finish on a disk that has just filled up. */
#pragma once

#include "base/disk.h"

#include <stdatomic.h>

typedef struct hr_space {
    const char *folder;
    uint64_t budget;      /* for queued data on disk */
    uint64_t uncommitted; /* sources pause beyond this; also the size of a segment */
    bool reserved;        /* the committing thread's */
    atomic_bool wanted;   /* a sink has run out of space, perhaps on this disk */
} hr_space;

/* `budget` may be 0, for half of the space that is free or already `used` by the queues. */
bool hr_space_measure(hr_space *space, uint64_t budget, uint64_t used, hr_error *error);
/* Puts the reserve in place, or leaves it there. Fails unless there is room to spare. */
bool hr_space_reserve(hr_space *space, hr_error *error);
void hr_space_release(hr_space *space);
/* Whether giving up the reserve could cure this error. */
bool hr_space_ran_out(const hr_error *error);
