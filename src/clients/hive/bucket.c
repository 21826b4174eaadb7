#include "clients/hive/bucket.h"

#include <glib.h>
#include <math.h>

enum {
    SEED = 104729
};

static inline uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static inline uint32_t scramble(uint32_t word)
{
    return rotate(word * 0xcc9e2d51, 15) * 0x1b873593;
}

/* As Java widens a byte. */
static inline uint32_t signed_byte(char byte)
{
    return ((uint32_t)(unsigned char)byte ^ 0x80) - 0x80;
}

/* Murmur3, except that Hive extends the sign of the last one to three bytes. */
static inline uint32_t murmur(const void *data, size_t size)
{
    const char *bytes = data;
    uint32_t hash = SEED, word;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = rotate(hash ^ scramble(GUINT32_FROM_LE(word)), 13) * 5 + 0xe6546b64;
    }
    for (word = 0; at < size; at++)
        word ^= signed_byte(bytes[at]) << (at % 4 * 8);
    hash ^= scramble(word) ^ (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static inline uint32_t hash_32(uint32_t value, unsigned version)
{
    return version == 1 ? value : murmur(&(uint32_t){GUINT32_TO_BE(value)}, sizeof value);
}

static inline uint32_t hash_64(uint64_t value, unsigned version)
{
    return version == 1 ? (uint32_t)(value ^ value >> 32)
                        : murmur(&(uint64_t){GUINT64_TO_BE(value)}, sizeof value);
}

/* Version 2 takes the bits for an integer, and hashes the float that is nearest to that. */
static uint32_t hash_float(float value, unsigned version)
{
    union {
        float number;
        int32_t bits;
    } both = {isnan(value) ? NAN : value};
    if (version == 2)
        both.number = (float)both.bits;
    return hash_32((uint32_t)both.bits, version);
}

static uint32_t hash_double(double value, unsigned version)
{
    union {
        double number;
        int64_t bits;
    } both = {isnan(value) ? (double)NAN : value};
    if (version == 2)
        both.number = (double)both.bits;
    return hash_64((uint64_t)both.bits, version);
}

static uint32_t hash_text(hr_bytes value, hr_hive_text text, unsigned version)
{
    while (text == HR_HIVE_CHAR && value.size && value.data[value.size - 1] == ' ')
        value.size--;
    if (version == 2)
        return murmur(value.data, value.size);
    uint32_t hash = text != HR_HIVE_STRING;
    for (size_t i = 0; i < value.size; i++)
        hash = 31 * hash + signed_byte(value.data[i]);
    return hash;
}

static inline uint32_t hash_value(const hr_array *column, size_t row, hr_field_type type,
                                  hr_hive_text text, unsigned version)
{
    const void *values = column->values;
    switch (type) {
    case HR_FIELD_BOOLEAN:
        return hr_bit(values, row);
    case HR_FIELD_INT8:
        return signed_byte(((const char *)values)[row]);
    case HR_FIELD_INT16: {
        int16_t value = ((const int16_t *)values)[row];
        return version == 1 ? (uint32_t)value
                            : murmur(&(uint16_t){GUINT16_TO_BE(value)}, sizeof value);
    }
    case HR_FIELD_INT32:
    case HR_FIELD_DATE:
        return hash_32(((const uint32_t *)values)[row], version);
    case HR_FIELD_INT64:
        return hash_64(((const uint64_t *)values)[row], version);
    case HR_FIELD_FLOAT:
        return hash_float(((const float *)values)[row], version);
    case HR_FIELD_DOUBLE:
        return hash_double(((const double *)values)[row], version);
    default:
        return hash_text(hr_array_bytes(column, row), text, version);
    }
}

bool hr_bucket_can_hash(hr_field_type type)
{
    return type <= HR_FIELD_DOUBLE || type == HR_FIELD_DATE || type == HR_FIELD_STRING;
}

void hr_bucket_hash(uint32_t *hashes, const hr_array *column, hr_field_type type, hr_hive_text text,
                    unsigned version)
{
    for (size_t row = 0; row < column->length; row++)
        hashes[row] =
            31 * hashes[row] +
            (hr_array_is_null(column, row) ? 0 : hash_value(column, row, type, text, version));
}
