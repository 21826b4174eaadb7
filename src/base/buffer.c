#include "base/buffer.h"

#include <isa-l/crc.h>

void hr_buffer_grow(hr_buffer *buffer, size_t more)
{
    buffer->capacity = MAX(MAX(buffer->capacity * 2, buffer->size + more), 64);
    buffer->data = g_realloc(buffer->data, buffer->capacity);
}

void hr_buffer_clear(hr_buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (hr_buffer){0};
}

void hr_put_bytes(hr_buffer *buffer, hr_bytes bytes)
{
    hr_put_varint(buffer, bytes.data ? bytes.size + 1 : 0);
    if (bytes.data)
        hr_put_raw(buffer, bytes.data, bytes.size);
}

static uint64_t get_word(hr_reader *reader, size_t size)
{
    uint64_t value = 0;
    hr_bytes bytes = hr_get_raw(reader, size);
    memcpy(&value, bytes.data, bytes.size);
    return GUINT64_FROM_LE(value);
}

uint32_t hr_get_u32(hr_reader *reader)
{
    return (uint32_t)get_word(reader, sizeof(uint32_t));
}

uint64_t hr_get_u64(hr_reader *reader)
{
    return get_word(reader, sizeof(uint64_t));
}

hr_bytes hr_get_bytes(hr_reader *reader)
{
    uint64_t code = hr_get_varint(reader);
    return code ? hr_get_raw(reader, code - 1) : (hr_bytes){0};
}

uint32_t hr_crc32c(uint32_t seed, hr_bytes bytes)
{
    g_assert(bytes.size <= INT_MAX);
    return ~crc32_iscsi((unsigned char *)bytes.data, (int)bytes.size, ~seed);
}
