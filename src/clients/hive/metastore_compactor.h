/* Notices when deltas pile up because Hive's compactor is off or behind. */
#pragma once

#include "clients/hive/catalog.h"

typedef struct hr_backlog {
    hr_hive_relocate *relocate;
    const void *owner;
    uint64_t commits;
    char *name, *location; /* of a partition that had too many at the last look, or NULL */
} hr_backlog;

/* After a commit to these partitions. Fails for as long as one has too many deltas. */
bool hr_backlog_check(hr_backlog *self, const hr_hive_partition *partitions, size_t count,
                      hr_error *error);
void hr_backlog_clear(hr_backlog *self);
