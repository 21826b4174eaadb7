#include "record/text/moment.h"

#include "base/calendar.h"
#include "record/text/digits.h"

enum {
    DAY_SECONDS = 86400
};

static const int tens[] = {1,      10,      100,      1000,      10000,
                           100000, 1000000, 10000000, 100000000, 1000000000};

typedef struct cursor {
    const char *at, *end;
} cursor;

static inline bool skip(cursor *text, char c)
{
    if (text->at == text->end || *text->at != c)
        return false;
    text->at++;
    return true;
}

/* Takes two digits that make at most `most`. */
static inline bool take_pair(cursor *text, int most, int *value)
{
    if (text->end - text->at < 2)
        return false;
    unsigned high = (unsigned char)text->at[0] - '0', low = (unsigned char)text->at[1] - '0';
    *value = (int)(high * 10 + low);
    text->at += 2;
    return high <= 9 && low <= 9 && *value <= most;
}

/* Takes up to nine digits, and returns how many. */
static inline int take_number(cursor *text, int *value)
{
    const char *start = text->at, *at = start, *end = start + MIN(text->end - start, 9);
    int sum = 0;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        sum = sum * 10 + (*at - '0');
    *value = sum;
    text->at = at;
    return (int)(at - start);
}

static bool take_date(cursor *text, hr_moment *moment)
{
    static const int sure_days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    hr_date date;
    bool negative = skip(text, '-');
    moment->expanded_year = negative || skip(text, '+');
    int digits = take_number(text, &date.year);
    if (digits < 4 || (digits > 4 && !moment->expanded_year) || !skip(text, '-') ||
        !take_pair(text, 12, &date.month) || !skip(text, '-') || !take_pair(text, 31, &date.day))
        return false;
    date.year = negative ? -date.year : date.year;
    if (!date.month || !date.day ||
        (date.day > sure_days[date.month] && date.day > hr_days_in_month(date.year, date.month)))
        return false;
    moment->days = hr_days_from_date(date);
    return true;
}

static bool take_time(cursor *text, hr_moment *moment)
{
    int hour, minute, second = 0;
    if (!take_pair(text, 23, &hour) || !skip(text, ':') || !take_pair(text, 59, &minute))
        return false;
    moment->has_seconds = skip(text, ':');
    if (moment->has_seconds && !take_pair(text, 59, &second))
        return false;
    moment->second = hour * 3600 + minute * 60 + second;
    if (!moment->has_seconds || !skip(text, '.'))
        return true;
    moment->fraction_digits = take_number(text, &moment->nanosecond);
    moment->nanosecond *= tens[9 - moment->fraction_digits];
    return moment->fraction_digits > 0;
}

/* Z, +02, +0200 or +02:00. */
static bool take_offset(cursor *text, hr_moment *moment)
{
    moment->has_offset = true;
    if (skip(text, 'Z'))
        return true;
    int hour, minute = 0;
    bool negative = skip(text, '-');
    if (!(negative || skip(text, '+')) || !take_pair(text, 23, &hour))
        return false;
    if ((skip(text, ':') || text->at < text->end) && !take_pair(text, 59, &minute))
        return false;
    moment->offset_seconds = (hour * 3600 + minute * 60) * (negative ? -1 : 1);
    return true;
}

bool hr_moment_scan(hr_bytes text, hr_moment *moment)
{
    if (text.size < 5)
        return false;
    cursor rest = {text.data, text.data + text.size};
    *moment = (hr_moment){.type = text.data[2] == ':' ? HR_FIELD_TIME : HR_FIELD_DATE};
    if (moment->type == HR_FIELD_DATE) {
        if (!take_date(&rest, moment))
            return false;
        if (!skip(&rest, 'T') && !skip(&rest, ' '))
            return rest.at == rest.end;
        moment->type = HR_FIELD_TIMESTAMP;
    }
    if (!take_time(&rest, moment))
        return false;
    if (moment->type == HR_FIELD_TIMESTAMP && rest.at < rest.end && !take_offset(&rest, moment))
        return false;
    return rest.at == rest.end;
}

bool hr_moment_to_field(const hr_moment *moment, const hr_field *field, int64_t *value)
{
    if ((moment->type == HR_FIELD_TIME) != (field->type == HR_FIELD_TIME) ||
        moment->has_offset != (field->type == HR_FIELD_TIMESTAMP && field->utc))
        return false;
    if (field->type == HR_FIELD_DATE) {
        *value = moment->days;
        return !moment->second && !moment->nanosecond && *value == (int32_t)*value;
    }
    int unit = tens[9 - field->scale];
    int64_t seconds = moment->days * DAY_SECONDS + moment->second - moment->offset_seconds;
    hr_decimal units = (hr_decimal)seconds * tens[field->scale] + moment->nanosecond / unit;
    *value = (int64_t)units;
    return moment->nanosecond % unit == 0 && *value == units;
}

static char *put_pair(char *out, char before, unsigned value)
{
    out[0] = before;
    out[1] = (char)('0' + value / 10);
    out[2] = (char)('0' + value % 10);
    return out + 3;
}

static inline char *put_at_least(char *out, uint64_t value, unsigned digits)
{
    return value < (uint64_t)tens[digits] ? hr_put_padded(out, value, digits)
                                          : hr_put_unsigned(out, value);
}

static char *put_date(char *out, int64_t days)
{
    hr_date date = hr_date_from_days(days);
    if (date.year < 0 || date.year > 9999)
        *out++ = date.year < 0 ? '-' : '+';
    out = put_at_least(out, (uint64_t)ABS(date.year), 4);
    return put_pair(put_pair(out, '-', (unsigned)date.month), '-', (unsigned)date.day);
}

/* The fraction has as many groups of three digits as it needs. */
static char *put_time(char *out, uint64_t seconds, uint64_t nanosecond)
{
    out = put_at_least(out, seconds / 3600, 2);
    out = put_pair(put_pair(out, ':', seconds / 60 % 60), ':', seconds % 60);
    if (!nanosecond)
        return out;
    out[0] = '.';
    out[1] = (char)('0' + nanosecond / 100000000);
    hr_put_padded(out + 2, nanosecond % 100000000, 8);
    return out + (nanosecond % 1000 ? 10 : nanosecond % 1000000 ? 7 : 4);
}

char *hr_moment_format(char *out, const hr_field *field, int64_t value)
{
    if (field->type == HR_FIELD_DATE)
        return put_date(out, value);
    int64_t second = tens[field->scale], unit = tens[9 - field->scale];
    if (field->type == HR_FIELD_TIME) {
        /* Another format may hold a time outside the day. It is shown as it is. */
        *out = '-';
        return put_time(out + (value < 0), (uint64_t)ABS(value / second),
                        (uint64_t)(ABS(value % second) * unit));
    }
    int64_t seconds = hr_floor_divide(value, second), fraction = value % second;
    out = put_date(out, hr_floor_divide(seconds, DAY_SECONDS));
    *out++ = 'T';
    out = put_time(out, (uint64_t)hr_floor_remainder(seconds, DAY_SECONDS),
                   (uint64_t)((fraction < 0 ? fraction + second : fraction) * unit));
    *out = 'Z';
    return out + field->utc;
}
