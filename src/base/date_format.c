#include "base/date_fields.h"

#include <glib.h>
#include <stdlib.h>

typedef struct moment {
    hr_zone_span span;
    int64_t days;
    hr_date date;
    int time_ms; /* since midnight */
    uint32_t extra_ns;
} moment;

/* Every field's number fits in 32 bits, which divide faster. */
static inline char *put_number(char *out, int64_t number, int width)
{
    uint32_t value = (uint32_t)number;
    int digits = 1;
    for (uint32_t rest = value; rest >= 10; rest /= 10)
        digits++;
    digits = MAX(digits, width);
    for (int at = digits; at-- > 0; value /= 10)
        out[at] = (char)('0' + value % 10);
    return out + digits;
}

static char *put_text(char *out, const char *text, size_t most)
{
    return mempcpy(out, text, strnlen(text, most));
}

static char *put_name(char *out, const char *name, int width)
{
    return put_text(out, name, width < 4 ? 3 : HR_LONGEST_DATE_FIELD);
}

static char *put_offset(char *out, hr_date_field field, int64_t offset_ms)
{
    if (field.letter == 'X' && offset_ms == 0)
        return put_text(out, "Z", 1);
    int64_t minutes = llabs(offset_ms) / HR_MINUTE_MS;
    *out++ = offset_ms < 0 ? '-' : '+';
    out = put_number(out, minutes / 60, 2);
    if (field.letter != 'Z' && field.width == 1 && minutes % 60 == 0)
        return out;
    if (field.width == (field.letter == 'Z' ? 5 : 3))
        *out++ = ':';
    return put_number(out, minutes % 60, 2);
}

static char *put_fraction(char *out, const moment *now, int width)
{
    memset(out, '0', (size_t)width);
    put_number(out, now->time_ms % 1000, 3);
    if (width > 3)
        put_number(out + 3, now->extra_ns, 6);
    return out + width;
}

static int64_t year_number(int year, int width)
{
    return width == 2 ? year % 100 : year;
}

static int64_t days_into_year(int64_t days)
{
    return days - hr_days_from_date((hr_date){hr_date_from_days(days).year, 1, 1});
}

/* A week belongs to the year of its last day. */
static int64_t saturday_of(int64_t days)
{
    return days - hr_weekday(days) + 6;
}

static int64_t number_of(hr_date_field field, const moment *now)
{
    int hour = (int)(now->time_ms / HR_HOUR_MS);
    switch (field.letter) {
    case 'y':
        return year_number(now->date.year, field.width);
    case 'Y':
        return year_number(hr_date_from_days(saturday_of(now->days)).year, field.width);
    case 'M':
    case 'L':
        return now->date.month;
    case 'Q':
    case 'q':
        return (now->date.month + 2) / 3;
    case 'e':
    case 'c':
        return hr_weekday(now->days) + 1;
    case 'A':
        return now->time_ms;
    case 'n':
        return now->time_ms % 1000 * HR_MILLISECOND_NS + now->extra_ns;
    case 'w':
        return days_into_year(saturday_of(now->days)) / 7 + 1;
    case 'W':
        return (now->date.day + 5 - hr_weekday(now->days)) / 7 + 1;
    case 'D':
        return days_into_year(now->days) + 1;
    case 'd':
        return now->date.day;
    case 'F':
        return (now->date.day + 6) / 7;
    case 'u':
        return (hr_weekday(now->days) + 6) % 7 + 1;
    case 'H':
        return hour;
    case 'k':
        return hour ? hour : 24;
    case 'K':
        return hour % 12;
    case 'h':
        return (hour + 11) % 12 + 1;
    case 'm':
        return now->time_ms / HR_MINUTE_MS % 60;
    default:
        return now->time_ms / HR_SECOND_MS % 60;
    }
}

static char *put_field(char *out, hr_date_field field, const moment *now)
{
    if (field.numeric && field.letter != 'S')
        return put_number(out, number_of(field, now), field.width);
    switch (field.letter) {
    case '\0':
        *out = field.literal;
        return out + 1;
    case '[':
    case ']':
        return out;
    case 'S':
        return put_fraction(out, now, field.width);
    case 'M':
    case 'L':
        return put_name(out, hr_month_names[now->date.month - 1], field.width);
    case 'Q':
    case 'q':
        return put_number(put_text(out, "Q", 1), number_of(field, now), 1);
    case 'E':
        return put_name(out, hr_weekday_names[hr_weekday(now->days)], field.width);
    case 'a':
        return put_text(out, now->time_ms < HR_DAY_MS / 2 ? "AM" : "PM", 2);
    case 'G':
        return put_text(out, "AD", 2);
    case 'z':
        return put_text(out, now->span.abbreviation, HR_LONGEST_DATE_FIELD);
    default:
        return put_offset(out, field, now->span.offset_ms);
    }
}

hr_bytes hr_instant_format(const hr_date_pattern *pattern, const hr_zone *zone, hr_instant instant,
                           hr_arena *arena)
{
    int64_t utc_ms = instant.utc_ms;
    moment now = {.span = hr_zone_span_at(zone, utc_ms), .extra_ns = instant.extra_ns};
    now.days = hr_floor_divide(utc_ms + now.span.offset_ms, HR_DAY_MS);
    now.date = hr_date_from_days(now.days);
    now.time_ms = (int)(utc_ms + now.span.offset_ms - now.days * HR_DAY_MS);
    char *text = hr_arena_alloc(arena, pattern->longest);
    char *out = text;
    for (size_t i = 0; i < pattern->field_count; i++)
        out = put_field(out, pattern->fields[i], &now);
    return (hr_bytes){text, (size_t)(out - text)};
}

hr_bytes hr_date_format(const hr_date_pattern *pattern, const hr_zone *zone, int64_t utc_ms,
                        hr_arena *arena)
{
    return hr_instant_format(pattern, zone, (hr_instant){utc_ms}, arena);
}
