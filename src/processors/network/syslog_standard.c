/* RFC 5424, and RFC 3164 as it is really sent: the host, the tag and even the time may be absent.
 */
#include "processors/network/syslog.h"

#include <arpa/inet.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_PRIORITY = 191
};

static hr_bytes unless_nil(hr_bytes field)
{
    return field.size == 1 && field.data[0] == '-' ? (hr_bytes){0} : field;
}

/* A timestamp ends the line or has a space after it. */
static inline bool take_stamp(hr_bytes *rest, hr_stamp stamp, hr_syslog_message *message)
{
    if (!stamp.valid || (stamp.size < rest->size && rest->data[stamp.size] != ' '))
        return false;
    message->fields[HR_SYSLOG_STAMP] = hr_take(rest, stamp.size);
    message->timestamp = stamp.ms;
    hr_skip(rest, ' ');
    return true;
}

/* ---- RFC 5424 ---- */

/* The size of the [elements] that start `text`; 0 if there are none, or one is not closed. */
static size_t structured_data_size(hr_bytes text)
{
    size_t at = 0;
    while (at < text.size && text.data[at] == '[') {
        for (bool quoted = false; at < text.size && (quoted || text.data[at] != ']'); at++) {
            if (text.data[at] == '"')
                quoted = !quoted;
            else if (quoted && text.data[at] == '\\')
                at++;
        }
        if (at++ >= text.size)
            return 0;
    }
    return at;
}

/* Like parse_rfc3164, it leaves the body missing if the header is malformed. */
static void parse_rfc5424(hr_syslog_clock *clock, hr_bytes rest, hr_syslog_message *message)
{
    message->fields[HR_SYSLOG_VERSION] = hr_take_word(&rest);
    if (hr_skip(&rest, '-') ? !hr_skip(&rest, ' ')
                            : !take_stamp(&rest, hr_read_iso_stamp(clock, rest), message))
        return;
    for (hr_syslog_field field = HR_SYSLOG_HOST; field <= HR_SYSLOG_MSGID; field++) {
        hr_bytes word = hr_take_word(&rest);
        if (word.size == 0)
            return;
        message->fields[field] = unless_nil(word);
    }
    size_t size = hr_starts_with(rest, '-') ? 1 : structured_data_size(rest);
    message->fields[HR_SYSLOG_DATA] = unless_nil(hr_take(&rest, size));
    if (size == 0 || (rest.size > 0 && !hr_skip(&rest, ' ')))
        return;
    if (rest.size >= 3 && memcmp(rest.data, BYTE_ORDER_MARK, 3) == 0)
        rest = hr_after(rest, 3);
    message->body = rest;
}

/* ---- RFC 3164 ---- */

/* How many bytes at the start of `text` could be a host's or program's name. */
static inline size_t name_size(hr_bytes text)
{
    static const bool ends_name[256] = {
        [' '] = true, ['\t'] = true, ['\n'] = true, [':'] = true, ['['] = true,
        ['='] = true, ['"'] = true,  ['{'] = true,  ['|'] = true,
    };
    size_t size = 0;
    while (size < text.size && !ends_name[(unsigned char)text.data[size]])
        size++;
    return size;
}

static bool is_ipv6_address(hr_bytes word)
{
    char text[INET6_ADDRSTRLEN] = {0};
    if (word.size == 0 || word.size >= sizeof text)
        return false;
    memcpy(text, word.data, word.size);
    return inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1;
}

/* A tag is "app[pid]:", "app[pid] " or "app: ". `size` is that of the name that starts `rest`. */
static inline bool take_tag(hr_bytes *rest, size_t size, hr_syslog_message *message)
{
    hr_bytes after = *rest, pid = {0};
    hr_bytes app = hr_take(&after, size);
    if (hr_skip(&after, '[')) {
        size_t end = 0;
        while (end < after.size && after.data[end] != ']' && after.data[end] != ' ')
            end++;
        pid = hr_take(&after, end);
        if (!hr_skip(&after, ']'))
            return false;
    }
    bool colon = hr_skip(&after, ':');
    bool gap = hr_skip(&after, ' ') || after.size == 0 || after.data[0] == '\t';
    if (size == 0 || colon + gap + (pid.size > 0) < 2)
        return false;
    message->fields[HR_SYSLOG_APP] = app;
    message->fields[HR_SYSLOG_PID] = pid.size > 0 ? pid : (hr_bytes){0};
    *rest = after;
    return true;
}

static void take_host_and_tag(hr_bytes *rest, hr_syslog_message *message)
{
    size_t size = name_size(*rest);
    if (size == rest->size)
        return;
    if (size == 0 || rest->data[size] != ' ') {
        if (take_tag(rest, size, message))
            return;
        hr_bytes word = hr_take_word(&(hr_bytes){rest->data, rest->size});
        if (!is_ipv6_address(word))
            return;
        size = word.size;
    }
    message->fields[HR_SYSLOG_HOST] = unless_nil(hr_take(rest, size));
    hr_skip(rest, ' ');
    take_tag(rest, name_size(*rest), message);
}

static void parse_rfc3164(hr_syslog_clock *clock, hr_bytes rest, hr_syslog_message *message)
{
    hr_bytes header = rest;
    hr_skip(&header, ' ');
    hr_stamp stamp = header.size > 0 && hr_is_digit(header.data[0])
                         ? hr_read_iso_stamp(clock, header)
                         : hr_read_bsd_stamp(clock, header);
    if (take_stamp(&header, stamp, message)) {
        take_host_and_tag(&header, message);
        message->body = header;
        message->header_decides = message->fields[HR_SYSLOG_APP].data && header.data[-1] == ' ';
    } else if (stamp.size == 0) {
        /* With no header at all, "ERROR: no space" is a message: only a pid marks a tag. */
        size_t size = name_size(rest);
        if (hr_starts_with(hr_after(rest, size), '['))
            take_tag(&rest, size, message);
        message->body = rest;
    }
}

/* Flattened, so that the place in the line stays in registers. */
__attribute__((flatten)) static void parse(hr_syslog_clock *clock, hr_bytes line,
                                           hr_syslog_message *message)
{
    int64_t priority = HR_NO_INTEGER;
    if (hr_syslog_take_priority(&line, 3, message) && message->priority <= MAX_PRIORITY) {
        priority = message->priority;
        if (line.size >= 2 && memcmp(line.data, "1 ", 2) == 0)
            parse_rfc5424(clock, line, message);
        else
            parse_rfc3164(clock, line, message);
    }
    if (!message->body.data) {
        hr_syslog_forget(message);
        message->priority = priority;
        message->fields[HR_SYSLOG_STATUS] = hr_bytes_of("true");
    }
    if (message->timestamp == HR_NO_INTEGER)
        message->timestamp = clock->now_ms;
}

const hr_syslog_dialect hr_syslog_standard = {
    .parse = parse,
    .attributes =
        {
            [HR_SYSLOG_HOST] = "host",
            [HR_SYSLOG_APP] = "syslog.app",
            [HR_SYSLOG_PID] = "syslog.pid",
            [HR_SYSLOG_MSGID] = "syslog.msgid",
            [HR_SYSLOG_DATA] = "syslog.structured_data",
            [HR_SYSLOG_STATUS] = "syslog.invalid",
        },
    .facility = "syslog.facility",
    .severity = "syslog.severity",
};
