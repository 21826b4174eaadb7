#include "support/records.h"

#include "base/text.h"
#include "record/schema.h"
#include "support/test.h"

#include <inttypes.h>

/* ---- Records as text ---- */

static void check_array(const hr_field *field, const hr_array *array)
{
    size_t nulls = 0, inner = array->length;
    for (size_t row = 0; row < array->length; row++)
        nulls += hr_array_is_null(array, row);
    g_assert(nulls == array->null_count);
    if (hr_field_has_offsets(field->type)) {
        g_assert(array->offsets[0] == 0);
        for (size_t row = 0; row < array->length; row++)
            g_assert(array->offsets[row] <= array->offsets[row + 1]);
        inner = (size_t)array->offsets[array->length];
    }
    for (size_t i = 0; i < field->child_count; i++) {
        g_assert(array->children[i].length == inner);
        check_array(&field->children[i], &array->children[i]);
    }
}

static void append_wide(GString *text, hr_decimal value)
{
    const int64_t split = INT64_C(1000000000000000000);
    g_string_append_printf(text, "%" PRId64 "_%" PRId64 "_%" PRId64,
                           (int64_t)(value / split / split), (int64_t)(value / split % split),
                           (int64_t)(value % split));
}

static void append_value(GString *text, const hr_field *field, const hr_array *array, size_t row)
{
    hr_field_type type = field->type;
    if (hr_array_is_null(array, row)) {
        g_string_append(text, "null");
    } else if (type == HR_FIELD_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++) {
            g_string_append_printf(text, " %s=", field->children[i].name);
            append_value(text, &field->children[i], &array->children[i], row);
        }
    } else if (type >= HR_FIELD_LIST) {
        g_string_append_c(text, '[');
        for (int32_t i = array->offsets[row]; i < array->offsets[row + 1]; i++) {
            for (size_t j = 0; type == HR_FIELD_MAP && j < 2; j++)
                append_value(text, &field->children->children[j], &array->children->children[j],
                             (size_t)i);
            if (type == HR_FIELD_LIST)
                append_value(text, field->children, array->children, (size_t)i);
            g_string_append_c(text, ',');
        }
        g_string_append_c(text, ']');
    } else if (type >= HR_FIELD_STRING) {
        g_string_append_c(text, '\'');
        hr_append_printable(text, hr_array_bytes(array, row));
        g_string_append_c(text, '\'');
    } else if (type == HR_FIELD_BOOLEAN) {
        g_string_append(text, hr_bit(array->values, row) ? "true" : "false");
    } else if (type == HR_FIELD_FLOAT || type == HR_FIELD_DOUBLE) {
        g_string_append_printf(text, "%a",
                               type == HR_FIELD_FLOAT ? ((const float *)array->values)[row]
                                                      : ((const double *)array->values)[row]);
    } else if (type == HR_FIELD_DECIMAL) {
        append_wide(text, ((const hr_decimal *)array->values)[row]);
        g_string_append_printf(text, "e-%d", field->scale);
    } else if (type == HR_FIELD_TIME || type == HR_FIELD_TIMESTAMP) {
        append_wide(text,
                    (hr_decimal)hr_array_integer(array, type, row) * (field->scale == 3   ? 1000000
                                                                      : field->scale == 6 ? 1000
                                                                                          : 1));
        g_string_append(text, field->utc ? "nsZ" : "ns");
    } else {
        g_string_append_printf(text, "%" PRId64, hr_array_integer(array, type, row));
    }
}

void append_records_text(GString *text, const hr_field *schema, const hr_array *records)
{
    check_array(schema, records);
    for (size_t row = 0; text && row < records->length; row++) {
        append_value(text, schema, records, row);
        g_string_append_c(text, '\n');
    }
}

/* ---- Files in memory ---- */

static bool read_memory(void *owner, void *into, size_t size, uint64_t at,
                        G_GNUC_UNUSED hr_error *error)
{
    const hr_bytes *bytes = owner;
    g_assert(at <= bytes->size && size <= bytes->size - at);
    if (size)
        memcpy(into, bytes->data + at, size);
    return true;
}

hr_record_input memory_input(const hr_bytes *bytes)
{
    return (hr_record_input){bytes->size, read_memory, (void *)bytes};
}

static bool write_memory(void *owner, hr_bytes bytes, G_GNUC_UNUSED hr_error *error)
{
    if (bytes.size)
        hr_put_raw(owner, bytes.data, bytes.size);
    return true;
}

