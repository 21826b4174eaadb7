#include "record/orc/column_writer.h"

#include "record/orc/time.h"

__extension__ typedef unsigned __int128 decimal_code;

enum {
    TRIAL_STRINGS = 4096,
    TRIAL_BYTES = 1 << 20,
    LONGEST_DECIMAL = 19, /* bytes, as a varint */
};

/* The rows from `start` to `end`, of which `count` are not null. */
typedef struct slice {
    const hr_array *array;
    size_t start, end, count;
} slice;

void hr_orc_column_writer_init(hr_orc_column_writer *column, const hr_field *field,
                               const hr_orc_packer *packer)
{
    *column = (hr_orc_column_writer){.field = field};
    for (size_t kind = 0; kind < HR_ORC_STREAM_KINDS; kind++)
        column->streams[kind].packer = packer;
    column->streams[HR_ORC_DATA].is_signed = field->type != HR_FIELD_STRING;
    column->streams[HR_ORC_SECONDARY].is_signed = field->type == HR_FIELD_DECIMAL;
}

void hr_orc_column_writer_clear(hr_orc_column_writer *column)
{
    for (size_t kind = 0; kind < HR_ORC_STREAM_KINDS; kind++)
        hr_orc_encoder_clear(&column->streams[kind]);
    hr_orc_statistics_clear(&column->stripe);
    hr_orc_statistics_clear(&column->file);
    hr_orc_dictionary_clear(&column->dictionary);
    hr_buffer_clear(&column->trial);
}

size_t hr_orc_column_writer_size(const hr_orc_column_writer *column)
{
    size_t size = hr_orc_dictionary_size(&column->dictionary) + column->trial.size;
    for (size_t kind = 0; kind < HR_ORC_STREAM_KINDS; kind++)
        size += hr_orc_encoder_size(&column->streams[kind]);
    return size;
}

/* ---- Values of a fixed width ---- */

static inline void gather(char *out, slice rows, size_t width)
{
    const char *values = rows.array->values;
    const uint8_t *validity = rows.array->validity;
    for (size_t row = rows.start; row < rows.end; row++) {
        memcpy(out, values + row * width, width);
        out += width * hr_bit(validity, row);
    }
}

static const void *without_nulls(slice rows, size_t width, hr_buffer *scratch)
{
    if (rows.count == rows.end - rows.start)
        return (const char *)rows.array->values + rows.start * width;
    char *out = hr_buffer_reserve(scratch, (rows.count + 1) * width);
    if (width == 1)
        gather(out, rows, 1);
    else if (width == 2)
        gather(out, rows, 2);
    else if (width == 4)
        gather(out, rows, 4);
    else if (width == 8)
        gather(out, rows, 8);
    else
        gather(out, rows, sizeof(hr_decimal));
    return out;
}

static inline void widen(int64_t *out, const void *values, size_t count, hr_field_type type)
{
    for (size_t i = 0; i < count; i++)
        out[i] = hr_array_integer(&(hr_array){.values = values}, type, i);
}

static void write_integers(hr_orc_column_writer *column, const void *values, size_t count)
{
    const hr_field *field = column->field;
    hr_orc_encoder *data = &column->streams[HR_ORC_DATA];
    int64_t *wide = hr_orc_integer_room(data, count);
    size_t width = hr_field_width(field->type);
    if (width == 1)
        widen(wide, values, count, HR_FIELD_INT8);
    else if (width == 2)
        widen(wide, values, count, HR_FIELD_INT16);
    else if (width == 4)
        widen(wide, values, count, HR_FIELD_INT32);
    else
        memcpy(wide, values, count * width);
    hr_orc_note_integers(&column->stripe, wide, count);

    if (field->type == HR_FIELD_TIMESTAMP) {
        hr_orc_encoder *nanos = &column->streams[HR_ORC_SECONDARY];
        hr_orc_split_timestamps(wide, count, field->scale, wide, hr_orc_integer_room(nanos, count));
        hr_orc_add_integers(nanos, count);
    }
    if (field->type == HR_FIELD_INT8)
        hr_orc_encode_byte_runs(data, values, count);
    else
        hr_orc_add_integers(data, count);
}

static void write_decimals(hr_orc_column_writer *column, const hr_decimal *values, size_t count)
{
    hr_orc_note_decimals(&column->stripe, values, count);
    hr_orc_encoder *scales = &column->streams[HR_ORC_SECONDARY];
    int64_t *scale = hr_orc_integer_room(scales, count);
    char digits[4096];
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        scale[i] = column->field->scale;
        decimal_code code = (decimal_code)values[i] << 1 ^ (decimal_code)(values[i] >> 127);
        for (; code >= 0x80; code >>= 7)
            digits[size++] = (char)(code | 0x80);
        digits[size++] = (char)code;
        if (size > sizeof digits - LONGEST_DECIMAL || i == count - 1) {
            hr_orc_encode_bytes(&column->streams[HR_ORC_DATA], (hr_bytes){digits, size});
            size = 0;
        }
    }
    hr_orc_add_integers(scales, count);
}

