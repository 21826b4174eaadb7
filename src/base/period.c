#include "base/period.h"

#include <glib.h>
#include <stdlib.h>

static const struct {
    const char *name;
    hr_time_unit unit;
    int most;
} units[] = {
    {"seconds", HR_UNIT_SECOND, 60}, {"minutes", HR_UNIT_MINUTE, 60}, {"hours", HR_UNIT_HOUR, 24},
    {"days", HR_UNIT_DAY, 1},        {"weeks", HR_UNIT_WEEK, 1},      {"months", HR_UNIT_MONTH, 1},
    {"years", HR_UNIT_YEAR, 1},
};

bool hr_grain_parse(const char *text, hr_grain *grain, hr_error *error)
{
    char *name = (char *)text;
    long count = g_ascii_isdigit(*text) ? strtol(text, &name, 10) : 1;
    name += strspn(name, " ");
    for (size_t i = 0; *name && i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strncasecmp(name, units[i].name, strlen(name)) == 0 && count >= 1 &&
            count <= units[i].most) {
            *grain = (hr_grain){units[i].unit, (int)count};
            return true;
        }
    }
    return hr_fail(error,
                   "cannot round to '%.100s'; use 1 to 60 seconds or minutes, 1 to 24 hours, or "
                   "1 day, week, month or year",
                   text);
}

/* Periods of `length` that start afresh every `cycle`. */
static inline hr_period clock_period(int64_t local_ms, int64_t length, int64_t cycle)
{
    uint32_t into_cycle = (uint32_t)hr_floor_remainder(local_ms, cycle);
    int64_t start = local_ms - into_cycle % (uint32_t)length;
    return (hr_period){start, MIN(start + length, local_ms - into_cycle + cycle)};
}

static hr_period day_period(int64_t first, int64_t end)
{
    return (hr_period){first * HR_DAY_MS, end * HR_DAY_MS};
}

static int64_t week_start(int64_t days)
{
    return days - hr_weekday(days);
}

static int64_t year_start(int year)
{
    return hr_days_from_date((hr_date){year, 1, 1});
}

static hr_period date_period(hr_time_unit unit, int64_t days)
{
    if (unit == HR_UNIT_WEEK)
        return day_period(week_start(days), week_start(days) + 7);
    if (unit == HR_UNIT_WEEK_YEAR) {
        int year = hr_date_from_days(week_start(days) + 6).year;
        return day_period(week_start(year_start(year)), week_start(year_start(year + 1)));
    }
    hr_date date = hr_date_from_days(days);
    if (unit == HR_UNIT_YEAR)
        return day_period(year_start(date.year), year_start(date.year + 1));
    int64_t first = days - date.day + 1;
    return day_period(first, first + hr_days_in_month(date.year, date.month));
}

hr_period hr_period_at(hr_grain grain, int64_t local_ms)
{
    switch (grain.unit) {
    case HR_UNIT_MILLISECOND:
        return (hr_period){local_ms, local_ms + 1};
    case HR_UNIT_SECOND:
        return clock_period(local_ms, grain.count * HR_SECOND_MS, HR_MINUTE_MS);
    case HR_UNIT_MINUTE:
        return clock_period(local_ms, grain.count * HR_MINUTE_MS, HR_HOUR_MS);
    case HR_UNIT_HOUR:
        return clock_period(local_ms, grain.count * HR_HOUR_MS, HR_DAY_MS);
    case HR_UNIT_HALF_DAY:
        return clock_period(local_ms, HR_DAY_MS / 2, HR_DAY_MS);
    case HR_UNIT_DAY:
        return clock_period(local_ms, HR_DAY_MS, HR_DAY_MS);
    case HR_UNIT_NONE:
        return (hr_period){INT64_MIN / 2, INT64_MAX / 2};
    default:
        return date_period(grain.unit, hr_floor_divide(local_ms, HR_DAY_MS));
    }
}

static bool holds(hr_period period, int64_t ms)
{
    return ms >= period.start_ms && ms < period.end_ms;
}

int64_t hr_period_utc_start(hr_period local, const hr_zone *zone, int64_t utc_ms)
{
    hr_zone_span span = hr_zone_span_at(zone, utc_ms);
    while (local.start_ms - span.offset_ms < span.start_ms) {
        hr_zone_span before = hr_zone_span_at(zone, span.start_ms - 1);
        if (!holds(local, span.start_ms - 1 + before.offset_ms))
            return span.start_ms;
        span = before;
    }
    return local.start_ms - span.offset_ms;
}

int64_t hr_period_utc_end(hr_period local, const hr_zone *zone, int64_t utc_ms)
{
    hr_zone_span span = hr_zone_span_at(zone, utc_ms);
    while (local.end_ms - span.offset_ms >= span.end_ms) {
        hr_zone_span next = hr_zone_span_at(zone, span.end_ms);
        if (!holds(local, span.end_ms + next.offset_ms))
            return span.end_ms;
        span = next;
    }
    return local.end_ms - span.offset_ms;
}
