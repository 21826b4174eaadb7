#include "record/parquet/convert.h"

#include "record/hybrid_calendar.h"
#include "record/parquet/int96.h"

#include <math.h>

enum {
    DAY_SECONDS = 86400,
    UUID_SIZE = 16,
    UUID_TEXT_SIZE = 36,
};

static hr_decimal power_of_ten(unsigned exponent)
{
    hr_decimal power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

static bool out_of_range(hr_error *error)
{
    return hr_fail(error, "a value is out of range for the column's type");
}

HR_PARQUET_TEMPLATE bool resize(hr_parquet_values from, size_t from_width, bool is_signed, char *to,
                                size_t to_width, hr_decimal min, hr_decimal max)
{
    bool fits = true;
    for (size_t i = 0; i < from.count; i++) {
        uint64_t word = 0;
        memcpy(&word, from.data + i * from_width, from_width);
        hr_decimal value = !is_signed        ? (hr_decimal)word
                           : from_width == 4 ? (int32_t)word
                                             : (int64_t)word;
        fits &= value >= min && value <= max;
        memcpy(to + i * to_width, &value, to_width);
    }
    return fits;
}

static bool from_integers(const hr_parquet_node *leaf, const hr_parquet_values *from,
                          hr_parquet_store *out)
{
    const hr_field *field = leaf->field;
    bool is_signed = leaf->conversion == HR_PARQUET_FROM_SIGNED;
    size_t width = out->width;
    hr_decimal min = 0, max = 0;
    if (field->type == HR_FIELD_DECIMAL) {
        max = power_of_ten(field->precision) - 1;
        min = -max;
    } else if (field->type == HR_FIELD_TIME) {
        max = DAY_SECONDS * power_of_ten(field->scale); /* SQL has a 24:00:00 */
    } else {
        max = (hr_decimal)(UINT64_MAX >> (65 - 8 * width));
        min = -max - 1;
    }
    char *to = hr_parquet_store_add(out, from->count);
    if (from->width == 8)
        return width == 8 ? resize(*from, 8, is_signed, to, 8, min, max)
                          : resize(*from, 8, is_signed, to, 16, min, max);
    return width == 1   ? resize(*from, 4, is_signed, to, 1, min, max)
           : width == 2 ? resize(*from, 4, is_signed, to, 2, min, max)
           : width == 4 ? resize(*from, 4, is_signed, to, 4, min, max)
           : width == 8 ? resize(*from, 4, is_signed, to, 8, min, max)
                        : resize(*from, 4, is_signed, to, 16, min, max);
}

static bool from_big_endian(const hr_field *field, const hr_parquet_values *from, hr_decimal *to)
{
    hr_decimal limit = power_of_ten(field->precision);
    for (size_t i = 0; i < from->count; i++) {
        hr_bytes bytes = hr_parquet_value(from, i);
        /* Bytes beyond sixteen may only repeat the sign. */
        for (; bytes.size > sizeof *to; bytes.size--, bytes.data++)
            if ((uint8_t)bytes.data[0] != (bytes.data[1] & 0x80 ? 0xff : 0))
                return false;
        if (bytes.size == 0)
            return false;
        uint64_t halves[2];
        memcpy(halves, bytes.data, sizeof halves);
        __uint128_t top =
            (__uint128_t)GUINT64_FROM_BE(halves[0]) << 64 | GUINT64_FROM_BE(halves[1]);
        to[i] = (hr_decimal)top >> 8 * (sizeof *to - bytes.size);
        if (to[i] >= limit || to[i] <= -limit)
            return false;
    }
    return true;
}

static void from_duration(hr_duration_unit unit, const hr_parquet_values *from,
                          hr_parquet_store *out)
{
    hr_field_type type = from->width == sizeof(int32_t) ? HR_FIELD_INT32 : HR_FIELD_INT64;
    for (size_t i = 0; i < from->count; i++) {
        char text[HR_DURATION_TEXT_BYTES];
        int64_t value = hr_array_integer(&(hr_array){.values = from->data}, type, i);
        char *end = hr_format_iso_duration(text, value, unit);
        hr_parquet_store_add_bytes(out, (hr_bytes){text, (size_t)(end - text)});
    }
}

static void from_float16(const hr_parquet_values *from, float *to)
{
    for (size_t i = 0; i < from->count; i++) {
        uint16_t half;
        memcpy(&half, from->data + i * sizeof half, sizeof half);
        int exponent = half >> 10 & 31, fraction = half & 1023;
        float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                     : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                    : ldexpf((float)fraction, -24);
        to[i] = half >> 15 ? -size : size;
    }
}

/* Adds `count` strings of one size, for the caller to fill. */
static char *add_strings(hr_parquet_store *out, size_t count, size_t size)
{
    int32_t *ends = hr_parquet_store_add_ends(out, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = (int32_t)(out->data.size + (i + 1) * size);
    return hr_parquet_extend(&out->data, count * size);
}

static void from_uuid(const hr_parquet_values *from, char *to)
{
    for (size_t i = 0; i < from->count * UUID_SIZE; i++) {
        size_t at = i % UUID_SIZE;
        if (at == 4 || at == 6 || at == 8 || at == 10)
            *to++ = '-';
        *to++ = "0123456789abcdef"[(uint8_t)from->data[i] >> 4];
        *to++ = "0123456789abcdef"[from->data[i] & 15];
    }
}

bool hr_parquet_convert(const hr_parquet_node *leaf, const hr_parquet_values *stored,
                        hr_parquet_store *out, hr_error *error)
{
    size_t count = stored->count;
    switch (leaf->conversion) {
    case HR_PARQUET_FROM_SIGNED:
    case HR_PARQUET_FROM_UNSIGNED:
        return from_integers(leaf, stored, out) || out_of_range(error);
    case HR_PARQUET_FROM_BIG_ENDIAN:
        return from_big_endian(leaf->field, stored, hr_parquet_store_add(out, count)) ||
               out_of_range(error);
    case HR_PARQUET_FROM_INT96:
        return hr_parquet_from_int96(leaf, stored, out, error);
    case HR_PARQUET_FROM_HYBRID:
        hr_rebase_hybrid(
            leaf->field,
            memcpy(hr_parquet_store_add(out, count), stored->data, count * stored->width), count);
        return true;
    case HR_PARQUET_FROM_DURATION:
        from_duration(leaf->unit, stored, out);
        return true;
    case HR_PARQUET_FROM_FLOAT16:
        from_float16(stored, hr_parquet_store_add(out, count));
        return true;
    case HR_PARQUET_FROM_FIXED_BYTES:
        memcpy(add_strings(out, count, stored->width), stored->data, count * stored->width);
        return true;
    case HR_PARQUET_FROM_UUID:
        from_uuid(stored, add_strings(out, count, UUID_TEXT_SIZE));
        return true;
    default:
        return count == 0 || hr_fail(error, "it has the null type, and yet a value");
    }
}
