#include "expr/json/string.h"

#include "base/json_string.h"
#include "base/utf8.h"

void hr_json_add_escaped(hr_workspace *work, hr_bytes text, bool all)
{
    size_t kept = 0;
    for (size_t size, at = 0; at < text.size; at += size) {
        unsigned char byte = (unsigned char)text.data[at];
        size = hr_character_size(text, at);
        if (byte >= ' ' && byte != '"' && byte != '\\' &&
            !(all && (size > 1 || byte == '/' || byte == 0x7f)))
            continue;
        hr_workspace_add(work, (hr_bytes){text.data + kept, at - kept});
        char escape[HR_JSON_ESCAPE_BYTES];
        char *end =
            hr_json_put_escape(escape, size > 1 ? g_utf8_get_char(text.data + at) : byte, true);
        hr_workspace_add(work, (hr_bytes){escape, (size_t)(end - escape)});
        kept = at + size;
    }
    hr_workspace_add(work, (hr_bytes){text.data + kept, text.size - kept});
}

hr_bytes hr_json_unescaped(hr_bytes text, char *space)
{
    char *out = space;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        gunichar character;
        size_t size = *at == '\\' ? hr_json_read_escape(at, end, &character) : 0;
        if (size) {
            out += hr_utf8_put(out, character);
            at += size;
            continue;
        }
        if (*at == '\\' && at + 1 < end && *++at == 'u')
            return (hr_bytes){0};
        *out++ = *at++;
    }
    return (hr_bytes){space, (size_t)(out - space)};
}
