/* ORC's timestamps, which are seconds from 2015 on the writer's clock and a code for the
 * nanoseconds. */
#pragma once

#include "base/calendar.h"

static inline int64_t hr_orc_units_per_second(unsigned scale)
{
    return scale == 3 ? 1000 : scale == 6 ? 1000000 : 1000000000;
}

/* For a stripe whose zone is UTC. `seconds` may be `values` itself. */
void hr_orc_split_timestamps(const int64_t *values, size_t count, unsigned scale, int64_t *seconds,
                             int64_t *nanos);

/* How the writer of a stripe told the time. */
typedef struct hr_orc_clock {
    const hr_zone *zone; /* NULL for UTC */
    bool java;           /* it knew nothing of zones before 1900 */
    bool hybrid;         /* its dates are Julian before October 1582 */
} hr_orc_clock;

/* Gives the readings of that clock. Fails if `scale` cannot hold one of them exactly. */
bool hr_orc_join_timestamps(const int64_t *seconds, const int64_t *nanos, size_t count,
                            hr_orc_clock clock, unsigned scale, int64_t *values, hr_error *error);
/* The finest scale that holds the times between two, in milliseconds. */
uint8_t hr_orc_finest_scale(int64_t least_ms, int64_t greatest_ms);
