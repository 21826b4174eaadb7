/* Dates as text, by patterns in Java's letters (yyyy-MM-dd HH:mm) and US English. */
#pragma once

#include "base/period.h"

typedef struct hr_date_pattern hr_date_pattern;

/* The pattern lives in `arena`, and any thread may use it. Returns NULL with `error` set. */
const hr_date_pattern *hr_date_pattern_compile(hr_arena *arena, const char *text, hr_error *error);

/* The unit of its finest field. */
hr_time_unit hr_date_pattern_unit(const hr_date_pattern *pattern);
/* The local times round `local_ms` that it writes alike, as long as the zone's offset holds. */
hr_period hr_date_pattern_period(const hr_date_pattern *pattern, int64_t local_ms);

hr_bytes hr_date_format(const hr_date_pattern *pattern, const hr_zone *zone, int64_t utc_ms,
                        hr_arena *arena);
/* All of `text` must fit. Fields that the pattern lacks are those of 1970-01-01T00:00, and `zone`
 * applies unless the text has its own. */
bool hr_date_parse(const hr_date_pattern *pattern, const hr_zone *zone, hr_bytes text,
                   int64_t *utc_ms, hr_error *error);
/* Whether the text fits and names a time that the zone's clocks really show. Without a year,
 * 29 February counts. */
bool hr_date_is_valid(const hr_date_pattern *pattern, const hr_zone *zone, hr_bytes text);

/* ---- The same, to the nanosecond ---- */

#define HR_MILLISECOND_NS 1000000

typedef struct hr_instant {
    int64_t utc_ms;
    uint32_t extra_ns; /* less than a millisecond */
} hr_instant;

hr_bytes hr_instant_format(const hr_date_pattern *pattern, const hr_zone *zone, hr_instant instant,
                           hr_arena *arena);
bool hr_instant_parse(const hr_date_pattern *pattern, const hr_zone *zone, hr_bytes text,
                      hr_instant *instant, hr_error *error);
/* Writes ISO 8601 in UTC, with a fraction of 0, 3, 6 or 9 digits. */
hr_bytes hr_instant_format_standard(hr_instant instant, hr_arena *arena);
/* Reads ISO 8601 with an offset, and RFC 1123. */
bool hr_instant_parse_standard(hr_bytes text, hr_instant *instant);