static void write_fixed(hr_orc_column_writer *column, slice rows, hr_buffer *scratch)
{
    hr_field_type type = column->field->type;
    size_t width = hr_field_width(type);
    const void *values = without_nulls(rows, width, scratch);
    if (type == HR_FIELD_DECIMAL) {
        write_decimals(column, values, rows.count);
    } else if (type == HR_FIELD_FLOAT || type == HR_FIELD_DOUBLE) {
        hr_orc_note_reals(&column->stripe, type, values, rows.count);
        hr_orc_encode_bytes(&column->streams[HR_ORC_DATA], (hr_bytes){values, rows.count * width});
    } else {
        write_integers(column, values, rows.count);
    }
}

/* ---- Values that have a length ---- */

static void write_lengths(hr_orc_column_writer *column, slice rows)
{
    hr_orc_encoder *encoder = &column->streams[HR_ORC_LENGTH];
    int64_t *length = hr_orc_integer_room(encoder, rows.count + 1);
    const int32_t *offsets = rows.array->offsets;
    for (size_t row = rows.start; row < rows.end; row++) {
        *length = offsets[row + 1] - offsets[row];
        length += !hr_array_is_null(rows.array, row);
    }
    hr_orc_add_integers(encoder, rows.count);
}

static hr_bytes bytes_of(slice rows)
{
    const int32_t *offsets = rows.array->offsets;
    return (hr_bytes){(const char *)rows.array->values + offsets[rows.start],
                      (size_t)(offsets[rows.end] - offsets[rows.start])};
}

static void write_in_full(hr_orc_column_writer *column, slice rows, hr_orc_stream_kind kind)
{
    write_lengths(column, rows);
    hr_orc_encode_bytes(&column->streams[kind], bytes_of(rows));
    if (column->field->type == HR_FIELD_STRING)
        hr_orc_note_texts(&column->stripe, rows.array, rows.start, rows.end);
}

/* Weighing by size means that spelling the strings out takes little more than the dictionary. */
static void end_trial(hr_orc_column_writer *column)
{
    const int64_t *numbers = (const int64_t *)column->trial.data;
    size_t count = column->trial.size / sizeof *numbers;
    size_t distinct = column->dictionary.text.size + column->dictionary.count;
    bool pays = distinct * 5 < ((size_t)column->stripe.sum + count) * 4;
    column->mode = pays ? HR_ORC_BY_NUMBER : HR_ORC_IN_FULL;
    if (pays) {
        hr_orc_encoder *data = &column->streams[HR_ORC_DATA];
        memcpy(hr_orc_integer_room(data, count), numbers, column->trial.size);
        hr_orc_add_integers(data, count);
    } else {
        hr_array strings = hr_orc_dictionary_strings(&column->dictionary);
        /* Most strings were new, and so lie side by side. */
        for (size_t i = 0, run; i < count; i += run) {
            size_t first = (size_t)numbers[i];
            for (run = 1; i + run < count && (size_t)numbers[i + run] == first + run;)
                run++;
            write_in_full(column, (slice){&strings, first, first + run, run}, HR_ORC_DATA);
        }
        hr_orc_dictionary_clear(&column->dictionary);
    }
    hr_buffer_clear(&column->trial);
}

static void write_strings(hr_orc_column_writer *column, slice rows)
{
    column->stripe.sum += bytes_of(rows).size;
    if (column->field->type == HR_FIELD_BINARY || column->mode == HR_ORC_IN_FULL) {
        write_in_full(column, rows, HR_ORC_DATA);
    } else if (column->mode == HR_ORC_BY_NUMBER) {
        hr_orc_encoder *data = &column->streams[HR_ORC_DATA];
        hr_orc_look_up(&column->dictionary, rows.array, rows.start, rows.end,
                       hr_orc_integer_room(data, rows.count));
        hr_orc_add_integers(data, rows.count);
    } else {
        size_t size = rows.count * sizeof(int64_t);
        hr_orc_look_up(&column->dictionary, rows.array, rows.start, rows.end,
                       (int64_t *)hr_buffer_reserve(&column->trial, size));
        column->trial.size += size;
        if (column->stripe.count >= TRIAL_STRINGS || column->dictionary.text.size >= TRIAL_BYTES)
            end_trial(column);
    }
}

/* ---- Any column ---- */

