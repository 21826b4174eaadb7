/* Parses a batch of syslog lines into columns. */
#pragma once

#include "processors/network/syslog.h"

typedef struct hr_syslog_options {
    const hr_syslog_dialect *dialect;
    const hr_zone *zone;
    unsigned keep; /* HR_KEEP_ flags */
} hr_syslog_options;

typedef struct hr_syslog_columns {
    hr_column fields[HR_SYSLOG_FIELDS]; /* those that are the dialect's attributes */
    hr_column timestamp, facility, severity;
} hr_syslog_columns;

/* Replaces each of `lines`, of which there is at least one, by its content. */
hr_syslog_columns hr_syslog_parse_lines(const hr_syslog_options *options, int64_t now_ms,
                                        hr_bytes *lines, size_t count, hr_arena *arena);
