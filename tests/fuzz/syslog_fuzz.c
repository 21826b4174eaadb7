/* Every parser takes any line, finds only parts of it, and keeps whole one that it marks. */
#include "base/arena.h"
#include "processors/network/syslog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_within(hr_bytes part, hr_bytes line)
{
    return !part.data || (part.data >= line.data && part.data + part.size <= line.data + line.size);
}

static void check(const hr_syslog_dialect *dialect, hr_bytes line, unsigned keep)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_syslog_clock clock = {hr_zone_find("Europe/Berlin", &(hr_error){0}), 1700000000000};
    hr_syslog_message message, again;
    hr_bytes content = hr_syslog_read(dialect, &clock, 0, line, &message, arena);
    g_assert(is_within(content, line) && content.data + content.size == line.data + line.size);
    g_assert(!message.fields[HR_SYSLOG_STATUS].data || content.size == line.size);
    g_assert(dialect != &hr_syslog_standard || message.timestamp != HR_NO_INTEGER);
    for (size_t i = 0; i < HR_SYSLOG_FIELDS; i++)
        g_assert(i == HR_SYSLOG_STATUS || is_within(message.fields[i], line));

    /* The clock now remembers this line's minute. */
    hr_syslog_read(dialect, &clock, keep, line, &again, arena);
    g_assert(again.timestamp == message.timestamp);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A fuzzer would take long to spell a timestamp. */
    static const char *const openings[] = {
        "", "<13>Mar  5 06:07:", "<13>1 2024-03-05T06:07:", "<13>1 - h a p m "};
    if (size == 0)
        return 0;
    const char *opening = openings[data[0] % G_N_ELEMENTS(openings)];
    size_t line_size = strlen(opening) + size - 1;
    g_autofree char *text = g_malloc(MAX(line_size, 1));
    memcpy(mempcpy(text, opening, strlen(opening)), data + 1, size - 1);
    hr_bytes line = {text, line_size};
    check(&hr_syslog_standard, line, data[0] >> 3);
    check(&hr_syslog_flume, line, data[0] >> 3);
    check(&hr_syslog_flume_multiport, line, data[0] >> 3);
    return 0;
}