/* Returns how many rows have a value. Nothing is stored until the stripe's first null. */
static size_t write_presence(hr_orc_column_writer *column, const hr_array *array,
                             const uint8_t *parent, size_t start, size_t end)
{
    hr_orc_encoder *present = &column->streams[HR_ORC_PRESENT];
    if (!present->bit_count) {
        if (!array->validity)
            return end - start;
        hr_orc_encode_bits(present, NULL, NULL, 0, column->stripe.count);
    }
    return hr_orc_encode_bits(present, array->validity, parent, start, end);
}

static void write_children(hr_orc_column_writer *column, const hr_field *field,
                           const hr_array *array, size_t start, size_t end, hr_buffer *scratch)
{
    hr_orc_column_writer *child = column + 1;
    for (size_t i = 0; i < field->child_count; i++, child += child->span)
        hr_orc_write_column(child, &array->children[i], array->validity, start, end, scratch);
}

void hr_orc_write_column(hr_orc_column_writer *column, const hr_array *array, const uint8_t *parent,
                         size_t start, size_t end, hr_buffer *scratch)
{
    slice rows = {array, start, end, write_presence(column, array, parent, start, end)};
    column->stripe.count += rows.count;
    if (rows.count == 0)
        return;
    const hr_field *field = column->field;
    switch (field->type) {
    case HR_FIELD_BOOLEAN:
        column->stripe.sum += hr_orc_encode_bits(&column->streams[HR_ORC_DATA], array->values,
                                                 array->validity, start, end);
        break;
    case HR_FIELD_STRING:
    case HR_FIELD_BINARY:
        write_strings(column, rows);
        break;
    case HR_FIELD_LIST:
        write_lengths(column, rows);
        hr_orc_write_column(column + 1, array->children, NULL, (size_t)array->offsets[start],
                            (size_t)array->offsets[end], scratch);
        break;
    case HR_FIELD_MAP:
        write_lengths(column, rows);
        write_children(column, field->children, array->children, (size_t)array->offsets[start],
                       (size_t)array->offsets[end], scratch);
        break;
    case HR_FIELD_STRUCT:
        write_children(column, field, array, start, end, scratch);
        break;
    default:
        write_fixed(column, rows, scratch);
    }
}

static hr_orc_column_layout end_strings(hr_orc_column_writer *column)
{
    hr_orc_column_layout layout = {HR_ORC_DIRECT_V2, 0, 1 << HR_ORC_DATA | 1 << HR_ORC_LENGTH};
    if (column->field->type == HR_FIELD_STRING && column->mode == HR_ORC_ON_TRIAL)
        end_trial(column);
    if (column->mode == HR_ORC_BY_NUMBER) {
        hr_array strings = hr_orc_dictionary_strings(&column->dictionary);
        write_in_full(column, (slice){&strings, 0, strings.length, strings.length},
                      HR_ORC_DICTIONARY_DATA);
        layout.encoding = HR_ORC_DICTIONARY_V2;
        layout.dictionary_size = strings.length;
        layout.streams |= 1 << HR_ORC_DICTIONARY_DATA;
    }
    hr_orc_dictionary_clear(&column->dictionary);
    column->mode = HR_ORC_ON_TRIAL;
    return layout;
}

static hr_orc_column_layout end_values(hr_orc_column_writer *column)
{
    switch (column->field->type) {
    case HR_FIELD_STRING:
    case HR_FIELD_BINARY:
        return end_strings(column);
    case HR_FIELD_STRUCT:
        return (hr_orc_column_layout){HR_ORC_DIRECT};
    case HR_FIELD_LIST:
    case HR_FIELD_MAP:
        return (hr_orc_column_layout){HR_ORC_DIRECT_V2, 0, 1 << HR_ORC_LENGTH};
    case HR_FIELD_BOOLEAN:
    case HR_FIELD_INT8:
    case HR_FIELD_FLOAT:
    case HR_FIELD_DOUBLE:
        return (hr_orc_column_layout){HR_ORC_DIRECT, 0, 1 << HR_ORC_DATA};
    case HR_FIELD_DECIMAL:
    case HR_FIELD_TIMESTAMP:
        return (hr_orc_column_layout){HR_ORC_DIRECT_V2, 0,
                                      1 << HR_ORC_DATA | 1 << HR_ORC_SECONDARY};
    default:
        return (hr_orc_column_layout){HR_ORC_DIRECT_V2, 0, 1 << HR_ORC_DATA};
    }
}

hr_orc_column_layout hr_orc_end_column(hr_orc_column_writer *column)
{
    hr_orc_column_layout layout = end_values(column);
    column->stripe.has_null = column->streams[HR_ORC_PRESENT].bit_count > column->stripe.count;
    layout.streams |= (unsigned)column->stripe.has_null << HR_ORC_PRESENT;
    return layout;
}
