/* Stepping through text that is UTF-8 for the most part. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

static inline bool hr_is_ascii(hr_bytes text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        bits |= word;
    }
    for (; at < text.size; at++)
        bits |= (unsigned char)text.data[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

/* Unlike GLib's check, it allows NUL. */
bool hr_is_utf8(hr_bytes text);
/* Of `count` strings that lie end to end from offset 0: the first that is not UTF-8, or `count`. */
size_t hr_first_not_utf8(const char *values, const int32_t *offsets, size_t count);

/* The bytes in the character at `at`. A byte that is not UTF-8 is a character of its own. */
static inline size_t hr_character_size(hr_bytes text, size_t at)
{
    const char *here = text.data + at;
    if ((unsigned char)*here < 0x80 ||
        !g_unichar_validate(g_utf8_get_char_validated(here, (gssize)(text.size - at))))
        return 1;
    return (size_t)(g_utf8_next_char(here) - here);
}
