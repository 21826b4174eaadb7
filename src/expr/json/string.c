#include "expr/json/string.h"

#include "base/utf8.h"

static const char letters[] = "bfnrt\"\\/";
static const char meanings[] = "\b\f\n\r\t\"\\/";

static void add_unit(hr_workspace *work, gunichar unit)
{
    char escape[] = "\\u0000";
    for (char *digit = escape + strlen(escape); unit; unit >>= 4)
        *--digit = "0123456789ABCDEF"[unit & 15];
    hr_workspace_add_text(work, escape);
}

static void add_escape(hr_workspace *work, gunichar character)
{
    const char *known = character && character < 0x80 ? strchr(meanings, (int)character) : NULL;
    if (known) {
        hr_workspace_add(work, (hr_bytes){(char[]){'\\', letters[known - meanings]}, 2});
    } else if (character > 0xffff) {
        add_unit(work, 0xd800 + ((character - 0x10000) >> 10));
        add_unit(work, 0xdc00 + (character & 0x3ff));
    } else {
        add_unit(work, character);
    }
}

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
        add_escape(work, size > 1 ? g_utf8_get_char(text.data + at) : byte);
        kept = at + size;
    }
    hr_workspace_add(work, (hr_bytes){text.data + kept, text.size - kept});
}

/* What a \uXXXX at `at` stands for, or -1. */
static int read_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit << 4 | g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

hr_bytes hr_json_unescaped(hr_bytes text, char *space)
{
    char *out = space;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        if (*at != '\\' || at + 1 == end) {
            *out++ = *at++;
        } else if (at[1] != 'u') {
            const char *known = strchr(letters, at[1]);
            *out++ = *(known ? &meanings[known - letters] : &at[1]);
            at += 2;
        } else {
            int character = read_unit(at, end);
            if (character < 0)
                return (hr_bytes){0};
            at += 6;
            int low = read_unit(at, end);
            if ((character & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
                character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
                at += 6;
            }
            out += g_unichar_to_utf8(
                g_unichar_validate((gunichar)character) ? (gunichar)character : 0xfffd, out);
        }
    }
    return (hr_bytes){space, (size_t)(out - space)};
}
