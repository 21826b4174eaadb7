/* Keeps a partition of the embedded warehouse in order. Both need the table's lock. */
#pragma once

#include "clients/hive/shape.h"

/* Durably removes the deltas after the write id `committed`, and whatever a merge has left. */
bool hr_partition_clear_up(const char *partition, int64_t committed, hr_error *error);
/* Merges its latest deltas, all of which are committed, if they are many and small. */
bool hr_partition_merge(const hr_hive_shape *shape, const char *partition, hr_error *error);
