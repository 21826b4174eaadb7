#include "record/orc/types.h"

#include "record/orc/proto.h"
#include "record/orc/time.h"

enum {
    /* Hive 0.11's decimals had no declared scale. Hive has since read them with this one. */
    UNDECLARED_SCALE = 18
};

/* The first kind listed for a type is the one written. */
static const struct {
    hr_orc_kind kind;
    hr_field_type type;
} equivalents[] = {
    {HR_ORC_BOOLEAN, HR_FIELD_BOOLEAN},   {HR_ORC_BYTE, HR_FIELD_INT8},
    {HR_ORC_SHORT, HR_FIELD_INT16},       {HR_ORC_INT, HR_FIELD_INT32},
    {HR_ORC_LONG, HR_FIELD_INT64},        {HR_ORC_FLOAT, HR_FIELD_FLOAT},
    {HR_ORC_DOUBLE, HR_FIELD_DOUBLE},     {HR_ORC_DECIMAL, HR_FIELD_DECIMAL},
    {HR_ORC_DATE, HR_FIELD_DATE},         {HR_ORC_TIMESTAMP, HR_FIELD_TIMESTAMP},
    {HR_ORC_INSTANT, HR_FIELD_TIMESTAMP}, {HR_ORC_STRING, HR_FIELD_STRING},
    {HR_ORC_VARCHAR, HR_FIELD_STRING},    {HR_ORC_CHAR, HR_FIELD_STRING},
    {HR_ORC_BINARY, HR_FIELD_BINARY},     {HR_ORC_LIST, HR_FIELD_LIST},
    {HR_ORC_MAP, HR_FIELD_MAP},           {HR_ORC_STRUCT, HR_FIELD_STRUCT},
};

/* ---- Writing ---- */

static bool list_types(GArray *types, const hr_field *field, hr_error *error)
{
    size_t at = 0, number = types->len;
    while (at < G_N_ELEMENTS(equivalents) && equivalents[at].type != field->type)
        at++;
    if (at == G_N_ELEMENTS(equivalents))
        return hr_fail(error,
                       "column '%s' is a time of day, for which ORC has no type; make it a string "
                       "or a timestamp, or write Parquet",
                       field->name);
    bool instant = field->type == HR_FIELD_TIMESTAMP && field->utc;
    hr_orc_type type = {field, instant ? HR_ORC_INSTANT : equivalents[at].kind};
    g_array_append_val(types, type);
    const hr_field *parent = hr_orc_parent_field(field);
    for (size_t i = 0; i < parent->child_count; i++)
        if (!list_types(types, &parent->children[i], error))
            return false;
    g_array_index(types, hr_orc_type, number).span = types->len - number;
    return true;
}

static void put_type(hr_buffer *footer, const hr_orc_type *types, size_t number)
{
    const hr_field *field = types[number].field;
    g_auto(hr_buffer) type = {0}, inner = {0};
    hr_orc_put_number(&type, HR_ORC_TYPE_KIND, types[number].kind);
    for (size_t child = number + 1; child < number + types[number].span; child += types[child].span)
        hr_put_varint(&inner, child);
    if (inner.size)
        hr_orc_put_message(&type, HR_ORC_TYPE_CHILDREN, &inner);
    if (field->type == HR_FIELD_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++)
            hr_orc_put_text(&type, HR_ORC_TYPE_NAME, hr_bytes_of(field->children[i].name));
    } else if (field->type == HR_FIELD_DECIMAL) {
        hr_orc_put_number(&type, HR_ORC_TYPE_PRECISION, field->precision);
        hr_orc_put_number(&type, HR_ORC_TYPE_SCALE, field->scale);
    } else if (field->type == HR_FIELD_TIMESTAMP) {
        char digit = (char)('0' + field->scale);
        hr_orc_put_text(&inner, HR_ORC_PAIR_NAME, hr_bytes_of(HR_ORC_SCALE_ATTRIBUTE));
        hr_orc_put_text(&inner, HR_ORC_PAIR_VALUE, (hr_bytes){&digit, 1});
        hr_orc_put_message(&type, HR_ORC_TYPE_ATTRIBUTE, &inner);
    }
    hr_orc_put_message(footer, HR_ORC_FOOTER_TYPE, &type);
}

