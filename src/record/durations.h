/* No field type is a length of time. So that its unit is not lost, a reader gives one as ISO 8601
 * text: PT1.500S, -PT90S, P14M. */
#pragma once

#include <headrace/types.h>

typedef enum hr_duration_unit {
    HR_NOT_A_DURATION,
    HR_DURATION_MONTHS,
    HR_DURATION_SECONDS,
    HR_DURATION_MILLISECONDS,
    HR_DURATION_MICROSECONDS,
    HR_DURATION_NANOSECONDS,
} hr_duration_unit;

enum {
    HR_DURATION_TEXT_BYTES = 72 /* the room that the next function needs */
};

/* Returns the end, with no terminator. */
char *hr_format_iso_duration(char *out, int64_t value, hr_duration_unit unit);
/* From the name of one of Spark's types, such as "interval day to second". */
hr_duration_unit hr_spark_duration_unit(hr_bytes type);
