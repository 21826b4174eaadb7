#include "clients/sql/postgres_values.h"

#include "clients/sql/cells.h"
#include "record/text/scalar.h"

static const struct {
    unsigned oid, array_oid;
    hr_field_type type;
    bool utc;
} types[] = {
    {16, 1000, HR_FIELD_BOOLEAN},     {17, 1001, HR_FIELD_BINARY},
    {21, 1005, HR_FIELD_INT16},       {23, 1007, HR_FIELD_INT32},
    {20, 1016, HR_FIELD_INT64},       {700, 1021, HR_FIELD_FLOAT},
    {701, 1022, HR_FIELD_DOUBLE},     {1700, 1231, HR_FIELD_DECIMAL},
    {1082, 1182, HR_FIELD_DATE},      {1083, 1183, HR_FIELD_TIME},
    {1114, 1115, HR_FIELD_TIMESTAMP}, {1184, 1185, HR_FIELD_TIMESTAMP, true},
    {25, 1009, HR_FIELD_STRING},      {1043, 1015, HR_FIELD_STRING},
    {1042, 1014, HR_FIELD_STRING},    {2950, 2951, HR_FIELD_STRING},
    {114, 199, HR_FIELD_STRING},      {3802, 3807, HR_FIELD_STRING},
};

hr_field hr_postgres_field(unsigned oid, int modifier, hr_arena *arena)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        hr_field_type type = types[i].type;
        if (oid == types[i].array_oid) {
            hr_field *element = HR_ARENA_ARRAY(arena, hr_field, 1);
            *element = hr_postgres_field(types[i].oid, modifier, arena);
            element->name = "element";
            return (hr_field){"", HR_FIELD_LIST, true, .children = element, .child_count = 1};
        }
        if (oid != types[i].oid)
            continue;
        if (type == HR_FIELD_DECIMAL)
            return hr_db_decimal_field((modifier - 4) / 65536, (modifier - 4) % 65536);
        bool timed = type == HR_FIELD_TIME || type == HR_FIELD_TIMESTAMP;
        return (hr_field){"", type, true, types[i].utc, .scale = timed ? 6 : 0};
    }
    return (hr_field){"", HR_FIELD_STRING, true};
}

unsigned hr_postgres_oid(hr_field_type type)
{
    /* Whether a timestamp is an instant is the column's to say. */
    if (type == HR_FIELD_STRING || type == HR_FIELD_TIMESTAMP)
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i].type == type)
            return types[i].oid;
    return 0;
}

/* ---- Reading ---- */

static bool parse_hex(hr_builder *builder, hr_bytes text)
{
    size_t start = text.size >= 2 && *text.data == '\\' ? 2 : 0; /* Redshift has no \x */
    char *out = hr_buffer_reserve(&builder->values, text.size / 2);
    for (size_t at = start; at + 1 < text.size; at += 2) {
        int high = g_ascii_xdigit_value(text.data[at]);
        int low = g_ascii_xdigit_value(text.data[at + 1]);
        if (high < 0 || low < 0)
            return false;
        *out++ = (char)(high << 4 | low);
    }
    builder->values.size += (text.size - start) / 2;
    hr_builder_end_bytes(builder);
    return true;
}

/* An array with more dimensions than one, or that does not start at 1, is no list. */
static bool parse_array(hr_builder *builder, hr_bytes text)
{
    if (text.size < 2 || *text.data != '{')
        return false;
    g_auto(hr_buffer) element = {0};
    const char *end = text.data + text.size - 1;
    for (const char *at = text.data + 1; at < end; at++) {
        if (*at == '{')
            return false;
        bool quoted = *at == '"';
        element.size = 0;
        for (at += quoted; at < end && *at != (quoted ? '"' : ','); at++) {
            at += *at == '\\';
            hr_put_raw(&element, at, 1);
        }
        at += quoted;
        if (!quoted && hr_bytes_equal(hr_buffer_bytes(&element), hr_bytes_of("NULL")))
            hr_builder_add_null(builder->children);
        else if (!hr_postgres_parse(builder->children, hr_buffer_bytes(&element)))
            return false;
    }
    hr_builder_end_list(builder);
    return true;
}

bool hr_postgres_parse(hr_builder *builder, hr_bytes text)
{
    if (builder->field->type == HR_FIELD_LIST)
        return parse_array(builder, text);
    if (builder->field->type == HR_FIELD_BINARY)
        return parse_hex(builder, text);
    return hr_db_parse_plain(builder, text);
}

/* ---- Writing ---- */

static void spell_hex(hr_buffer *out, hr_bytes bytes)
{
    char *at = stpcpy(hr_buffer_reserve(out, 2 * bytes.size + 3), "\\x");
    for (size_t i = 0; i < bytes.size; i++) {
        *at++ = "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4];
        *at++ = "0123456789abcdef"[bytes.data[i] & 15];
    }
    out->size = (size_t)(at - out->data);
}

static void spell_array(hr_buffer *out, const hr_field *field, const hr_array *array, size_t row)
{
    g_auto(hr_buffer) element = {0};
    size_t first = (size_t)array->offsets[row], end = (size_t)array->offsets[row + 1];
    hr_put_raw(out, "{", 1);
    for (size_t i = first; i < end; i++) {
        hr_put_raw(out, ",", i > first);
        if (hr_array_is_null(array->children, i)) {
            hr_put_raw(out, "NULL", 4);
            continue;
        }
        element.size = 0;
        hr_postgres_spell(&element, field->children, array->children, i);
        hr_put_raw(out, "\"", 1);
        for (size_t at = 0; at < element.size; at++) {
            hr_put_raw(out, "\\", element.data[at] == '"' || element.data[at] == '\\');
            hr_put_raw(out, &element.data[at], 1);
        }
        hr_put_raw(out, "\"", 1);
    }
    hr_put_raw(out, "}", 1);
}

void hr_postgres_spell(hr_buffer *out, const hr_field *field, const hr_array *array, size_t row)
{
    if (field->type == HR_FIELD_LIST)
        spell_array(out, field, array, row);
    else if (field->type == HR_FIELD_BINARY)
        spell_hex(out, hr_array_bytes(array, row));
    else
        hr_scalar_append(out, field, array, row);
}
