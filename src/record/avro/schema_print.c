/* Writes columns as a schema's JSON. encode.c stores values as the types chosen here. */
#include "base/arena.h"
#include "record/avro/avro.h"
#include "record/avro/type.h"

#include <jansson.h>

typedef struct printer {
    hr_arena *arena;
    const char *name; /* of the outermost record; the others add a number to it */
    unsigned records;
    const char *garbled; /* a name that is not UTF-8 */
} printer;

static json_t *print_type(printer *p, const hr_field *field);

/* Avro allows ASCII letters, underscores and, after the first character, digits. */
static char *legal_name(printer *p, const char *name)
{
    g_autoptr(GString) legal = g_string_new(!*name || g_ascii_isdigit(*name) ? "_" : "");
    if (!g_utf8_validate(name, -1, NULL))
        p->garbled = name;
    for (const char *at = name; *at && !p->garbled; at = g_utf8_next_char(at)) {
        if (g_ascii_isalnum(*at))
            g_string_append_c(legal, *at);
        else if (g_unichar_isalnum(g_utf8_get_char(at)))
            g_string_append_printf(legal, "_x%X", g_utf8_get_char(at));
        else
            g_string_append_c(legal, '_');
    }
    return hr_arena_printf(p->arena, "%s", legal->str);
}

/* Legal and distinct. The names that were legal already have first claim. */
static char **field_names(printer *p, const hr_field *record)
{
    char **names = HR_ARENA_ARRAY(p->arena, char *, record->child_count);
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = record->child_count; i-- > 0;) {
        names[i] = legal_name(p, record->children[i].name);
        if (g_str_equal(names[i], record->children[i].name))
            g_hash_table_insert(owners, names[i], &names[i]);
    }
    for (size_t i = 0; i < record->child_count; i++) {
        for (char **owner; (owner = g_hash_table_lookup(owners, names[i])) && owner != &names[i];)
            names[i] = hr_arena_printf(p->arena, "%s_%zu", names[i], i + 1);
        g_hash_table_insert(owners, names[i], &names[i]);
    }
    return names;
}

static json_t *print_record(printer *p, const hr_field *record)
{
    const char *name =
        p->records++ ? hr_arena_printf(p->arena, "%s_%u", p->name, p->records) : p->name;
    char **names = field_names(p, record);
    json_t *fields = json_array();
    for (size_t i = 0; i < record->child_count; i++) {
        const hr_field *child = &record->children[i];
        json_t *field = json_pack("{ss so}", "name", names[i], "type", print_type(p, child));
        if (child->nullable)
            json_object_set_new(field, "default", json_null());
        if (!g_str_equal(names[i], child->name))
            json_object_set_new(field, HR_AVRO_NAME_KEY, json_string(child->name));
        json_array_append_new(fields, field);
    }
    return json_pack("{ss ss so}", "type", "record", "name", name, "fields", fields);
}

/* Avro's own maps have only strings for keys. The others are written as Iceberg writes them. */
static json_t *print_map(printer *p, const hr_field *entry)
{
    hr_field pair[] = {entry->children[0], entry->children[1]};
    if (pair[0].type == HR_FIELD_STRING && !pair[0].nullable)
        return json_pack("{ss so}", "type", "map", "values", print_type(p, &pair[1]));
    pair[0].name = "key";
    pair[1].name = "value";
    return json_pack("{ss ss so}", "type", "array", "logicalType", "map", "items",
                     print_record(p, &(hr_field){.children = pair, .child_count = 2}));
}

static json_t *print_time(const hr_field *field)
{
    const hr_avro_logical_type *logical = hr_avro_time_types;
    for (; logical->name; logical++)
        if (logical->field.type == field->type && logical->field.scale == field->scale &&
            logical->field.utc == field->utc)
            break;
    g_assert(logical->name);
    return json_pack("{ss ss}", "type", logical->kind == HR_AVRO_INT ? "int" : "long",
                     "logicalType", logical->name);
}

static json_t *print_value(printer *p, const hr_field *field)
{
    static const char *const names[HR_FIELD_STRUCT] = {
        [HR_FIELD_BOOLEAN] = "boolean", [HR_FIELD_INT8] = "int8",     [HR_FIELD_INT16] = "int16",
        [HR_FIELD_INT32] = "int",       [HR_FIELD_INT64] = "long",    [HR_FIELD_FLOAT] = "float",
        [HR_FIELD_DOUBLE] = "double",   [HR_FIELD_STRING] = "string", [HR_FIELD_BINARY] = "bytes",
    };
    switch (field->type) {
    case HR_FIELD_INT8:
    case HR_FIELD_INT16:
        return json_pack("{ss ss}", "type", "int", HR_AVRO_WIDTH_KEY, names[field->type]);
    case HR_FIELD_DECIMAL:
        return json_pack("{ss ss si si}", "type", "bytes", "logicalType", "decimal", "precision",
                         field->precision, "scale", field->scale);
    case HR_FIELD_DATE:
    case HR_FIELD_TIME:
    case HR_FIELD_TIMESTAMP:
        return print_time(field);
    case HR_FIELD_LIST:
        return json_pack("{ss so}", "type", "array", "items", print_type(p, field->children));
    case HR_FIELD_MAP:
        return print_map(p, field->children);
    case HR_FIELD_STRUCT:
        return print_record(p, field);
    default:
        return json_string(names[field->type]);
    }
}

static json_t *print_type(printer *p, const hr_field *field)
{
    json_t *type = print_value(p, field);
    return field->nullable ? json_pack("[so]", "null", type) : type;
}

char *hr_avro_schema_to_json(const hr_field *schema, const char *name, hr_error *error)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    printer p = {arena};
    p.name = legal_name(&p, name ? name : "Row");
    json_t *root = print_record(&p, schema);
    g_autofree char *json = json_dumps(root, JSON_COMPACT);
    json_decref(root);
    if (p.garbled) {
        g_autofree char *shown = g_utf8_make_valid(p.garbled, -1);
        hr_fail(error, "the name '%s' is not UTF-8, which Avro needs; rename it", shown);
        return NULL;
    }
    /* What is past the reader's limits is refused now, not when the file is next opened. */
    return hr_avro_parse(hr_bytes_of(json), arena, error) ? g_steal_pointer(&json) : NULL;
}
