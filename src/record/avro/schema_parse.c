/* Reads a schema's JSON. Names are taken as they come, since many writers do not check them. */
#include "record/avro/avro.h"
#include "record/avro/defaults.h"

#include <glib.h>

enum {
    MAX_NAME_BYTES = 1024 /* of a type or a symbol, which are copied at each use */
};

typedef struct parser {
    hr_arena *arena;
    hr_error *error;
    GHashTable *named; /* types by full name; NULL while one is still being read */
    const char *space; /* the namespace in force */
    const char *field; /* the innermost, for errors */
} parser;

static const struct {
    const char *name;
    hr_field field;
} primitives[] = {
    [HR_AVRO_NULL] = {"null", {.type = HR_FIELD_STRING, .nullable = true}},
    [HR_AVRO_BOOLEAN] = {"boolean", {.type = HR_FIELD_BOOLEAN}},
    [HR_AVRO_INT] = {"int", {.type = HR_FIELD_INT32}},
    [HR_AVRO_LONG] = {"long", {.type = HR_FIELD_INT64}},
    [HR_AVRO_FLOAT] = {"float", {.type = HR_FIELD_FLOAT}},
    [HR_AVRO_DOUBLE] = {"double", {.type = HR_FIELD_DOUBLE}},
    [HR_AVRO_BYTES] = {"bytes", {.type = HR_FIELD_BINARY}},
    [HR_AVRO_STRING] = {"string", {.type = HR_FIELD_STRING}},
};

static const hr_avro_type *parse_type(parser *p, json_t *json);

HR_PRINTF(2, 3) static void *refuse(parser *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (p->field)
        hr_fail(p->error, "the Avro schema, at field '%.200s': %s", p->field, cause);
    else
        hr_fail(p->error, "the Avro schema: %s", cause);
    return NULL;
}

/* NULL unless it is a string with no NUL in it. */
static const char *text_of(json_t *json)
{
    const char *text = json_string_value(json);
    return text && strlen(text) == json_string_length(json) ? text : NULL;
}

static const char *text_at(json_t *object, const char *key)
{
    return text_of(json_object_get(object, key));
}

static bool says(json_t *object, const char *key, const char *text)
{
    return g_strcmp0(text_at(object, key), text) == 0;
}

/* -1 unless it is a whole number, not negative and of a sane size. */
static int number_at(json_t *object, const char *key)
{
    json_t *json = json_object_get(object, key);
    double value = json_is_number(json) ? json_number_value(json) : -1;
    return value >= 0 && value <= HR_MAX_PIECE_BYTES && value == (int)value ? (int)value : -1;
}

static const char *keep(parser *p, const char *text)
{
    return hr_arena_copy(p->arena, hr_bytes_of(text)).data;
}

static const char *const *aliases_of(parser *p, json_t *json)
{
    json_t *list = json_object_get(json, "aliases");
    const char **aliases = HR_ARENA_ARRAY(p->arena, const char *, json_array_size(list) + 1);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_of(json_array_get(list, i)))
            aliases[count++] = keep(p, text_of(json_array_get(list, i)));
    aliases[count] = NULL;
    return aliases;
}

/* It is checked only if it comes to be used, since files are full of invalid ones. */
static hr_bytes default_of(parser *p, json_t *field)
{
    g_autofree char *text = json_dumps(json_object_get(field, "default"), JSON_ENCODE_ANY);
    return hr_bytes_of(keep(p, text));
}

static hr_avro_type *new_leaf(parser *p, hr_avro_kind kind, hr_field field)
{
    hr_avro_type *type = HR_ARENA_ARRAY(p->arena, hr_avro_type, 1);
    *type = (hr_avro_type){kind, field, .empty = kind == HR_AVRO_NULL, .levels = 1, .fields = 1};
    return type;
}

