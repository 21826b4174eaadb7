/* The calendar of older Java programs, which is Julian before 15 October 1582. A date from it keeps
 * its year, month and day, as its writer showed them. */
#pragma once

#include <headrace/record.h>

enum {
    HR_FIRST_GREGORIAN_DAY = -141427
};

/* The day that has the same year, month and day in the proleptic calendar. */
int64_t hr_day_from_hybrid(int64_t day);
/* The same, in place, for the values of a date or timestamp field. Others are left alone. */
void hr_rebase_hybrid(const hr_field *field, void *values, size_t count);

/* What a Parquet or Avro file's properties say of its calendar. Zeroed, it is proleptic. */
typedef struct hr_calendar_marks {
    bool hybrid, hybrid_int96;
} hr_calendar_marks;

void hr_calendar_marks_note(hr_calendar_marks *marks, hr_bytes key, hr_bytes value);
