#include "base/date_fields.h"

#include <glib.h>

enum {
    LONGEST_PATTERN = 4096
};

static const struct {
    const char *letters;
    hr_time_unit unit;
} letter_units[] = {
    {"SAn", HR_UNIT_MILLISECOND}, {"s", HR_UNIT_SECOND},    {"m", HR_UNIT_MINUTE},
    {"HhKk", HR_UNIT_HOUR},       {"a", HR_UNIT_HALF_DAY},  {"dDEFuec", HR_UNIT_DAY},
    {"wW", HR_UNIT_WEEK},         {"MLWQq", HR_UNIT_MONTH}, {"Y", HR_UNIT_WEEK_YEAR},
    {"y", HR_UNIT_YEAR},          {"GzZXx", HR_UNIT_NONE},
};

static bool add_field(hr_date_pattern *pattern, char letter, size_t width, hr_error *error)
{
    /* One u is the day of the week, as in SimpleDateFormat; more are the year, as in java.time. */
    if (letter == 'u' && width > 1)
        letter = 'y';
    if (strchr("ec", letter) && width > 2)
        letter = 'E';
    unsigned units = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(letter_units); i++)
        if (strchr(letter_units[i].letters, letter))
            units |= 1U << letter_units[i].unit;
    if (!units)
        return hr_fail(error,
                       "date pattern '%.200s' has the unknown letter %c; write dates like "
                       "yyyy-MM-dd HH:mm:ss, and put plain text in single quotes",
                       pattern->text, letter);
    size_t widest = strchr("zXxQq", letter) ? 3 : HR_LONGEST_DATE_FIELD;
    if (width > widest)
        return hr_fail(error, "date pattern '%.200s' repeats %c too often; use at most %zu",
                       pattern->text, letter, widest);
    if (strchr("wWFQqA", letter))
        pattern->unreadable = letter;
    pattern->units |= units;
    pattern->longest += HR_LONGEST_DATE_FIELD;
    pattern->fields[pattern->field_count++] = (hr_date_field){
        .letter = letter,
        .width = (uint8_t)width,
        .numeric = strchr("MLQq", letter) ? width < 3 : !strchr("aEGzZXx", letter),
    };
    return true;
}

static void mark_packed_fields(hr_date_pattern *pattern)
{
    bool number_follows = false;
    for (size_t i = pattern->field_count; i-- > 0;) {
        hr_date_field *field = &pattern->fields[i];
        field->packed = number_follows;
        if (field->letter != '[' && field->letter != ']')
            number_follows = field->numeric;
    }
}

const hr_date_pattern *hr_date_pattern_compile(hr_arena *arena, const char *text, hr_error *error)
{
    if (strlen(text) > LONGEST_PATTERN) {
        hr_fail(error, "date pattern '%.200s' is longer than %d bytes", text, LONGEST_PATTERN);
        return NULL;
    }
    hr_date_pattern *pattern =
        hr_arena_alloc(arena, sizeof *pattern + strlen(text) * sizeof(hr_date_field));
    *pattern = (hr_date_pattern){
        .text = hr_arena_copy(arena, hr_bytes_of(text)).data,
        .units = 1U << HR_UNIT_NONE,
    };
    bool quoted = false;
    int sections = 0;
    for (const char *at = text; *at;) {
        if (*at == '\'' && at[1] != '\'') {
            quoted = !quoted;
            at++;
        } else if (!quoted && (*at == '[' || (*at == ']' && sections > 0))) {
            sections += *at == '[' ? 1 : -1;
            pattern->fields[pattern->field_count++] = (hr_date_field){.letter = *at++};
        } else if (quoted || !g_ascii_isalpha(*at)) {
            pattern->fields[pattern->field_count++] = (hr_date_field){.literal = *at};
            pattern->longest++;
            at += *at == '\'' ? 2 : 1;
        } else {
            size_t width = strspn(at, (char[]){*at, '\0'});
            if (!add_field(pattern, *at, width, error))
                return NULL;
            at += width;
        }
    }
    if (quoted) {
        hr_fail(error, "date pattern '%.200s' does not close its quote; write '' for a quote",
                text);
        return NULL;
    }
    mark_packed_fields(pattern);
    return pattern;
}

hr_time_unit hr_date_pattern_unit(const hr_date_pattern *pattern)
{
    return (hr_time_unit)__builtin_ctz(pattern->units);
}

hr_period hr_date_pattern_period(const hr_date_pattern *pattern, int64_t local_ms)
{
    hr_time_unit finest = hr_date_pattern_unit(pattern);
    hr_period period = hr_period_at((hr_grain){finest, 1}, local_ms);
    /* Beyond days, units do not nest: a month or a year can end in mid-week. */
    for (hr_time_unit unit = finest + 1; finest > HR_UNIT_DAY && unit < HR_UNIT_NONE; unit++) {
        if (pattern->units >> unit & 1) {
            hr_period other = hr_period_at((hr_grain){unit, 1}, local_ms);
            period.start_ms = MAX(period.start_ms, other.start_ms);
            period.end_ms = MIN(period.end_ms, other.end_ms);
        }
    }
    return period;
}
