/* Moving a time by a length such as "3 months". */
#include "expr/functions/date.h"
#include "expr/tree.h"

/* Only one of these is not zero. Days and months follow the wall clock. */
typedef struct duration {
    int64_t nanoseconds, milliseconds, days, months;
} duration;

static const struct {
    const char *name;
    duration length;
    int64_t most; /* beyond which no time stays within the calendar */
} units[] = {
    {"nanosecond", {.nanoseconds = 1}, INT64_MAX - HR_MILLISECOND_NS},
    {"second", {.milliseconds = HR_SECOND_MS}, 320000000000},
    {"minute", {.milliseconds = HR_MINUTE_MS}, 5300000000},
    {"hour", {.milliseconds = HR_HOUR_MS}, 88000000},
    {"day", {.days = 1}, 3700000},
    {"week", {.days = 7}, 530000},
    {"month", {.months = 1}, 120000},
    {"year", {.months = 12}, 10000},
};

static duration times(duration length, int64_t count)
{
    return (duration){length.nanoseconds * count, length.milliseconds * count, length.days * count,
                      length.months * count};
}

const void *hr_read_duration(hr_workspace *work, const char *text, hr_error *error)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    char *unit;
    uint64_t count = g_ascii_strtoull(lower, &unit, 10);
    if (g_str_has_suffix(unit, "s"))
        unit[strlen(unit) - 1] = '\0';
    g_strchug(unit);
    for (size_t i = 0; g_ascii_isdigit(*lower) && i < G_N_ELEMENTS(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        if (count > (uint64_t)units[i].most) {
            hr_fail(error, "the duration '%.100s' is too long", text);
            return NULL;
        }
        duration *length = HR_ARENA_ARRAY(work->arena, duration, 1);
        *length = times(units[i].length, (int64_t)count);
        return length;
    }
    hr_fail(error,
            "'%.100s' is no duration; write a whole number of nanoseconds, seconds, minutes, "
            "hours, days, weeks, months or years, as in '2 weeks'",
            text);
    return NULL;
}

static bool is_in_calendar(int64_t ms)
{
    return ms >= HR_FIRST_TIME_MS && ms <= HR_LAST_TIME_MS;
}

/* A day that the new month lacks becomes its last. */
static int64_t add_months(int64_t local_ms, int64_t months)
{
    hr_date date = hr_date_from_days(hr_floor_divide(local_ms, HR_DAY_MS));
    months += date.year * 12 + date.month - 1;
    if (months < 12)
        return HR_FIRST_TIME_MS - 1;
    date.year = (int)(months / 12);
    date.month = (int)(months % 12) + 1;
    date.day = MIN(date.day, hr_days_in_month(date.year, date.month));
    return hr_days_from_date(date) * HR_DAY_MS + hr_floor_remainder(local_ms, HR_DAY_MS);
}

/* `zone` is NULL for UTC. In a repeated hour, the time keeps its offset if it can. */
static int64_t move_wall_clock(int64_t utc_ms, duration by, const hr_zone *zone)
{
    int64_t offset_ms = zone ? hr_zone_span_at(zone, utc_ms).offset_ms : 0;
    int64_t local_ms = by.months ? add_months(utc_ms + offset_ms, by.months)
                                 : utc_ms + offset_ms + by.days * HR_DAY_MS;
    if (!zone || !is_in_calendar(local_ms))
        return local_ms;
    if (hr_zone_span_at(zone, local_ms - offset_ms).offset_ms == offset_ms)
        return local_ms - offset_ms;
    return hr_zone_to_utc(zone, local_ms);
}

static hr_value move(const hr_call *call, int sign)
{
    hr_value subject = call->arguments[0];
    if (!hr_value_is_time(subject))
        return hr_no_date(call);
    if (call->arguments[1].kind == HR_VALUE_NULL)
        return hr_workspace_fail(call->work, "%s: the duration is missing",
                                 call->node->function->name);
    duration by = times(*(const duration *)call->arguments[1].object, sign);
    hr_instant time = hr_value_instant(subject);
    int64_t extra_ns = time.extra_ns + by.nanoseconds;
    time.utc_ms += by.milliseconds + hr_floor_divide(extra_ns, HR_MILLISECOND_NS);
    time.extra_ns = (uint32_t)hr_floor_remainder(extra_ns, HR_MILLISECOND_NS);
    if (by.days || by.months)
        time.utc_ms =
            move_wall_clock(time.utc_ms, by, call->count > 2 ? call->arguments[2].object : NULL);
    if (!is_in_calendar(time.utc_ms))
        return hr_workspace_fail(call->work, "%s: the result is outside the years 1 to 9999",
                                 call->node->function->name);
    return subject.kind == HR_VALUE_DATE ? hr_date_value(time.utc_ms) : hr_instant_value(time);
}

static hr_value later(const hr_call *call)
{
    return move(call, 1);
}

static hr_value earlier(const hr_call *call)
{
    return move(call, -1);
}

const hr_function hr_duration_functions[] = {
    {"plusDuration", "d(u|z)d", later, HR_NULL_IS_PASSED, .shifts = true},
    {"minusDuration", "d(u|z)d", earlier, HR_NULL_IS_PASSED, .shifts = true},
    {"plusInstantDuration", "D(u)D", later, HR_NULL_IS_PASSED, .shifts = true},
    {"minusInstantDuration", "D(u)D", earlier, HR_NULL_IS_PASSED, .shifts = true},
    {0},
};
