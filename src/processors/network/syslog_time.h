/* Syslog's two kinds of timestamp. */
#pragma once

#include "base/calendar.h"

enum {
    HR_BSD_MINUTE_SIZE = sizeof "Mmm dd hh:mm" - 1
};

/* Supplies what a timestamp leaves out. It remembers the last minute of each kind, since
 * neighbouring lines share it. Set the first two fields and zero the rest. */
typedef struct hr_syslog_clock {
    const hr_zone *zone;
    int64_t now_ms;

    bool knows_bsd_minute, knows_local_minute;
    char bsd_minute[HR_BSD_MINUTE_SIZE];
    int64_t bsd_minute_ms;
    int64_t local_minute_ms, local_offset_ms;
} hr_syslog_clock;

typedef struct hr_stamp {
    int64_t ms;           /* HR_NO_INTEGER if the month has no such name */
    uint8_t size;         /* 0 if the text does not start with a timestamp */
    uint8_t seconds_end;  /* where the fraction starts, if there is one */
    uint8_t fraction_end; /* where the zone starts, if there is one */
    bool valid;           /* if not, a field was out of range and has run on into the next */
} hr_stamp;

/* "Mmm d hh:mm:ss", in the year that puts it between 11 months ago and a month ahead. Both take a
 * fraction of a second. */
hr_stamp hr_read_bsd_stamp(hr_syslog_clock *clock, hr_bytes text);
/* "yyyy-mm-ddThh:mm:ss", then Z, +hh:mm, +hhmm or no zone. */
hr_stamp hr_read_iso_stamp(hr_syslog_clock *clock, hr_bytes text);
