/* The proleptic Gregorian calendar, and time zones.
 *
 * Times are milliseconds since 1970-01-01T00:00. A "local" time counts them as a zone's wall
 * clock does: it is the UTC time plus the zone's offset. */
#pragma once

#include <headrace/types.h>

#define HR_SECOND_MS INT64_C(1000)
#define HR_MINUTE_MS (60 * HR_SECOND_MS)
#define HR_HOUR_MS (60 * HR_MINUTE_MS)
#define HR_DAY_MS (24 * HR_HOUR_MS)

/* The years 1 to 9999. The functions here take times within a few years of that range. */
#define HR_FIRST_TIME_MS INT64_C(-62135596800000)
#define HR_LAST_TIME_MS INT64_C(253402300799999)

/* Division that rounds down, and its remainder, for a positive `divisor`. */
static inline int64_t hr_floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t hr_floor_remainder(int64_t value, int64_t divisor)
{
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

typedef struct hr_date {
    int year;
    int month; /* 1 to 12 */
    int day;   /* from 1 */
} hr_date;

/* Days since 1970-01-01. A day past the end of its month runs on into the next. */
int64_t hr_days_from_date(hr_date date);
hr_date hr_date_from_days(int64_t days);
int hr_days_in_month(int year, int month);
/* 0 is Sunday. */
int hr_weekday(int64_t days);

/* In English, from January and from Sunday, each ending with NULL. */
extern const char *const hr_month_names[];
extern const char *const hr_weekday_names[];

/* Immutable, shared by all threads, and never freed. */
typedef struct hr_zone hr_zone;

/* `name` is from the tz database, one of Java's (PST, GMT+8), an offset (+08:00), or NULL for the
 * machine's zone. Returns NULL with `error` set if it is unknown. Takes a lock: keep the result. */
const hr_zone *hr_zone_find(const char *name, hr_error *error);

/* A stretch of UTC time in which a zone's clocks are not changed. */
typedef struct hr_zone_span {
    int64_t start_ms, end_ms; /* the end is not in it */
    int64_t offset_ms;        /* local time less UTC */
    const char *abbreviation;
} hr_zone_span;

hr_zone_span hr_zone_span_at(const hr_zone *zone, int64_t utc_ms);
/* A local time that happens twice is taken the first time. One that is skipped is read with the
 * offset from before the change, so 02:30 becomes 03:30. */
int64_t hr_zone_to_utc(const hr_zone *zone, int64_t local_ms);
