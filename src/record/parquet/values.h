/* A run of values with no nulls among them. A boolean takes a byte. */
#pragma once

#include "base/buffer.h"

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "numbers are stored as they lie in memory");

enum {
    /* The bytes after a page or a store that may be read, and after a store written, so that
     * loops can move whole words. */
    HR_PARQUET_SLACK = 32
};

/* For a loop written once and compiled for each constant size that it is called with. */
#define HR_PARQUET_TEMPLATE static inline __attribute__((always_inline))

typedef struct hr_parquet_values {
    size_t count;
    size_t width; /* 0 if they have offsets */
    const char *data;
    const int32_t *offsets;
} hr_parquet_values;

static inline hr_bytes hr_parquet_value(const hr_parquet_values *values, size_t index)
{
    if (values->width)
        return (hr_bytes){values->data + index * values->width, values->width};
    return (hr_bytes){values->data + values->offsets[index],
                      (size_t)(values->offsets[index + 1] - values->offsets[index])};
}

/* Values that are added to. Zeroed, but for its width, it is empty. */
typedef struct hr_parquet_store {
    size_t count, width;
    hr_buffer data, offsets;
} hr_parquet_store;

/* Adds `size` bytes for the caller to fill. */
static inline void *hr_parquet_extend(hr_buffer *buffer, size_t size)
{
    char *start = hr_buffer_reserve(buffer, size + HR_PARQUET_SLACK);
    buffer->size += size;
    return start;
}

/* Adds `count` values of the store's width, for the caller to fill. */
static inline void *hr_parquet_store_add(hr_parquet_store *store, size_t count)
{
    store->count += count;
    return hr_parquet_extend(&store->data, count * store->width);
}

/* Adds `count` values without a width. The caller adds their bytes, and fills in where each ends.
 */
static inline int32_t *hr_parquet_store_add_ends(hr_parquet_store *store, size_t count)
{
    if (store->offsets.size == 0)
        hr_put_u32(&store->offsets, 0);
    store->count += count;
    return hr_parquet_extend(&store->offsets, count * sizeof(int32_t));
}

static inline void hr_parquet_store_add_bytes(hr_parquet_store *store, hr_bytes value)
{
    memcpy(hr_parquet_extend(&store->data, value.size), value.data, value.size);
    *hr_parquet_store_add_ends(store, 1) = (int32_t)store->data.size;
}

static inline hr_parquet_values hr_parquet_store_values(const hr_parquet_store *store)
{
    static const int32_t no_offsets[1];
    return (hr_parquet_values){store->count, store->width, hr_buffer_bytes(&store->data).data,
                               store->offsets.size ? (const int32_t *)store->offsets.data
                                                   : no_offsets};
}

static inline size_t hr_parquet_store_size(const hr_parquet_store *store)
{
    return store->data.size + store->offsets.size;
}

static inline void hr_parquet_store_empty(hr_parquet_store *store)
{
    store->count = store->data.size = store->offsets.size = 0;
}

static inline void hr_parquet_store_clear(hr_parquet_store *store)
{
    store->count = 0;
    hr_buffer_clear(&store->data);
    hr_buffer_clear(&store->offsets);
}

/* Both sides have slack, so a short value is copied with no call. */
static inline void hr_parquet_copy(char *to, const char *from, size_t size)
{
    if (size <= HR_PARQUET_SLACK)
        memcpy(to, from, HR_PARQUET_SLACK);
    else
        memcpy(to, from, size);
}

/* The levels of a run of entries. Those of a kind that the column lacks are not to be read. */
typedef struct hr_parquet_levels {
    size_t count;
    const uint8_t *definition, *repetition;
} hr_parquet_levels;

static inline size_t hr_parquet_count_level(const uint8_t *levels, size_t count, uint8_t level)
{
    size_t total = 0;
    /* Counting in a byte lets the compiler compare a whole vector at a time. */
    for (size_t at = 0; at < count;) {
        uint8_t some = 0;
        for (size_t end = MIN(count, at + 240); at < end; at++)
            some += levels[at] == level;
        total += some;
    }
    return total;
}