/* Checking each type as it is made stops a schema that doubles at every level. */
static hr_avro_type *compose(parser *p, hr_avro_kind kind, const hr_avro_member *members,
                             size_t count, const char *name)
{
    hr_avro_member *kept = HR_ARENA_ARRAY(p->arena, hr_avro_member, count);
    memcpy(kept, members, count * sizeof *kept);
    hr_avro_type *type = hr_avro_compose(kind, kept, count, p->arena);
    if (type->levels > HR_MAX_NESTING)
        return refuse(p, "type '%s' nests more than %d levels deep", name, HR_MAX_NESTING);
    if (type->fields > HR_MAX_FIELDS)
        return refuse(p, "type '%s' expands to more than %d fields", name, HR_MAX_FIELDS);
    if (type->name_bytes > HR_AVRO_MAX_SCHEMA_BYTES)
        return refuse(p, "type '%s' expands to more than %d MiB of names", name,
                      HR_AVRO_MAX_SCHEMA_BYTES >> 20);
    return type;
}

/* ---- Logical types. The specification has an unknown or invalid one ignored. ---- */

static hr_avro_type *as_decimal(parser *p, hr_avro_type *type, json_t *json)
{
    int precision = number_at(json, "precision");
    int scale = json_object_get(json, "scale") ? number_at(json, "scale") : 0;
    if (precision < 1 || scale < 0 || scale > precision)
        return type;
    if (scale > HR_MAX_DECIMAL_DIGITS)
        return refuse(p, "a decimal has %d digits after the point, and the limit is %d", scale,
                      HR_MAX_DECIMAL_DIGITS);
    /* Databases declare far more digits than they use, and each value is checked. */
    type->field = (hr_field){.type = HR_FIELD_DECIMAL,
                             .precision = (uint8_t)MIN(precision, HR_MAX_DECIMAL_DIGITS),
                             .scale = (uint8_t)scale};
    return type;
}

static hr_avro_type *annotate(parser *p, hr_avro_type *type, json_t *json)
{
    bool fixed = type->kind == HR_AVRO_FIXED;
    if ((fixed || type->kind == HR_AVRO_BYTES) && says(json, "logicalType", "decimal"))
        return as_decimal(p, type, json);
    if (fixed && type->count == 12 && says(json, "logicalType", "duration")) {
        const hr_avro_type *part = new_leaf(p, HR_AVRO_UINT32, (hr_field){.type = HR_FIELD_INT64});
        const hr_avro_member parts[] = {{"months", part}, {"days", part}, {"milliseconds", part}};
        return compose(p, HR_AVRO_RECORD, parts, G_N_ELEMENTS(parts), "duration");
    }
    if (fixed && type->count == 16 && says(json, "logicalType", "uuid"))
        type->field.type = HR_FIELD_STRING;
    if (type->kind == HR_AVRO_INT && says(json, HR_AVRO_WIDTH_KEY, "int8"))
        type->field.type = HR_FIELD_INT8;
    if (type->kind == HR_AVRO_INT && says(json, HR_AVRO_WIDTH_KEY, "int16"))
        type->field.type = HR_FIELD_INT16;
    for (const hr_avro_logical_type *logical = hr_avro_time_types; logical->name; logical++)
        if (type->kind == logical->kind && says(json, "logicalType", logical->name))
            type->field = logical->field;
    return type;
}

/* ---- Named types ---- */