hr_record_output memory_output(hr_buffer *buffer)
{
    return (hr_record_output){write_memory, buffer};
}

static bool read_rows(const hr_record_format *format, hr_bytes file, const hr_read_options *options,
                      GString *text, size_t most_batches, hr_error *error)
{
    hr_record_input input = memory_input(&file);
    size_t start = text ? text->len : 0;
    void *reader = format->open_reader(&input, options, error);
    hr_read_result result = reader ? HR_READ_RECORDS : HR_READ_FAILED;
    while (result != HR_READ_FAILED && result != HR_READ_END && most_batches--) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array records = {0};
        result = format->read(reader, arena, &records, error);
        if (result == HR_READ_RECORDS)
            append_records_text(text, format->schema(reader), &records);
        else if (result == HR_READ_WIDENED && text)
            g_string_truncate(text, start);
    }
    if (reader)
        format->close_reader(reader);
    return result != HR_READ_FAILED;
}

bool read_records_text(const hr_record_format *format, hr_bytes file,
                       const hr_read_options *options, GString *text, hr_error *error)
{
    return read_rows(format, file, options, text, SIZE_MAX, error);
}

void read_untrusted(const hr_record_format *format, const uint8_t *data, size_t size)
{
    /* A few bytes can rightly stand for billions of equal rows. */
    hr_error error = {0};
    bool read = read_rows(format, (hr_bytes){(const char *)data, size}, &(hr_read_options){0}, NULL,
                          20, &error);
    g_assert(read || error.message[0]);
}

const hr_field *write_random_file(const hr_record_format *format, uint32_t seed,
                                  const record_limits *limits, hr_buffer *file, GString *text,
                                  hr_arena *arena)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const hr_field *schema = random_schema(random, limits, arena);
    hr_record_output output = memory_output(file);
    hr_write_options options = {limits->compression, .formulas = "keep"};
    hr_error error;
    void *writer = format->open_writer(schema, &output, &options, &error);
    bool written = writer;
    for (int left = g_rand_int_range(random, 0, 4); left > 0 && written; left--) {
        g_autoptr(hr_arena) batch = hr_arena_new(NULL);
        size_t rows = (size_t)g_rand_int_range(random, 1, seed % 16 ? 40 : 3000);
        hr_array records = random_records(random, limits, schema, rows, batch);
        append_records_text(text, schema, &records);
        written = format->write(writer, &records, &error);
    }
    if (!written || !format->finish(writer, &error))
        fail_msg("seed %u: %s: %s", seed, hr_field_describe(schema), error.message);
    format->close_writer(writer);
    return schema;
}

/* ---- Properties ---- */

void assert_round_trips(const hr_record_format *format, const record_limits *limits, uint32_t seeds)
{
    for (uint32_t seed = 1; seed <= seeds; seed++) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        g_autoptr(GString) written = g_string_new(NULL);
        g_autoptr(GString) read = g_string_new(NULL);
        g_auto(hr_buffer) file = {0};
        const hr_field *schema = write_random_file(format, seed, limits, &file, written, arena);
        hr_read_options options = {limits->give_schema ? schema : NULL};
        hr_error error;
        if (!read_records_text(format, hr_buffer_bytes(&file), &options, read, &error))
            fail_msg("seed %u: %s: %s", seed, hr_field_describe(schema), error.message);
        size_t at = 0;
        while (written->str[at] && written->str[at] == read->str[at])
            at++;
        if (written->str[at] != read->str[at])
            fail_msg("seed %u: %s\nwrote ...%.120s\nread  ...%.120s", seed,
                     hr_field_describe(schema), written->str + at - MIN(at, 40),
                     read->str + at - MIN(at, 40));
    }
}

void assert_survives_damage(const hr_record_format *format, const record_limits *limits,
                            uint32_t seeds)
{
    for (uint32_t seed = 1; seed <= seeds; seed++) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(hr_buffer) file = {0};
        write_random_file(format, seed, limits, &file, NULL, arena);
        for (int trial = 0; trial < 30 && file.size; trial++) {
            size_t at = (size_t)g_rand_int_range(random, 0, (int)file.size);
            g_autofree uint8_t *damaged = g_memdup2(file.data, file.size);
            damaged[at] ^= (uint8_t)g_rand_int_range(random, 1, 256);
            read_untrusted(format, damaged, trial % 5 ? file.size : at);
        }
    }
}