GArray *hr_orc_put_types(hr_buffer *footer, const hr_field *schema, hr_error *error)
{
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(hr_orc_type));
    if (!list_types(types, schema, error))
        return NULL;
    for (size_t number = 0; number < types->len; number++)
        put_type(footer, (const hr_orc_type *)types->data, number);
    return g_steal_pointer(&types);
}

/* ---- Reading ---- */

typedef struct type_reader {
    hr_reader types, statistics; /* each steps through the footer, a column at a time */
    GArray *found;
    size_t field_count;
    hr_arena *arena;
    hr_error *error;
} type_reader;

static hr_bytes next_of(hr_reader *message, unsigned field)
{
    for (hr_orc_entry entry; hr_orc_next_entry(message, &entry);)
        if (entry.field == field)
            return entry.bytes;
    return (hr_bytes){0};
}

static hr_bytes attribute_of(hr_bytes type, const char *name)
{
    hr_reader reader = {type};
    hr_orc_message pair;
    for (hr_bytes next; (next = next_of(&reader, HR_ORC_TYPE_ATTRIBUTE)).data;)
        if (hr_orc_parse(next, &pair) &&
            hr_bytes_equal(pair.at[HR_ORC_PAIR_NAME].bytes, hr_bytes_of(name)))
            return pair.at[HR_ORC_PAIR_VALUE].bytes;
    return (hr_bytes){0};
}

/* Spark keeps some types of its own in integer columns. */
static hr_duration_unit take_spark_type(hr_bytes type, hr_orc_kind kind, hr_field *field)
{
    hr_bytes name = attribute_of(type, "spark.sql.catalyst.type");
    if (kind == HR_ORC_LONG && hr_bytes_equal(name, hr_bytes_of("timestamp_ntz"))) {
        field->type = HR_FIELD_TIMESTAMP;
        field->scale = 6;
    }
    hr_duration_unit unit = hr_spark_duration_unit(name);
    if (unit)
        field->type = HR_FIELD_STRING;
    return unit;
}

/* Only a choice: each value is checked against it as it is read. */
static uint8_t timestamp_scale(hr_bytes type, hr_bytes statistics)
{
    for (uint8_t scale = 3; scale <= 9; scale += 3)
        if (hr_bytes_equal(attribute_of(type, HR_ORC_SCALE_ATTRIBUTE),
                           (hr_bytes){&(char){(char)('0' + scale)}, 1}))
            return scale;
    hr_orc_message range;
    hr_orc_parse(next_of(&(hr_reader){statistics}, HR_ORC_STATISTICS_TIMESTAMP), &range);
    bool utc = range.at[HR_ORC_RANGE_LEAST_UTC].field;
    return hr_orc_finest_scale(
        hr_orc_unzigzag(range.at[utc ? HR_ORC_RANGE_LEAST_UTC : HR_ORC_RANGE_LEAST].number),
        hr_orc_unzigzag(range.at[utc ? HR_ORC_RANGE_GREATEST_UTC : HR_ORC_RANGE_GREATEST].number));
}

static bool fail_damaged(type_reader *reader)
{
    return hr_fail(reader->error, "the schema in the ORC footer is damaged");
}

static bool get_type(type_reader *reader, hr_field *field, unsigned depth);

/* The numbers may be packed together or listed one by one. */
static void get_child_numbers(hr_bytes type, GArray *numbers)
{
    hr_reader reader = {type};
    for (hr_orc_entry entry; hr_orc_next_entry(&reader, &entry);) {
        if (entry.field != HR_ORC_TYPE_CHILDREN)
            continue;
        if (!entry.bytes.data && numbers->len <= HR_MAX_FIELDS)
            g_array_append_val(numbers, entry.number);
        for (hr_reader packed = {entry.bytes}; packed.rest.size && numbers->len <= HR_MAX_FIELDS;)
            g_array_append_vals(numbers, &(uint64_t){hr_get_varint(&packed)}, 1);
    }
}

static hr_field *add_children(type_reader *reader, hr_field *field, size_t count)
{
    hr_field *children = HR_ARENA_ARRAY(reader->arena, hr_field, count);
    field->children = children;
    field->child_count = count;
    return children;
}

