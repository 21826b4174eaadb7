/* Dates, times of day and timestamps in ISO 8601. */
#pragma once

#include <headrace/record.h>

typedef struct hr_moment {
    hr_field_type type; /* a date, time or timestamp */
    int64_t days;
    int second, nanosecond; /* of the day and of the second */
    int fraction_digits;    /* as written */
    int offset_seconds;
    bool has_seconds, has_offset;
    bool expanded_year; /* with a sign, as those outside 0 to 9999 are written */
} hr_moment;

bool hr_moment_scan(hr_bytes text, hr_moment *moment);
/* Fails if the field cannot hold it exactly. A date fits a timestamp with no zone, as midnight. */
bool hr_moment_to_field(const hr_moment *moment, const hr_field *field, int64_t *value);
/* Needs HR_SCALAR_TEXT_BYTES, and returns the end. */
char *hr_moment_format(char *out, const hr_field *field, int64_t value);
