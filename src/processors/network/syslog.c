#include "processors/network/syslog.h"

static char *append(char *end, const char *before, hr_bytes field, char after)
{
    if (!field.data)
        return end;
    end = mempcpy(end, before, strlen(before));
    end = mempcpy(end, field.data, field.size);
    *end = after;
    return end + 1;
}

static hr_bytes with_fields(const hr_syslog_message *message, unsigned keep, hr_bytes absent,
                            size_t line_size, hr_arena *arena)
{
    const hr_bytes *fields = message->fields;
    hr_bytes stamp = fields[HR_SYSLOG_STAMP], host = fields[HR_SYSLOG_HOST];
    /* The fields are separate parts of the line, and each gains at most two bytes. */
    char *start = hr_arena_alloc(arena, line_size + 2 * absent.size + 8), *end = start;
    if (keep & HR_KEEP_PRIORITY)
        end = append(end, "<", fields[HR_SYSLOG_PRIORITY], '>');
    if (keep & HR_KEEP_VERSION)
        end = append(end, "", fields[HR_SYSLOG_VERSION], ' ');
    if (keep & HR_KEEP_TIMESTAMP)
        end = append(end, "", stamp.data ? stamp : absent, ' ');
    if (keep & HR_KEEP_HOSTNAME)
        end = append(end, "", host.data ? host : absent, ' ');
    return hr_between(start, mempcpy(end, message->body.data, message->body.size));
}

hr_bytes hr_syslog_read(const hr_syslog_dialect *dialect, hr_syslog_clock *clock, unsigned keep,
                        hr_bytes line, hr_syslog_message *message, hr_arena *arena)
{
    hr_syslog_forget(message);
    dialect->parse(clock, line, message);
    if (!message->body.data || (keep & HR_KEEP_ALL))
        return line;
    hr_bytes content = message->body;
    if (keep)
        content = with_fields(message, keep, hr_bytes_of(dialect->absent), line.size, arena);
    return content.size == 0 && dialect->empty_body_is_whole_line ? line : content;
}
