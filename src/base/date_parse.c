#include "base/date_fields.h"

#include <glib.h>

typedef struct reader {
    const char *at, *end;
    hr_date date;
    int day_of_year; /* or 0 */
    int hour, minute, second, nanosecond;
    bool twelve_hour;
    int afternoon;
    bool has_offset;
    int64_t offset_ms;
    hr_bytes abbreviation; /* of a zone */
    int64_t local_ms;      /* once resolved */
} reader;

/* Read when the zone that was asked for does not use them itself. */
static const struct {
    const char *name;
    int hours;
} abbreviations[] = {
    {"UTC", 0},  {"GMT", 0},  {"UT", 0},   {"Z", 0},    {"EST", -5}, {"EDT", -4},
    {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7},
    {"CET", 1},  {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"JST", 9},
};

static bool take_byte(reader *in, char byte)
{
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

static bool take_word(reader *in, const char *word, size_t size)
{
    if ((size_t)(in->end - in->at) < size || g_ascii_strncasecmp(in->at, word, size) != 0)
        return false;
    in->at += size;
    return true;
}

/* A whole name, or its first three letters. */
static bool take_name(reader *in, const char *const *names, int first, int *value)
{
    for (int i = 0; names[i]; i++) {
        if (take_word(in, names[i], strlen(names[i])) ||
            take_word(in, names[i], strnlen(names[i], 3))) {
            *value = first + i;
            return true;
        }
    }
    return false;
}

/* Returns how many digits it read, which is at most 9. */
static inline int take_digits(reader *in, int most, int *value)
{
    const char *start = in->at;
    const char *end = start + MIN(in->end - start, MIN(most, 9));
    const char *at = start;
    int number = 0;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        number = number * 10 + *at - '0';
    in->at = at;
    *value = number;
    return (int)(at - start);
}

static inline bool take_number(reader *in, int most, int low, int high, int *value)
{
    const char *start = in->at;
    if (take_digits(in, most, value) && *value >= low && *value <= high)
        return true;
    in->at = start;
    return false;
}

static bool take_year(reader *in, int width, int most)
{
    int digits = take_digits(in, most, &in->date.year);
    if (digits == 2 && width <= 2)
        in->date.year += in->date.year < 70 ? 2000 : 1900;
    return in->date.year >= 1 && in->date.year <= 9999;
}

static bool take_fraction(reader *in, int most)
{
    int digits = take_digits(in, most, &in->nanosecond);
    for (int place = digits; place < 9; place++)
        in->nanosecond *= 10;
    return digits > 0;
}

/* Any of Z, CET, +01, +0100, +01:00 and GMT+1, whichever letter asked for it. */
static bool take_zone(reader *in)
{
    const char *start = in->at;
    while (in->at < in->end && g_ascii_isupper(*in->at))
        in->at++;
    in->abbreviation = (hr_bytes){start, (size_t)(in->at - start)};
    bool may_have_offset = in->at == start ||
                           hr_bytes_equal(in->abbreviation, hr_bytes_of("GMT")) ||
                           hr_bytes_equal(in->abbreviation, hr_bytes_of("UTC"));
    bool west = may_have_offset && take_byte(in, '-');
    if (!west && !(may_have_offset && take_byte(in, '+')))
        return in->at > start;
    int hours;
    int minutes = 0;
    if (!take_number(in, 2, 0, 23, &hours))
        return false;
    bool colon = take_byte(in, ':');
    if (take_digits(in, 2, &minutes) == 0 && colon)
        return false;
    in->has_offset = true;
    in->offset_ms = (west ? -1 : 1) * (hours * HR_HOUR_MS + minutes * HR_MINUTE_MS);
    return minutes < 60;
}

/* A number takes at most `most` digits. */
static bool take_field(reader *in, hr_date_field field, int most)
{
    int ignored;
    switch (field.letter) {
    case '\0':
        return take_byte(in, field.literal);
    case 'y':
    case 'Y':
        return take_year(in, field.width, most);
    case 'M':
    case 'L':
        return field.numeric ? take_number(in, most, 1, 12, &in->date.month)
                             : take_name(in, hr_month_names, 1, &in->date.month);
    case 'd':
        /* Syslog and ctime pad the day with a blank. */
        take_byte(in, ' ');
        return take_number(in, most, 1, 31, &in->date.day);
    case 'D':
        return take_number(in, most, 1, 366, &in->day_of_year);
    case 'H':
        return take_number(in, most, 0, 23, &in->hour);
    case 'k':
        return take_number(in, most, 1, 24, &in->hour);
    case 'K':
    case 'h':
        in->twelve_hour = true;
        return take_number(in, most, 0, 12, &in->hour);
    case 'm':
        return take_number(in, most, 0, 59, &in->minute);
    case 's':
        return take_number(in, most, 0, 60, &in->second);
    case 'S':
        return take_fraction(in, most);
    case 'n':
        return take_digits(in, most, &in->nanosecond) > 0;
    case 'a':
        return take_name(in, (const char *const[]){"AM", "PM", NULL}, 0, &in->afternoon);
    case 'E':
        return take_name(in, hr_weekday_names, 0, &ignored);
    case 'u':
    case 'e':
    case 'c':
        return take_number(in, most, 1, 7, &ignored);
    case 'G':
        return take_word(in, "AD", 2);
    default:
        return take_zone(in);
    }
}

/* Reads up to the bracket that closes the section, or to the end, and leaves `*next` after it. An
 * inner section that does not fit is passed over. */
static bool take_section(reader *in, const hr_date_field **next, const hr_date_field *end)
{
    bool fits = true;
    while (*next < end) {
        hr_date_field field = *(*next)++;
        if (field.letter == ']')
            break;
        if (field.letter == '[') {
            reader attempt = *in;
            if (take_section(&attempt, next, end) && fits)
                *in = attempt;
        } else if (fits) {
            fits = take_field(in, field, field.packed ? field.width : HR_LONGEST_DATE_FIELD);
        }
    }
    return fits;
}

static bool take_fields(reader *in, const hr_date_pattern *pattern, hr_error *error)
{
    if (pattern->unreadable)
        return hr_fail(error, "the letter %c can be written but not read", pattern->unreadable);
    const char *start = in->at;
    const hr_date_field *next = pattern->fields;
    bool fits = take_section(in, &next, next + pattern->field_count);
    return (fits && in->at == in->end) ||
           hr_fail(error, "it differs at position %td", in->at - start + 1);
}

static bool resolve_abbreviation(reader *in, const hr_zone *zone, int64_t local_ms)
{
    /* The zone's names a day before and after cover both readings of a repeated hour. */
    for (int64_t shift = -HR_DAY_MS; shift <= HR_DAY_MS; shift += 2 * HR_DAY_MS) {
        hr_zone_span span = hr_zone_span_at(zone, local_ms + shift);
        in->offset_ms = span.offset_ms;
        if (hr_bytes_equal(in->abbreviation, hr_bytes_of(span.abbreviation)))
            return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++) {
        in->offset_ms = abbreviations[i].hours * HR_HOUR_MS;
        if (hr_bytes_equal(in->abbreviation, hr_bytes_of(abbreviations[i].name)))
            return true;
    }
    return false;
}

static bool resolve(reader *in, const hr_zone *zone, int64_t *utc_ms, hr_error *error)
{
    if (in->day_of_year)
        in->date = (hr_date){in->date.year, 1, in->day_of_year};
    int64_t days = hr_days_from_date(in->date);
    hr_date real = hr_date_from_days(days);
    if (real.year != in->date.year || (!in->day_of_year && real.month != in->date.month))
        return hr_fail(error, "there is no such day");
    int hour = in->twelve_hour ? in->hour % 12 + 12 * in->afternoon : in->hour % 24;
    int64_t local_ms = days * HR_DAY_MS + hour * HR_HOUR_MS + in->minute * HR_MINUTE_MS +
                       in->second * HR_SECOND_MS + in->nanosecond / HR_MILLISECOND_NS;
    in->local_ms = local_ms;
    if (!in->has_offset && !in->abbreviation.size)
        *utc_ms = hr_zone_to_utc(zone, local_ms);
    else if (in->has_offset || resolve_abbreviation(in, zone, local_ms))
        *utc_ms = local_ms - in->offset_ms;
    else
        return hr_fail(error, "its zone is unknown; give the zone that uses that abbreviation");
    return true;
}

bool hr_instant_parse(const hr_date_pattern *pattern, const hr_zone *zone, hr_bytes text,
                      hr_instant *instant, hr_error *error)
{
    reader in = {.at = text.data, .end = text.data + text.size, .date = {1970, 1, 1}};
    if (!take_fields(&in, pattern, error) || !resolve(&in, zone, &instant->utc_ms, error))
        return hr_fail(error, "cannot read '%.*s' as a date like '%.200s': %s",
                       (int)MIN(text.size, 100), text.data, pattern->text, error->message);
    instant->extra_ns = (uint32_t)in.nanosecond % HR_MILLISECOND_NS;
    return true;
}

bool hr_date_parse(const hr_date_pattern *pattern, const hr_zone *zone, hr_bytes text,
                   int64_t *utc_ms, hr_error *error)
{
    hr_instant instant = {0};
    bool fits = hr_instant_parse(pattern, zone, text, &instant, error);
    *utc_ms = instant.utc_ms;
    return fits;
}

bool hr_date_is_valid(const hr_date_pattern *pattern, const hr_zone *zone, hr_bytes text)
{
    reader in = {.at = text.data, .end = text.data + text.size, .date = {2000, 1, 1}};
    int64_t utc_ms = 0;
    hr_error unused;
    if (!take_fields(&in, pattern, &unused) || !resolve(&in, zone, &utc_ms, &unused))
        return false;
    /* A day is real even if the clocks skip its midnight. */
    return in.has_offset || in.abbreviation.size || hr_date_pattern_unit(pattern) > HR_UNIT_HOUR ||
           utc_ms + hr_zone_span_at(zone, utc_ms).offset_ms == in.local_ms;
}
