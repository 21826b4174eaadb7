#include "record/json/shape.h"

enum {
    /* Deeper values are kept as text. A map takes two of a schema's levels. */
    MAX_DEPTH = HR_MAX_NESTING / 2 - 2,
    /* Keys are data, and not names, if there are more than MAP_KEYS and the average object has
     * under a tenth of them, or in any case if there are more than MAX_STRUCT_KEYS. */
    MAP_KEYS = 200,
    MAX_STRUCT_KEYS = 10000,
};

static void free_shape(void *pointer);

/* Returns how many shapes were freed. */
static size_t forget_children(hr_json_shape *shape)
{
    size_t count = shape->items ? 1 + forget_children(shape->items) : 0;
    for (unsigned i = 0; shape->members && i < shape->members->len; i++)
        count += 1 + forget_children(shape->members->pdata[i]);
    g_clear_pointer(&shape->items, free_shape);
    g_clear_pointer(&shape->by_name, g_hash_table_unref);
    g_clear_pointer(&shape->members, g_ptr_array_unref);
    return count;
}

static void free_shape(void *pointer)
{
    hr_json_shape *shape = pointer;
    forget_children(shape);
    g_free(shape->name);
    g_free(shape);
}

static hr_json_shape *new_shape(hr_json_inference *inference, const char *name)
{
    hr_json_shape *shape = g_new0(hr_json_shape, 1);
    shape->name = g_strdup(name);
    inference->field_count++;
    return shape;
}

static void become(hr_json_inference *inference, hr_json_shape *shape, hr_json_kind kind)
{
    inference->field_count -= forget_children(shape);
    shape->kind = kind;
    if (kind == HR_JSON_STRUCT) {
        shape->members = g_ptr_array_new_with_free_func(free_shape);
        shape->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    } else if (kind == HR_JSON_LIST || kind == HR_JSON_MAP) {
        shape->items = new_shape(inference, kind == HR_JSON_LIST ? "element" : "value");
    }
}

void hr_json_inference_init(hr_json_inference *inference)
{
    *inference = (hr_json_inference){0};
    inference->root = new_shape(inference, "");
    become(inference, inference->root, HR_JSON_STRUCT);
}

void hr_json_inference_clear(hr_json_inference *inference)
{
    g_clear_pointer(&inference->root, free_shape);
}

static bool is_sparse(const hr_json_shape *shape)
{
    return shape->members_seen * 10 < shape->objects_seen * shape->members->len;
}

static bool is_text_key(const hr_json_inference *inference, const char *key)
{
    for (const char *const *name = inference->text_keys; name && *name; name++)
        if (g_ascii_strcasecmp(*name, key) == 0)
            return true;
    return false;
}

/* The shape for the value under `key`, or NULL if there are too many keys. */
static hr_json_shape *find_member(hr_json_inference *inference, hr_json_shape *shape, hr_bytes key)
{
    if (shape->kind == HR_JSON_MAP)
        return shape->items;
    shape->members_seen++;
    bool is_name = !memchr(key.data, '\0', key.size);
    hr_json_shape *member = g_hash_table_lookup(shape->by_name, key.data);
    if (member && is_name)
        return member;
    size_t count = shape->members->len;
    if (shape != inference->root &&
        (!is_name || count >= MAX_STRUCT_KEYS || (count >= MAP_KEYS && is_sparse(shape)))) {
        become(inference, shape, HR_JSON_MAP);
        inference->incomplete = true;
        return shape->items;
    }
    if (member)
        return member; /* decoding refuses the record, as no column can have that name */
    if (inference->field_count >= HR_MAX_FIELDS || (count >= MAX_STRUCT_KEYS && is_sparse(shape)))
        return NULL;
    for (size_t i = 0; i < count && count < MAP_KEYS; i++)
        inference->blended |=
            g_ascii_strcasecmp(((hr_json_shape *)shape->members->pdata[i])->name, key.data) == 0;
    member = new_shape(inference, key.data);
    member->wanted_as_text = shape == inference->root && is_text_key(inference, key.data);
    if (member->wanted_as_text)
        member->kind = HR_JSON_TEXT;
    g_ptr_array_add(shape->members, member);
    g_hash_table_insert(shape->by_name, member->name, member);
    return member;
}

static bool observe(hr_json_inference *inference, hr_json_shape *shape, hr_json_scanner *scanner,
                    unsigned depth);

