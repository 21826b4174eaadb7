/* A growing byte buffer and a bounded reader, with the encodings of Headrace's own files:
 * little-endian words, and unsigned varints of seven bits a byte, low bits first. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* Zeroed is empty. */
typedef struct hr_buffer {
    char *data;
    size_t size, capacity;
} hr_buffer;

void hr_buffer_grow(hr_buffer *buffer, size_t more);
void hr_buffer_clear(hr_buffer *buffer);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_buffer, hr_buffer_clear)

/* Where the next `more` bytes go. The caller adds what it wrote to `size`. */
static inline char *hr_buffer_reserve(hr_buffer *buffer, size_t more)
{
    if (!buffer->data || more > buffer->capacity - buffer->size)
        hr_buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline hr_bytes hr_buffer_bytes(const hr_buffer *buffer)
{
    return (hr_bytes){buffer->data ? buffer->data : "", buffer->size};
}

static inline void hr_put_raw(hr_buffer *buffer, const void *data, size_t size)
{
    memcpy(hr_buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void hr_put_u32(hr_buffer *buffer, uint32_t value)
{
    hr_put_raw(buffer, &(uint32_t){GUINT32_TO_LE(value)}, sizeof value);
}

static inline void hr_put_u64(hr_buffer *buffer, uint64_t value)
{
    hr_put_raw(buffer, &(uint64_t){GUINT64_TO_LE(value)}, sizeof value);
}

static inline void hr_put_varint(hr_buffer *buffer, uint64_t value)
{
    char *start = hr_buffer_reserve(buffer, 10), *out = start;
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    buffer->size += (size_t)(out - start);
}

/* The size plus one, or 0 for missing; then the bytes. */
void hr_put_bytes(hr_buffer *buffer, hr_bytes bytes);

/* Reading past the end sets `failed` and gives zeros, so a decoder checks once, at its end. */
typedef struct hr_reader {
    hr_bytes rest;
    bool failed;
} hr_reader;

static inline hr_bytes hr_get_raw(hr_reader *reader, uint64_t size)
{
    if (size > reader->rest.size) {
        reader->failed = true;
        size = reader->rest.size = 0;
    }
    hr_bytes taken = {reader->rest.data, size};
    reader->rest = (hr_bytes){taken.data + size, reader->rest.size - size};
    return taken;
}

static inline uint64_t hr_get_varint(hr_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && reader->rest.size; shift += 7) {
        unsigned char byte = (unsigned char)*hr_get_raw(reader, 1).data;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

uint32_t hr_get_u32(hr_reader *reader);
uint64_t hr_get_u64(hr_reader *reader);
hr_bytes hr_get_bytes(hr_reader *reader);

uint32_t hr_crc32c(uint32_t seed, hr_bytes bytes);
