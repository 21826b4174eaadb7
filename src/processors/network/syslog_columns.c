#include "processors/network/syslog_columns.h"

#include "processors/network/column_builder.h"

enum {
    SEVERITIES = 8
};

static void split_priorities(const hr_integer_builder *priorities, size_t count,
                             hr_syslog_columns *columns, hr_arena *arena)
{
    hr_integer_builder facilities = {0}, severities = {0};
    for (size_t row = 0; row < (priorities->rows ? count : 1); row++) {
        int64_t priority = priorities->rows ? priorities->rows[row] : priorities->first;
        bool missing = priority == HR_NO_INTEGER;
        hr_integer_put(&facilities, arena, row, count, missing ? priority : priority / SEVERITIES);
        hr_integer_put(&severities, arena, row, count, missing ? priority : priority % SEVERITIES);
    }
    columns->facility = hr_integer_column(&facilities, arena);
    columns->severity = hr_integer_column(&severities, arena);
}

hr_syslog_columns hr_syslog_parse_lines(const hr_syslog_options *options, int64_t now_ms,
                                        hr_bytes *lines, size_t count, hr_arena *arena)
{
    const hr_syslog_dialect *dialect = options->dialect;
    hr_syslog_clock clock = {.zone = options->zone, .now_ms = now_ms};
    hr_text_builder fields[HR_SYSLOG_FIELDS] = {0};
    hr_integer_builder timestamps = {0}, priorities = {0};
    for (size_t row = 0; row < count; row++) {
        hr_syslog_message message;
        lines[row] = hr_syslog_read(dialect, &clock, options->keep, lines[row], &message, arena);
#pragma GCC unroll 16
        for (size_t i = 0; i < HR_SYSLOG_FIELDS; i++)
            if (dialect->attributes[i])
                hr_text_put(&fields[i], arena, row, count, message.fields[i]);
        hr_integer_put(&timestamps, arena, row, count, message.timestamp);
        hr_integer_put(&priorities, arena, row, count, message.priority);
    }

    hr_syslog_columns columns = {.timestamp = hr_integer_column(&timestamps, arena)};
    for (size_t i = 0; i < HR_SYSLOG_FIELDS; i++)
        columns.fields[i] = hr_text_column(&fields[i]);
    split_priorities(&priorities, count, &columns, arena);
    return columns;
}