static hr_avro_type *parse_record(parser *p, json_t *json, const char *name)
{
    json_t *fields = json_object_get(json, "fields");
    if (!json_is_array(fields))
        return refuse(p, "record '%s' needs a list of \"fields\"", name);
    size_t count = json_array_size(fields);
    g_autofree hr_avro_member *members = g_new0(hr_avro_member, count + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *outer = p->field;
    for (size_t i = 0; i < count; i++) {
        json_t *field = json_array_get(fields, i);
        const char *own = text_at(field, "name"), *original = text_at(field, HR_AVRO_NAME_KEY);
        if (!own)
            return refuse(p, "field %zu of record '%s' needs a \"name\"", i + 1, name);
        if (!g_hash_table_add(seen, (char *)own))
            return refuse(p, "record '%s' has two fields named '%s'", name, own);
        p->field = keep(p, original ? original : own);
        members[i] = (hr_avro_member){p->field, NULL, aliases_of(p, field), default_of(p, field)};
        members[i].type = parse_type(p, json_object_get(field, "type"));
        if (!members[i].type)
            return NULL;
        p->field = outer;
    }
    return compose(p, HR_AVRO_RECORD, members, count, name);
}

static hr_avro_type *parse_enum(parser *p, json_t *json, const char *name)
{
    json_t *list = json_object_get(json, "symbols");
    if (!json_is_array(list))
        return refuse(p, "enum '%s' needs a list of \"symbols\"", name);
    hr_avro_type *type = new_leaf(p, HR_AVRO_ENUM, (hr_field){.type = HR_FIELD_STRING});
    type->count = json_array_size(list);
    hr_bytes *symbols = HR_ARENA_ARRAY(p->arena, hr_bytes, type->count);
    for (size_t i = 0; i < type->count; i++) {
        symbols[i] = hr_arena_copy(p->arena, hr_bytes_of(text_of(json_array_get(list, i))));
        if (!symbols[i].data || symbols[i].size > MAX_NAME_BYTES)
            return refuse(p, "symbol %zu of enum '%s' is not a name of up to %d bytes", i + 1, name,
                          MAX_NAME_BYTES);
    }
    type->symbols = symbols;
    type->other_symbol = hr_bytes_of(keep(p, text_at(json, "default")));
    return type;
}

static hr_avro_type *parse_fixed(parser *p, json_t *json, const char *name)
{
    int size = number_at(json, "size");
    if (size < 0)
        return refuse(p, "fixed '%s' needs a \"size\" from 0 to %d", name, HR_MAX_PIECE_BYTES);
    hr_avro_type *type = new_leaf(p, HR_AVRO_FIXED, (hr_field){.type = HR_FIELD_BINARY});
    type->count = (size_t)size;
    type->empty = size == 0;
    return annotate(p, type, json);
}

static char *full_name(const char *space, const char *name)
{
    if (strchr(name, '.') || !*space)
        return g_strdup(name + (*name == '.'));
    return g_strconcat(space, ".", name, NULL);
}

static const hr_avro_type *define(parser *p, json_t *json,
                                  hr_avro_type *(*parse)(parser *, json_t *, const char *))
{
    const char *own = text_at(json, "name"), *space = text_at(json, "namespace");
    if (!own)
        return refuse(p, "each %s needs a \"name\"", text_at(json, "type"));
    g_autofree char *name = full_name(space ? space : p->space, own);
    if (strlen(name) > MAX_NAME_BYTES)
        return refuse(p, "a type's name is longer than %d bytes", MAX_NAME_BYTES);
    if (!g_hash_table_insert(p->named, g_strdup(name), NULL))
        return refuse(p, "type '%s' is defined twice; use just its name the second time", name);

    const char *outer = p->space, *dot = strrchr(name, '.');
    g_autofree char *inner = g_strndup(name, dot ? (size_t)(dot - name) : 0);
    p->space = inner;
    hr_avro_type *type = parse(p, json, name);
    p->space = outer;
    if (type) {
        type->name = keep(p, name);
        type->aliases = aliases_of(p, json);
    }
    g_hash_table_insert(p->named, g_strdup(name), type);
    return type;
}

/* `json` holds the annotations, if it is an object. */
static const hr_avro_type *look_up(parser *p, const char *name, json_t *json)
{
    for (hr_avro_kind kind = 0; kind < G_N_ELEMENTS(primitives); kind++)
        if (g_str_equal(name, primitives[kind].name))
            return annotate(p, new_leaf(p, kind, primitives[kind].field), json);
    g_autofree char *full = full_name(p->space, name);
    void *key = NULL, *type = NULL;
    /* Java writes a type that has no namespace by its bare name, even inside one. */
    if (!g_hash_table_lookup_extended(p->named, full, &key, &type) &&
        !g_hash_table_lookup_extended(p->named, name, &key, &type))
        return refuse(p, "type '%s' is not defined before it is used", name);
    if (!type)
        return refuse(p, "type '%s' is recursive, and columns cannot contain themselves",
                      (const char *)key);
    return type;
}

/* ---- Arrays, maps and unions ---- */

static const hr_avro_type *map_of(parser *p, const hr_avro_type *key, const hr_avro_type *value)
{
    const hr_avro_member pair[] = {{"key", key}, {"value", value}};
    hr_avro_member entries = {"entries", compose(p, HR_AVRO_RECORD, pair, 2, "map")};
    hr_avro_type *type = entries.type ? compose(p, HR_AVRO_ARRAY, &entries, 1, "map") : NULL;
    if (type)
        type->field.type = HR_FIELD_MAP;
    return type;
}

static const hr_avro_type *parse_map(parser *p, json_t *json)
{
    const hr_avro_type *value = parse_type(p, json_object_get(json, "values"));
    return value ? map_of(p, look_up(p, "string", NULL), value) : NULL;
}

static const hr_avro_type *parse_array(parser *p, json_t *json)
{
    const hr_avro_type *item = parse_type(p, json_object_get(json, "items"));
    if (!item)
        return NULL;
    if (says(json, "logicalType", "map") && item->kind == HR_AVRO_RECORD && item->count == 2 &&
        !item->members[0].type->field.nullable)
        return map_of(p, item->members[0].type, item->members[1].type);
    return compose(p, HR_AVRO_ARRAY, &(hr_avro_member){"item", item}, 1, "array");
}

static const hr_avro_type *parse_union(parser *p, json_t *json)
{
    size_t count = json_array_size(json), nulls = 0;
    if (count == 0)
        return refuse(p, "a union needs at least one type");
    g_autofree hr_avro_member *members = g_new0(hr_avro_member, count);
    for (size_t i = 0; i < count; i++) {
        members[i].type = parse_type(p, json_array_get(json, i));
        if (!members[i].type)
            return NULL;
        if (members[i].type->kind == HR_AVRO_UNION)
            return refuse(p, "a union holds another union; list their types in one");
        nulls += members[i].type->kind == HR_AVRO_NULL;
    }
    if (nulls > 1)
        return refuse(p, "a union lists null twice");
    return compose(p, HR_AVRO_UNION, members, count, "union");
}

/* jansson's own limit on nesting bounds the recursion. */
static const hr_avro_type *parse_type(parser *p, json_t *json)
{
    if (json_is_array(json))
        return parse_union(p, json);
    if (text_of(json))
        return look_up(p, text_of(json), NULL);
    const char *name = text_at(json, "type");
    if (!name)
        return refuse(p, "a type is missing; write a name such as \"string\", a list of types, "
                         "or an object whose \"type\" is a name");
    if (g_str_equal(name, "record") || g_str_equal(name, "error"))
        return define(p, json, parse_record);
    if (g_str_equal(name, "enum"))
        return define(p, json, parse_enum);
    if (g_str_equal(name, "fixed"))
        return define(p, json, parse_fixed);
    if (g_str_equal(name, "array"))
        return parse_array(p, json);
    if (g_str_equal(name, "map"))
        return parse_map(p, json);
    return look_up(p, name, json);
}

const hr_avro_type *hr_avro_parse(hr_bytes json, hr_arena *arena, hr_error *error)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    parser p = {arena, error, named, .space = ""};
    if (json.size > HR_AVRO_MAX_SCHEMA_BYTES)
        return refuse(&p, "it is larger than %d MiB", HR_AVRO_MAX_SCHEMA_BYTES >> 20);
    if (json.size >= 3 && memcmp(json.data, "\xef\xbb\xbf", 3) == 0)
        json = (hr_bytes){json.data + 3, json.size - 3};
    json_error_t problem;
    json_t *root = hr_avro_load_json(json, &problem);
    if (!root)
        return refuse(&p, "it is not JSON at line %d, column %d: %s", problem.line, problem.column,
                      problem.text);
    const hr_avro_type *type = parse_type(&p, root);
    json_decref(root);
    if (type && type->kind != HR_AVRO_RECORD)
        return compose(&p, HR_AVRO_RECORD, &(hr_avro_member){"value", type}, 1, "value");
    return type;
}

const hr_field *hr_avro_schema_from_json(hr_bytes json, hr_arena *arena, hr_error *error)
{
    const hr_avro_type *type = hr_avro_parse(json, arena, error);
    return type ? &type->field : NULL;
}
