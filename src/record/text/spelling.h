/* Numbers and dates as people and spreadsheets write them. */
#pragma once

#include <headrace/types.h>

/* A column holds numbers or dates, not both, so one choice covers the two questions. */
typedef enum hr_reading {
    HR_POINT_OR_MONTH_FIRST, /* 1,234.5 and 12/31/2024 */
    HR_COMMA_OR_DAY_FIRST,   /* 1.234,5 and 31/12/2024 */
    HR_UNDECIDED,
} hr_reading;

typedef struct hr_respelled {
    hr_bytes text;   /* missing if this reading makes no sense of it */
    bool changed;    /* beyond the blanks around it */
    bool short_year; /* whose century is assumed */
    bool year_last;  /* and it cannot be the first number, as in 24/01/31 */
    bool ungrouped;  /* a comma or point was dropped from a number */
    char room[96];
} hr_respelled;

/* Spells `text` as infer.h expects, by one of the two readings. What is neither a number nor a date
 * only loses the blanks around it. */
void hr_respell(hr_bytes text, hr_reading reading, hr_respelled *result);
