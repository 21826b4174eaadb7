#include "record/avro/defaults.h"

#include "record/avro/decode.h"
#include "record/avro/varint.h"

#include <math.h>

enum {
    DURATION_BYTES = 12
};

json_t *hr_avro_load_json(hr_bytes text, json_error_t *problem)
{
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    json_t *json = json_loadb(text.data, text.size, flags, problem);
    if (!json && json_error_code(problem) == json_error_numeric_overflow)
        return json_loadb(text.data, text.size, flags | JSON_DECODE_INT_AS_REAL, problem);
    return json;
}

static bool put_value(hr_buffer *out, const hr_avro_type *type, json_t *json);

static hr_bytes string_of(json_t *json)
{
    return (hr_bytes){json_string_value(json), json_string_length(json)};
}

static bool put_long(hr_buffer *out, int64_t value)
{
    char *start = hr_buffer_reserve(out, HR_AVRO_MAX_LONG_BYTES);
    out->size += (size_t)(hr_avro_put_long(start, value) - start);
    return true;
}

static bool put_integer(hr_buffer *out, hr_avro_kind kind, json_t *json)
{
    double real = json_number_value(json);
    if (!json_is_integer(json) &&
        !(json_is_real(json) && fabs(real) < 0x1p53 && real == floor(real)))
        return false;
    int64_t value = json_is_integer(json) ? json_integer_value(json) : (int64_t)real;
    return (kind == HR_AVRO_LONG || value == (int32_t)value) && put_long(out, value);
}

/* Java writes what JSON has no number for as a string. */
static bool put_real(hr_buffer *out, hr_avro_kind kind, json_t *json)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity", NULL};
    const char *word = json_string_value(json);
    if (word ? !g_strv_contains(words, word) : !json_is_number(json))
        return false;
    double value = word ? g_ascii_strtod(word, NULL) : json_number_value(json);
    if (kind == HR_AVRO_FLOAT)
        hr_put_raw(out, &(float){(float)value}, sizeof(float));
    else
        hr_put_raw(out, &value, sizeof value);
    return true;
}

/* Each character stands for the byte of its number. `fixed` is the size, or -1 if any will do. */
static bool put_bytes(hr_buffer *out, int64_t fixed, json_t *json)
{
    hr_bytes text = string_of(json);
    size_t size = 0;
    g_autofree char *bytes = text.data ? g_convert(text.data, (gssize)text.size, "ISO-8859-1",
                                                   "UTF-8", NULL, &size, NULL)
                                       : NULL;
    if (!bytes || (fixed >= 0 && size != (size_t)fixed))
        return false;
    if (fixed < 0)
        put_long(out, (int64_t)size);
    hr_put_raw(out, bytes, size);
    return true;
}

static bool put_string(hr_buffer *out, hr_bytes text)
{
    if (!text.data)
        return false;
    put_long(out, (int64_t)text.size);
    hr_put_raw(out, text.data, text.size);
    return true;
}

static bool put_symbol(hr_buffer *out, const hr_avro_type *type, json_t *json)
{
    for (size_t i = 0; json_is_string(json) && i < type->count; i++)
        if (hr_bytes_equal(type->symbols[i], string_of(json)))
            return put_long(out, (int64_t)i);
    return false;
}

static bool put_array(hr_buffer *out, const hr_avro_type *item, json_t *json)
{
    size_t count = json_array_size(json);
    if (count)
        put_long(out, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        if (!put_value(out, item, json_array_get(json, i)))
            return false;
    return json_is_array(json) && put_long(out, 0);
}

static bool put_map(hr_buffer *out, const hr_avro_type *entry, json_t *json)
{
    if (json_object_size(json))
        put_long(out, (int64_t)json_object_size(json));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        if (entry->members[0].type->kind != HR_AVRO_STRING ||
            !put_string(out, hr_bytes_of(json_object_iter_key(at))) ||
            !put_value(out, entry->members[1].type, json_object_iter_value(at)))
            return false;
    return put_long(out, 0);
}

static bool put_default(hr_buffer *out, const hr_avro_member *field)
{
    json_error_t problem;
    json_auto_t *json = field->fallback.data ? hr_avro_load_json(field->fallback, &problem) : NULL;
    return json && put_value(out, field->type, json);
}

static bool put_record(hr_buffer *out, const hr_avro_type *type, json_t *json)
{
    if (type->count && type->members->type->kind == HR_AVRO_UINT32)
        return put_bytes(out, DURATION_BYTES, json);
    if (!json_is_object(json))
        return false;
    for (const hr_avro_member *field = type->members; field < type->members + type->count;
         field++) {
        json_t *value = json_object_get(json, field->name);
        if (!(value ? put_value(out, field->type, value) : put_default(out, field)))
            return false;
    }
    return true;
}

/* The first member that can take it. */
static bool put_choice(hr_buffer *out, const hr_avro_type *type, json_t *json)
{
    for (size_t i = 0, start = out->size; i < type->count; i++, out->size = start)
        if (put_long(out, (int64_t)i) && put_value(out, type->members[i].type, json))
            return true;
    return false;
}

static bool put_value(hr_buffer *out, const hr_avro_type *type, json_t *json)
{
    if (out->size > HR_AVRO_MAX_SCHEMA_BYTES) /* defaults within defaults multiply */
        return false;
    switch (type->kind) {
    case HR_AVRO_NULL:
        return json_is_null(json);
    case HR_AVRO_BOOLEAN:
        hr_put_raw(out, &(char){json_is_true(json)}, 1);
        return json_is_boolean(json);
    case HR_AVRO_FLOAT:
    case HR_AVRO_DOUBLE:
        return put_real(out, type->kind, json);
    case HR_AVRO_BYTES:
    case HR_AVRO_FIXED:
        return put_bytes(out, type->kind == HR_AVRO_FIXED ? (int64_t)type->count : -1, json);
    case HR_AVRO_STRING:
        return put_string(out, string_of(json));
    case HR_AVRO_ENUM:
        return put_symbol(out, type, json);
    case HR_AVRO_ARRAY:
        return type->field.type == HR_FIELD_MAP && json_is_object(json)
                   ? put_map(out, type->members->type, json)
                   : put_array(out, type->members->type, json);
    case HR_AVRO_RECORD:
        return put_record(out, type, json);
    case HR_AVRO_UNION:
        return put_choice(out, type, json);
    default:
        return put_integer(out, type->kind, json);
    }
}

hr_bytes hr_avro_encode_default(const hr_avro_member *field, hr_arena *arena)
{
    g_auto(hr_buffer) out = {0};
    if (!put_default(&out, field))
        return (hr_bytes){0};
    memset(hr_buffer_reserve(&out, HR_AVRO_PADDING), 0, HR_AVRO_PADDING);
    hr_bytes padded = hr_arena_copy(arena, (hr_bytes){out.data, out.size + HR_AVRO_PADDING});
    return (hr_bytes){padded.data, out.size};
}
