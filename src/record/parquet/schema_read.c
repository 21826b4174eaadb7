/* From schema elements to fields: the shapes of structs, lists and maps, old and new. */
#include "record/parquet/schema.h"

typedef struct walk {
    const hr_parquet_element *next, *end;
    hr_parquet_schema *schema;
    size_t field_count;
    hr_bytes path[2 * HR_MAX_NESTING + 4];
    hr_arena *arena;
    hr_error *error;
} walk;

/* What a field inherits from those above it. */
typedef struct place {
    uint8_t present, defined, repetition;
    size_t depth, path_length;
} place;

static bool read_field(walk *self, place at, hr_parquet_node *node, hr_field *field);

static bool is_repeated(const hr_parquet_element *element)
{
    return element->repetition.value == HR_PARQUET_REPEATED;
}

static bool is_group(const hr_parquet_element *element)
{
    return element->child_count.value > 0 || !element->type.set;
}

static bool damaged(walk *self)
{
    return hr_fail(self->error, "the schema in the footer is damaged");
}

static const hr_parquet_element *take(walk *self, place *at)
{
    if (self->next == self->end || (uint64_t)self->next->repetition.value > HR_PARQUET_REPEATED) {
        damaged(self);
        return NULL;
    }
    self->path[at->path_length++] = self->next->name;
    return self->next++;
}

static bool start(walk *self, place at, hr_bytes name, hr_parquet_node *node, hr_field *field)
{
    *field = (hr_field){hr_arena_copy(self->arena, name).data, HR_FIELD_STRUCT};
    *node = (hr_parquet_node){field,      NULL,       self->schema->leaf_count,
                              at.present, at.defined, at.repetition};
    if (at.depth > HR_MAX_NESTING)
        return hr_fail(self->error, "the schema is nested more than %d deep", HR_MAX_NESTING);
    if (self->field_count++ > HR_MAX_FIELDS)
        return hr_fail(self->error, "the schema has more than %d fields", HR_MAX_FIELDS);
    return g_utf8_validate_len(name.data, name.size, NULL) ||
           hr_fail(self->error, "a column's name is not UTF-8 text");
}

static void add_children(walk *self, size_t count, hr_parquet_node *node, hr_field *field)
{
    node->children = HR_ARENA_ARRAY(self->arena, hr_parquet_node, count);
    field->children = HR_ARENA_ARRAY(self->arena, hr_field, count);
    field->child_count = count;
}

static bool read_struct(walk *self, const hr_parquet_element *element, place at,
                        hr_parquet_node *node, hr_field *field)
{
    int64_t count = element->child_count.value;
    if (count < (at.depth > 0) || count > self->end - self->next)
        return damaged(self);
    add_children(self, (size_t)count, node, field);
    at.depth++;
    for (int64_t i = 0; i < count; i++)
        if (!read_field(self, at, (hr_parquet_node *)&node->children[i],
                        (hr_field *)&field->children[i]))
            return false;
    return true;
}

static bool read_leaf(walk *self, const hr_parquet_element *element, place at,
                      hr_parquet_node *node, hr_field *field)
{
    hr_bytes *path = HR_ARENA_ARRAY(self->arena, hr_bytes, at.path_length);
    node->path = memcpy(path, self->path, at.path_length * sizeof *path);
    node->path_length = at.path_length;
    self->schema->leaves[self->schema->leaf_count++] = node;
    return hr_parquet_interpret_leaf(element, node, field, self->error) ||
           hr_parquet_blame(node, self->error);
}

/* Makes the field a list or a map, and returns the place of its elements. */
static place enter_list(walk *self, hr_field_type type, place at, hr_parquet_node *node,
                        hr_field *field)
{
    field->type = type;
    add_children(self, 1, node, field);
    return (place){at.defined + 1, at.defined + 1, at.repetition + 1, at.depth + 1, at.path_length};
}

