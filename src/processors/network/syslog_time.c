#include "processors/network/syslog_time.h"

#include "processors/network/scan.h"

enum {
    MAX_FRACTION_DIGITS = 18
};

/* In `shape`, a 0 stands for any digit. */
static inline bool has_shape(hr_bytes text, const char *shape)
{
    size_t size = strlen(shape);
    if (text.size < size)
        return false;
#pragma GCC unroll 16
    for (size_t i = 0; i < size; i++)
        if (shape[i] == '0' ? !hr_is_digit(text.data[i]) : text.data[i] != shape[i])
            return false;
    return true;
}

/* Adds the ":ss" and any fraction that follow the minute. */
__attribute__((always_inline)) static inline hr_stamp add_seconds(hr_stamp stamp, hr_bytes text)
{
    hr_bytes rest = hr_after(text, stamp.size);
    if (!has_shape(rest, ":00"))
        return (hr_stamp){0};
    int second = hr_number(rest.data + 1, 2);
    int64_t ms = second * HR_SECOND_MS;
    rest = hr_after(rest, 3);
    stamp.seconds_end = (uint8_t)(text.size - rest.size);
    if (has_shape(rest, ".0")) {
        size_t digits = hr_count_digits(hr_after(rest, 1), MAX_FRACTION_DIGITS);
        for (size_t i = 1, unit = 100; i <= digits && unit > 0; i++, unit /= 10)
            ms += (rest.data[i] - '0') * (int64_t)unit;
        rest = hr_after(rest, 1 + digits);
    }
    stamp.size = stamp.fraction_end = (uint8_t)(text.size - rest.size);
    stamp.valid &= second <= 60;
    if (stamp.ms != HR_NO_INTEGER)
        stamp.ms += ms;
    return stamp;
}

/* `time` is "hh:mm". */
static int64_t time_of_day_ms(const char *time)
{
    return hr_number(time, 2) * HR_HOUR_MS + hr_number(time + 3, 2) * HR_MINUTE_MS;
}

static bool exists(hr_date date, const char *time)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= hr_days_in_month(date.year, date.month) && hr_number(time, 2) < 24 &&
           hr_number(time + 3, 2) < 60;
}

/* The month may be out of range too. */
static int64_t local_ms(hr_date date, const char *time)
{
    date.year += (int)hr_floor_divide(date.month - 1, 12);
    date.month = (int)hr_floor_remainder(date.month - 1, 12) + 1;
    return hr_days_from_date(date) * HR_DAY_MS + time_of_day_ms(time);
}

static int64_t zone_offset_ms(hr_syslog_clock *clock, int64_t local_minute_ms)
{
    if (!clock->knows_local_minute || clock->local_minute_ms != local_minute_ms) {
        clock->knows_local_minute = true;
        clock->local_minute_ms = local_minute_ms;
        clock->local_offset_ms = local_minute_ms - hr_zone_to_utc(clock->zone, local_minute_ms);
    }
    return clock->local_offset_ms;
}

/* 0 if there is none. */
static int month_named(const char *name)
{
    for (int i = 0; hr_month_names[i]; i++)
        if (memcmp(hr_month_names[i], name, 3) == 0)
            return i + 1;
    return 0;
}

static int likely_year(int64_t now_ms, hr_date date, const char *time)
{
    int year = hr_date_from_days(hr_floor_divide(now_ms, HR_DAY_MS)).year;
    if (local_ms((hr_date){year, date.month - 1, date.day}, time) > now_ms)
        return year - 1;
    if (local_ms((hr_date){year, date.month + 11, date.day}, time) < now_ms)
        return year + 1;
    return year;
}

static bool is_between(char c, char first, char last)
{
    return c >= first && c <= last;
}

static hr_stamp read_bsd_minute(hr_syslog_clock *clock, hr_bytes text)
{
    if (text.size < 4 || !is_between(text.data[0], 'A', 'Z') ||
        !is_between(text.data[1], 'a', 'z') || !is_between(text.data[2], 'a', 'z') ||
        text.data[3] != ' ')
        return (hr_stamp){0};
    hr_bytes rest = hr_after(text, 4);
    hr_skip(&rest, ' ');
    hr_bytes day = hr_take(&rest, hr_count_digits(rest, 2));
    if (day.size == 0 || !has_shape(rest, " 00:00"))
        return (hr_stamp){0};

    const char *time = rest.data + 1;
    hr_stamp stamp = {.ms = HR_NO_INTEGER, .size = (uint8_t)(time + 5 - text.data)};
    hr_date date = {.month = month_named(text.data), .day = hr_number(day.data, day.size)};
    if (date.month != 0) {
        date.year = likely_year(clock->now_ms, date, time);
        int64_t local = local_ms(date, time);
        stamp.ms = local - zone_offset_ms(clock, local);
        stamp.valid = exists(date, time);
    }
    return stamp;
}

hr_stamp hr_read_bsd_stamp(hr_syslog_clock *clock, hr_bytes text)
{
    if (clock->knows_bsd_minute && text.size >= HR_BSD_MINUTE_SIZE &&
        memcmp(text.data, clock->bsd_minute, HR_BSD_MINUTE_SIZE) == 0)
        return add_seconds(
            (hr_stamp){.ms = clock->bsd_minute_ms, .size = HR_BSD_MINUTE_SIZE, .valid = true},
            text);

    hr_stamp stamp = read_bsd_minute(clock, text);
    if (stamp.size == HR_BSD_MINUTE_SIZE && stamp.valid) {
        clock->knows_bsd_minute = true;
        memcpy(clock->bsd_minute, text.data, HR_BSD_MINUTE_SIZE);
        clock->bsd_minute_ms = stamp.ms;
    }
    return stamp.size > 0 ? add_seconds(stamp, text) : stamp;
}

/* Returns the size of the zone at the start of `text`, or 0. */
static size_t read_zone(hr_bytes text, int64_t *offset_ms)
{
    *offset_ms = 0;
    if (hr_starts_with(text, 'Z'))
        return 1;
    int sign = hr_skip(&text, '+') ? 1 : hr_skip(&text, '-') ? -1 : 0;
    size_t size = has_shape(text, "00:00") ? 5 : has_shape(text, "0000") ? 4 : 0;
    if (sign == 0 || size == 0)
        return 0;
    *offset_ms = sign * (hr_number(text.data, 2) * HR_HOUR_MS +
                         hr_number(text.data + size - 2, 2) * HR_MINUTE_MS);
    return 1 + size;
}

hr_stamp hr_read_iso_stamp(hr_syslog_clock *clock, hr_bytes text)
{
    if (!has_shape(text, "0000-00-00T00:00"))
        return (hr_stamp){0};
    const char *at = text.data, *time = at + sizeof "yyyy-mm-dd";
    hr_date date = {hr_number(at, 4), hr_number(at + 5, 2), hr_number(at + 8, 2)};
    int64_t local = local_ms(date, time), offset_ms;
    hr_stamp minute = {local, .size = (uint8_t)(time + 5 - at), .valid = exists(date, time)};
    hr_stamp stamp = add_seconds(minute, text);
    if (stamp.size == 0)
        return stamp;
    size_t zone_size = read_zone(hr_after(text, stamp.size), &offset_ms);
    stamp.ms -= zone_size > 0 ? offset_ms : zone_offset_ms(clock, local);
    stamp.size += zone_size;
    stamp.valid &= stamp.ms >= HR_FIRST_TIME_MS && stamp.ms <= HR_LAST_TIME_MS;
    return stamp;
}
