/* Reading the types that have a fixed width. */
#include "record/orc/column_reader.h"

#include "record/hybrid_calendar.h"

__extension__ typedef unsigned __int128 decimal_code;

enum {
    STEP = 1024,          /* values at a time, to stay in the cache */
    LONGEST_DECIMAL = 19, /* bytes, as a varint */
};

static bool narrow(const int64_t *wide, size_t count, size_t width, void *out, hr_error *error)
{
    int64_t lost = 0;
    if (width == sizeof(int16_t))
        for (size_t i = 0; i < count; i++)
            lost |= wide[i] ^ (((int16_t *)out)[i] = (int16_t)wide[i]);
    else if (width == sizeof(int32_t))
        for (size_t i = 0; i < count; i++)
            lost |= wide[i] ^ (((int32_t *)out)[i] = (int32_t)wide[i]);
    else
        memcpy(out, wide, count * width);
    return !lost || hr_fail(error, "a value is too large for the column's type");
}

static bool read_integers(hr_orc_column_reader *column, size_t count, void *out, hr_error *error)
{
    const hr_field *field = column->type.field;
    const int64_t *wide = hr_orc_take_integers(&column->streams[HR_ORC_DATA], count, error);
    if (!wide)
        return false;
    if (column->type.kind == HR_ORC_TIMESTAMP || column->type.kind == HR_ORC_INSTANT) {
        const int64_t *nanos =
            hr_orc_take_integers(&column->streams[HR_ORC_SECONDARY], count, error);
        return nanos &&
               hr_orc_join_timestamps(wide, nanos, count, column->clock, field->scale, out, error);
    }
    if (!narrow(wide, count, hr_field_width(field->type), out, error))
        return false;
    if (field->type == HR_FIELD_DATE && column->clock.hybrid)
        hr_rebase_hybrid(field, out, count);
    return true;
}

static hr_decimal get_decimal(hr_reader *in)
{
    const uint8_t *bytes = (const uint8_t *)in->rest.data;
    size_t size = 0, limit = MIN(in->rest.size, LONGEST_DECIMAL);
    while (size < limit && bytes[size] >= 0x80)
        size++;
    if (size == limit || (size == LONGEST_DECIMAL - 1 && bytes[size] > 3)) {
        in->failed = true;
        return 0;
    }
    hr_get_raw(in, ++size);
    decimal_code code = 0;
    while (size--)
        code = code << 7 | (bytes[size] & 0x7f);
    return (hr_decimal)(code >> 1 ^ -(code & 1));
}

/* Each loop ends within 39 turns, whatever the scale. */
static bool rescale(hr_decimal *value, int64_t from, int64_t to)
{
    for (; *value && from < to; from++)
        if (__builtin_mul_overflow(*value, 10, value))
            return false;
    for (; *value && from > to; from--, *value /= 10)
        if (*value % 10)
            return false;
    return true;
}

/* Each value has a scale of its own, as Hive drops the zeros at its end. */
static bool read_decimals(hr_orc_column_reader *column, size_t count, hr_decimal *out,
                          hr_error *error)
{
    const hr_field *field = column->type.field;
    hr_orc_decoder *data = &column->streams[HR_ORC_DATA];
    const int64_t *scales = hr_orc_take_integers(&column->streams[HR_ORC_SECONDARY], count, error);
    if (!scales)
        return false;
    hr_bytes next = hr_orc_peek_bytes(data, count * LONGEST_DECIMAL, error);
    if (!next.data)
        return false;
    hr_decimal limit = 1;
    for (unsigned i = 0; i < field->precision; i++)
        limit *= 10;
    hr_reader in = {next};
    for (size_t i = 0; i < count; i++) {
        out[i] = get_decimal(&in);
        if (in.failed)
            return hr_fail(error, "a decimal is damaged or cut short");
        if ((scales[i] != field->scale && !rescale(&out[i], scales[i], field->scale)) ||
            out[i] >= limit || out[i] <= -limit)
            return hr_fail(error, "a value has more digits than decimal(%d,%d) holds",
                           field->precision, field->scale);
    }
    data->window_used += next.size - in.rest.size;
    return true;
}

static bool read_bytes(hr_orc_column_reader *column, size_t count, void *out, hr_error *error)
{
    const uint8_t *bytes = hr_orc_take_byte_runs(&column->streams[HR_ORC_DATA], count, error);
    if (bytes)
        memcpy(out, bytes, count);
    return bytes;
}

bool hr_orc_read_values(hr_orc_column_reader *column, size_t count, void *values, hr_error *error)
{
    hr_field_type type = column->type.field->type;
    size_t width = hr_field_width(type);
    if (type == HR_FIELD_FLOAT || type == HR_FIELD_DOUBLE)
        return hr_orc_take_bytes(&column->streams[HR_ORC_DATA], values, count * width, error);
    for (size_t at = 0; at < count; at += STEP) {
        size_t step = MIN(STEP, count - at);
        void *out = (char *)values + at * width;
        if (!(type == HR_FIELD_DECIMAL ? read_decimals(column, step, out, error)
              : type == HR_FIELD_INT8  ? read_bytes(column, step, out, error)
                                       : read_integers(column, step, out, error)))
            return false;
    }
    return true;
}
