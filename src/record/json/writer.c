#include "record/json/writer.h"

#include "record/json/encode.h"

enum {
    FLUSH_BYTES = 256 << 10 /* small enough to stay in the cache */
};

typedef struct json_writer {
    const hr_record_output *output;
    hr_json_encoder *encoder;
    hr_buffer text;
    bool as_array, has_records;
} json_writer;

/* Other programs would keep only one of two members with the same name. */
static bool check_names(const hr_field *field, hr_error *error)
{
    if (field->child_count == 0)
        return true;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < field->child_count; i++) {
        const char *name = field->children[i].name;
        if (name && !g_hash_table_add(names, (void *)name))
            return hr_fail(error,
                           "two fields are named \"%s\", and a JSON object can hold only "
                           "one; rename the other",
                           name);
        if (!check_names(&field->children[i], error))
            return false;
    }
    return true;
}

static json_writer *open_writer(const hr_field *schema, const hr_record_output *output,
                                bool as_array, hr_error *error)
{
    if (!check_names(schema, error))
        return NULL;
    json_writer *writer = g_new(json_writer, 1);
    *writer = (json_writer){output, hr_json_encoder_new(schema), .as_array = as_array};
    return writer;
}

void *hr_json_open_array_writer(const hr_field *schema, const hr_record_output *output,
                                const hr_write_options *options G_GNUC_UNUSED, hr_error *error)
{
    return open_writer(schema, output, true, error);
}

void *hr_json_open_lines_writer(const hr_field *schema, const hr_record_output *output,
                                const hr_write_options *options G_GNUC_UNUSED, hr_error *error)
{
    return open_writer(schema, output, false, error);
}

static bool flush(json_writer *writer, hr_error *error)
{
    hr_bytes text = hr_buffer_bytes(&writer->text);
    writer->text.size = 0;
    return text.size == 0 || writer->output->write(writer->output->owner, text, error);
}

bool hr_json_write(void *state, const hr_array *records, hr_error *error)
{
    json_writer *writer = state;
    for (size_t row = 0; row < records->length; row++) {
        if (writer->as_array)
            hr_put_raw(&writer->text, writer->has_records ? ",\n" : "[\n", 2);
        writer->has_records = true;
        hr_json_encode(writer->encoder, &writer->text, records, row);
        if (!writer->as_array)
            hr_put_raw(&writer->text, "\n", 1);
        if (writer->text.size >= FLUSH_BYTES && !flush(writer, error))
            return false;
    }
    return flush(writer, error);
}

bool hr_json_finish(void *state, hr_error *error)
{
    json_writer *writer = state;
    if (writer->as_array)
        hr_put_raw(&writer->text, writer->has_records ? "\n]\n" : "[]\n", 3);
    return flush(writer, error);
}

void hr_json_close_writer(void *state)
{
    json_writer *writer = state;
    hr_json_encoder_free(writer->encoder);
    hr_buffer_clear(&writer->text);
    g_free(writer);
}
