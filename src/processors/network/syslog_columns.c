#include "processors/network/syslog_columns.h"

#include "processors/network/column_builder.h"

enum {
    SEVERITIES = 8,
    MEMO_BITS = 6,
    MEMO_KEY_WORDS = 4,
};

/* A busy program sends the same header for a whole second, so each is parsed once in a batch. */
typedef struct memo {
    hr_bytes headers[1 << MEMO_BITS];
    hr_syslog_message messages[1 << MEMO_BITS];
} memo;

static size_t memo_slot(hr_bytes line)
{
    uint64_t words[MEMO_KEY_WORDS], hash = 0;
    if (line.size < sizeof words)
        return 0;
    memcpy(words, line.data, sizeof words);
    for (size_t i = 0; i < MEMO_KEY_WORDS; i++)
        hash = hash * 31 + words[i];
    return hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS);
}

/* Replaces `line` by its content. The result's body may be an earlier line's. */
static const hr_syslog_message *read_line(const hr_syslog_options *options, hr_syslog_clock *clock,
                                          memo *seen, hr_bytes *line, hr_arena *arena)
{
    size_t slot = memo_slot(*line);
    hr_bytes *header = &seen->headers[slot], whole = *line;
    hr_syslog_message *message = &seen->messages[slot];
    if (header->data && header->size <= whole.size &&
        memcmp(header->data, whole.data, header->size) == 0) {
        *line = hr_after(whole, header->size);
        return message;
    }
    *line = hr_syslog_read(options->dialect, clock, options->keep, whole, message, arena);
    *header = message->header_decides && !options->keep ? hr_between(whole.data, line->data)
                                                        : (hr_bytes){0};
    return message;
}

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
    memo seen;
    memset(seen.headers, 0, sizeof seen.headers);
    for (size_t row = 0; row < count; row++) {
        const hr_syslog_message *message = read_line(options, &clock, &seen, &lines[row], arena);
#pragma GCC unroll 16
        for (size_t i = 0; i < HR_SYSLOG_FIELDS; i++)
            if (dialect->attributes[i])
                hr_text_put(&fields[i], arena, row, count, message->fields[i]);
        hr_integer_put(&timestamps, arena, row, count, message->timestamp);
        hr_integer_put(&priorities, arena, row, count, message->priority);
    }

    hr_syslog_columns columns = {.timestamp = hr_integer_column(&timestamps, arena)};
    for (size_t i = 0; i < HR_SYSLOG_FIELDS; i++)
        columns.fields[i] = hr_text_column(&fields[i]);
    split_priorities(&priorities, count, &columns, arena);
    return columns;
}