static bool get_children(type_reader *reader, hr_bytes type, hr_field *field, unsigned depth)
{
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint64_t));
    get_child_numbers(type, numbers);
    bool map = field->type == HR_FIELD_MAP, named = field->type == HR_FIELD_STRUCT;
    if (!named && numbers->len != (map ? 2U : field->type == HR_FIELD_LIST))
        return fail_damaged(reader);
    reader->field_count += numbers->len + map;
    if (reader->field_count > HR_MAX_FIELDS)
        return hr_fail(reader->error, "the schema has more than %d fields", HR_MAX_FIELDS);
    if (map) {
        field = add_children(reader, field, 1);
        *field = (hr_field){"entries", HR_FIELD_STRUCT};
    }
    hr_field *children = add_children(reader, field, numbers->len);
    hr_reader names = {type};
    for (size_t i = 0; i < numbers->len; i++) {
        hr_bytes name = named ? next_of(&names, HR_ORC_TYPE_NAME)
                              : hr_bytes_of(map ? (i ? "value" : "key") : "item");
        if (g_array_index(numbers, uint64_t, i) != reader->found->len || !name.data ||
            !g_utf8_validate_len(name.data, name.size, NULL))
            return fail_damaged(reader);
        children[i] = (hr_field){hr_arena_copy(reader->arena, name).data, .nullable = !map || i};
        if (!get_type(reader, &children[i], depth + 1 + map))
            return false;
    }
    return true;
}

static bool get_type(type_reader *reader, hr_field *field, unsigned depth)
{
    if (depth > HR_MAX_NESTING)
        return hr_fail(reader->error, "the schema is nested more than %d deep", HR_MAX_NESTING);
    hr_bytes type = next_of(&reader->types, HR_ORC_FOOTER_TYPE);
    hr_bytes statistics = next_of(&reader->statistics, HR_ORC_FOOTER_STATISTICS);
    hr_orc_message message;
    if (!type.data || !hr_orc_parse(type, &message))
        return fail_damaged(reader);
    uint64_t kind = message.at[HR_ORC_TYPE_KIND].number;
    size_t at = 0, number = reader->found->len;
    while (at < G_N_ELEMENTS(equivalents) && equivalents[at].kind != kind)
        at++;
    if (at == G_N_ELEMENTS(equivalents))
        return hr_fail(
            reader->error,
            "column '%s' is of %s type, which is not supported; write the file without it",
            field->name,
            kind == HR_ORC_UNION       ? "ORC's union"
            : kind == HR_ORC_GEOMETRY  ? "ORC's geometry"
            : kind == HR_ORC_GEOGRAPHY ? "ORC's geography"
                                       : "an unknown");
    field->type = equivalents[at].type;
    if (kind == HR_ORC_DECIMAL) {
        uint64_t precision = message.at[HR_ORC_TYPE_PRECISION].number;
        uint64_t scale = message.at[HR_ORC_TYPE_SCALE].number;
        if (precision > HR_MAX_DECIMAL_DIGITS || scale > precision)
            return fail_damaged(reader);
        field->precision = precision ? (uint8_t)precision : HR_MAX_DECIMAL_DIGITS;
        field->scale = precision ? (uint8_t)scale : UNDECLARED_SCALE;
    } else if (field->type == HR_FIELD_TIMESTAMP) {
        field->utc = kind == HR_ORC_INSTANT;
        field->scale = timestamp_scale(type, statistics);
    }
    hr_orc_type found = {field, (hr_orc_kind)kind};
    if (kind == HR_ORC_INT || kind == HR_ORC_LONG)
        found.unit = take_spark_type(type, found.kind, field);
    g_array_append_val(reader->found, found);
    if (!get_children(reader, type, field, depth))
        return false;
    g_array_index(reader->found, hr_orc_type, number).span = reader->found->len - number;
    return true;
}

GArray *hr_orc_get_types(hr_bytes footer, hr_arena *arena, hr_error *error)
{
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(hr_orc_type));
    type_reader reader = {{footer}, {footer}, types, .arena = arena, .error = error};
    hr_field *schema = HR_ARENA_ARRAY(arena, hr_field, 1);
    *schema = (hr_field){""};
    if (!get_type(&reader, schema, 0))
        return NULL;
    if (schema->type != HR_FIELD_STRUCT) {
        hr_fail(error, "the file's rows are not structs, so they have no columns to read");
        return NULL;
    }
    return g_steal_pointer(&types);
}
