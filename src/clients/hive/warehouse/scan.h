/* Reads a partition of the embedded warehouse, with no lock, while another process merges it.
 *
 * Rows are ordered by position: their write id and statement. A merge keeps that order, so a scan
 * that finds a delta gone goes on from the same position in the delta that replaced it. */
#pragma once

#include "clients/hive/names.h"
#include "clients/hive/shape.h"
#include "record/format.h"

static inline int64_t hr_delta_first(hr_delta delta)
{
    return delta.low * HR_HIVE_MAX_STATEMENTS + MAX(delta.statement, 0);
}

static inline int64_t hr_delta_last(hr_delta delta)
{
    return delta.high * HR_HIVE_MAX_STATEMENTS +
           (delta.statement == HR_HIVE_NO_STATEMENT ? HR_HIVE_MAX_STATEMENTS - 1 : delta.statement);
}

/* A partition's deltas by position, committed or not. Those that a merged one holds are left out,
 * and added to `replaced` unless that is NULL. Both are arrays of hr_delta. */
GArray *hr_list_deltas(const char *partition, GArray *replaced, hr_error *error);

typedef struct hr_scan hr_scan;

/* Of the rows whose write ids are from `low` to `high`. `shape` outlives it. */
hr_scan *hr_scan_open(const hr_hive_shape *shape, const char *partition, int64_t low, int64_t high,
                      hr_error *error);
/* Gives records of the type `shape->acid`, a bucket after another, all from `*bucket`. There
 * may be none in a batch. */
hr_read_result hr_scan_read(hr_scan *self, hr_arena *arena, hr_array *events, unsigned *bucket,
                            hr_error *error);
void hr_scan_close(hr_scan *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_scan, hr_scan_close)