static bool observe_items(hr_json_inference *inference, hr_json_shape *shape,
                          hr_json_scanner *scanner, unsigned depth)
{
    char closer = shape->kind == HR_JSON_LIST ? ']' : '}';
    shape->objects_seen++;
    for (bool more = hr_json_enter(scanner, closer); more;) {
        hr_json_shape *item = shape->items;
        if (closer == '}') {
            hr_bytes key;
            if (!hr_json_key(scanner, &key))
                return false;
            item = find_member(inference, shape, key);
        }
        if (!item)
            return hr_fail(&scanner->error, "the records have too many different keys to be "
                                            "columns; nest those that are data under one key, or "
                                            "give a schema");
        if (!observe(inference, item, scanner, depth + 1) ||
            !hr_json_separator(scanner, closer, &more))
            return false;
    }
    return true;
}

static bool observe(hr_json_inference *inference, hr_json_shape *shape, hr_json_scanner *scanner,
                    unsigned depth)
{
    char first = hr_json_peek(scanner);
    if (first == 'n' || shape->wanted_as_text)
        return hr_json_skip(scanner);
    hr_json_kind kind = hr_json_kind_of(first);
    if (kind == HR_JSON_STRUCT && shape->kind == HR_JSON_MAP)
        kind = HR_JSON_MAP;
    bool differs = shape->kind != HR_JSON_UNSEEN && shape->kind != kind;
    if (shape->kind == HR_JSON_UNSEEN)
        shape->first_record = inference->root->objects_seen;
    shape->is_mixture |= differs && shape->first_record == inference->root->objects_seen;
    inference->blended |= differs && !shape->is_mixture;
    if (differs || (kind >= HR_JSON_LIST && depth > MAX_DEPTH))
        kind = HR_JSON_TEXT;
    if (kind != shape->kind)
        become(inference, shape, kind);

    if (kind >= HR_JSON_LIST)
        return observe_items(inference, shape, scanner, depth);
    if (kind != HR_JSON_NUMBER)
        return hr_json_skip(scanner);
    hr_bytes text;
    if (!hr_json_word(scanner, &text))
        return false;
    shape->guess = hr_guess_widen(shape->guess, hr_guess_of_number(text));
    if (hr_guess_field(shape->guess).type == HR_FIELD_STRING) {
        become(inference, shape, HR_JSON_TEXT);
        inference->blended = true;
    }
    return true;
}

bool hr_json_observe(hr_json_inference *inference, hr_json_scanner *scanner)
{
    return observe(inference, inference->root, scanner, 0);
}

static hr_field field_of(const hr_json_shape *shape, hr_arena *arena);

static hr_field parent_of(hr_field_type type, const hr_field *children, size_t count,
                          hr_arena *arena)
{
    hr_field *copies =
        memcpy(HR_ARENA_ARRAY(arena, hr_field, count), children, count * sizeof *children);
    return (hr_field){.type = type, .children = copies, .child_count = count};
}

static hr_field map_of(const hr_json_shape *values, hr_arena *arena)
{
    const hr_field pair[] = {{"key", HR_FIELD_STRING}, field_of(values, arena)};
    hr_field entries = parent_of(HR_FIELD_STRUCT, pair, 2, arena);
    entries.name = "entries";
    return parent_of(HR_FIELD_MAP, &entries, 1, arena);
}

static hr_field struct_of(const hr_json_shape *shape, hr_arena *arena)
{
    size_t count = shape->members->len;
    hr_field *members = HR_ARENA_ARRAY(arena, hr_field, count);
    for (size_t i = 0; i < count; i++)
        members[i] = field_of(shape->members->pdata[i], arena);
    return (hr_field){"", HR_FIELD_STRUCT, .children = members, .child_count = count};
}

static hr_field field_of(const hr_json_shape *shape, hr_arena *arena)
{
    hr_field field = {.type = shape->kind == HR_JSON_BOOLEAN ? HR_FIELD_BOOLEAN : HR_FIELD_STRING};
    if (shape->kind == HR_JSON_NUMBER) {
        field = hr_guess_field(shape->guess);
    } else if (shape->kind == HR_JSON_LIST) {
        hr_field element = field_of(shape->items, arena);
        field = parent_of(HR_FIELD_LIST, &element, 1, arena);
    } else if (shape->kind == HR_JSON_MAP) {
        field = map_of(shape->items, arena);
    } else if (shape->kind == HR_JSON_STRUCT) {
        field = shape->members->len ? struct_of(shape, arena)
                                    : map_of(&(hr_json_shape){.name = "value"}, arena);
    }
    field.name = hr_arena_copy(arena, hr_bytes_of(shape->name)).data;
    field.nullable = true;
    return field;
}

const hr_field *hr_json_inferred_schema(const hr_json_inference *inference, hr_arena *arena)
{
    hr_field *schema = HR_ARENA_ARRAY(arena, hr_field, 1);
    *schema = struct_of(inference->root, arena);
    return schema;
}