/* In the older layouts, the repeated field is the element rather than a wrapper around it. */
static bool is_wrapper(const walk *self, const hr_parquet_element *repeated, const hr_field *list)
{
    g_autofree char *tuple = g_strconcat(list->name, "_tuple", NULL);
    return repeated->child_count.value == 1 && self->next < self->end && !is_repeated(self->next) &&
           !hr_bytes_equal(repeated->name, hr_bytes_of("array")) &&
           !hr_bytes_equal(repeated->name, hr_bytes_of(tuple));
}

/* Reads what an element holds, once its repetition has been dealt with. */
static bool read_content(walk *self, const hr_parquet_element *element, place at,
                         hr_parquet_node *node, hr_field *field)
{
    if (!is_group(element))
        return read_leaf(self, element, at, node, field);
    int64_t kind = hr_parquet_annotation(element).kind;
    if (kind == HR_PARQUET_UNANNOTATED)
        return read_struct(self, element, at, node, field);
    if (kind != HR_PARQUET_LIST && kind != HR_PARQUET_MAP)
        return hr_fail(self->error, "\"%s\" has %s, which is not supported; cast it before export",
                       field->name,
                       kind == HR_PARQUET_VARIANT ? "the type VARIANT" : "an unknown group type");
    const hr_parquet_element *repeated = take(self, &at);
    if (!repeated || element->child_count.value != 1 || !is_repeated(repeated) ||
        (kind == HR_PARQUET_MAP && repeated->child_count.value != 1 &&
         repeated->child_count.value != 2))
        return damaged(self);

    /* A map without values is a list of its keys. */
    bool is_map = kind == HR_PARQUET_MAP && repeated->child_count.value == 2;
    at = enter_list(self, is_map ? HR_FIELD_MAP : HR_FIELD_LIST, at, node, field);
    hr_parquet_node *inner_node = (hr_parquet_node *)node->children;
    hr_field *inner = (hr_field *)field->children;
    if (!is_map && is_wrapper(self, repeated, field))
        return read_field(self, at, inner_node, inner);
    if (!start(self, at, repeated->name, inner_node, inner))
        return false;
    if (!is_map)
        return read_content(self, repeated, at, inner_node, inner);
    if (!read_struct(self, repeated, at, inner_node, inner))
        return false;
    ((hr_field *)inner->children)->nullable = false; /* whatever old writers declare */
    return true;
}

static bool read_field(walk *self, place at, hr_parquet_node *node, hr_field *field)
{
    const hr_parquet_element *element = take(self, &at);
    if (!element)
        return false;
    bool optional = element->repetition.value == HR_PARQUET_OPTIONAL;
    at.defined += optional;
    if (!start(self, at, element->name, node, field))
        return false;
    field->nullable = optional;
    if (is_repeated(element)) {
        at = enter_list(self, HR_FIELD_LIST, at, node, field);
        node = (hr_parquet_node *)node->children;
        field = (hr_field *)field->children;
        if (!start(self, at, hr_bytes_of("element"), node, field))
            return false;
    }
    return read_content(self, element, at, node, field);
}

bool hr_parquet_interpret(const hr_parquet_footer *footer, hr_parquet_schema *schema,
                          hr_arena *arena, hr_error *error)
{
    walk self = {.schema = schema, .arena = arena, .error = error};
    if (footer->schema.count == 0)
        return damaged(&self);
    self.next = footer->schema.items + 1;
    self.end = footer->schema.items + footer->schema.count;
    *schema = (hr_parquet_schema){
        .leaves = HR_ARENA_ARRAY(arena, const hr_parquet_node *, footer->schema.count)};
    hr_field *root = HR_ARENA_ARRAY(arena, hr_field, 1);
    return start(&self, (place){0}, hr_bytes_of(""), &schema->root, root) &&
           read_struct(&self, footer->schema.items, (place){0}, &schema->root, root) &&
           (self.next == self.end || damaged(&self));
}

bool hr_parquet_blame(const hr_parquet_node *leaf, hr_error *error)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < leaf->path_length; i++)
        g_string_append_printf(name, "%s%.*s", i ? "." : "", (int)MIN(leaf->path[i].size, 100),
                               leaf->path[i].data);
    int code = error->code;
    hr_fail(error, "column \"%.300s\": %s", name->str, error->message);
    error->code = code;
    return false;
}
