/* Positions and lengths count UTF-16 units, as in Java; a byte that is not UTF-8 is one. */
#pragma once

#include "base/utf8.h"

#define HR_NOWHERE SIZE_MAX

static inline size_t hr_character_units(size_t size)
{
    return size == 4 ? 2 : 1;
}

static inline int64_t hr_count_units(hr_bytes text)
{
    if (hr_is_ascii(text))
        return (int64_t)text.size;
    size_t units = 0;
    for (size_t size, at = 0; at < text.size; at += size) {
        size = hr_character_size(text, at);
        units += hr_character_units(size);
    }
    return (int64_t)units;
}

/* The byte at a position that is not negative; HR_NOWHERE if that is past the end. */
static inline size_t hr_unit_offset(hr_bytes text, int64_t position)
{
    size_t at = 0;
    while (position > 0 && at < text.size) {
        size_t size = hr_character_size(text, at);
        position -= (int64_t)hr_character_units(size);
        at += size;
    }
    return position > 0 ? HR_NOWHERE : at;
}
