/* Notices when deltas pile up because Hive's compactor is off or behind. */
#pragma once

#include "clients/hive/metastore_link.h"

/* What this process has committed to each of one table's partitions since it was compacted. */
GHashTable *hr_backlogs_new(void);

/* Counts a commit to the partitions of these names. Fails if one of them has too many deltas. */
bool hr_backlogs_add(GHashTable *backlogs, hr_metastore_link *link, const hr_hive_table *table,
                     const GPtrArray *partitions, hr_arena *arena, hr_error *error);
