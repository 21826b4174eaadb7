#include "base/text.h"

void hr_append_printable(GString *out, hr_bytes bytes)
{
    for (size_t at = 0; at < bytes.size;) {
        const char *here = bytes.data + at;
        gunichar character = g_utf8_get_char_validated(here, (gssize)(bytes.size - at));
        size_t length = 1;
        if (g_unichar_validate(character) && !g_unichar_iscntrl(character)) {
            length = (size_t)(g_utf8_next_char(here) - here);
            g_string_append_len(out, here, (gssize)length);
        } else if (*here == '\t') {
            g_string_append(out, "\\t");
        } else if (*here == '\n') {
            g_string_append(out, "\\n");
        } else if (*here == '\r') {
            g_string_append(out, "\\r");
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*here);
        }
        at += length;
    }
}
