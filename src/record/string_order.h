/* The order of strings in a file's statistics. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* By unsigned bytes. Most strings differ within a word or two, too soon for memcmp to pay. */
static inline bool hr_bytes_precede(hr_bytes a, hr_bytes b)
{
    size_t shared = MIN(a.size, b.size), at = 0;
    for (uint64_t x, y; at + sizeof x <= shared; at += sizeof x) {
        memcpy(&x, a.data + at, sizeof x);
        memcpy(&y, b.data + at, sizeof y);
        if (x != y)
            return GUINT64_FROM_BE(x) < GUINT64_FROM_BE(y);
    }
    for (; at < shared; at++)
        if (a.data[at] != b.data[at])
            return (uint8_t)a.data[at] < (uint8_t)b.data[at];
    return a.size < b.size;
}
