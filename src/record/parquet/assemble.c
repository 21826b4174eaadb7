#include "record/parquet/assemble.h"

typedef struct assembly {
    const hr_parquet_schema *schema;
    const hr_parquet_slice *slices;
    hr_arena *arena;
    hr_error *error;
    hr_buffer flags; /* scratch: a byte for each row of the array in hand, 1 if it is not null */
} assembly;

static bool contradiction(assembly *self, const hr_parquet_node *node)
{
    hr_fail(self->error, "it has a null map key, or levels that do not fit the other columns'");
    return hr_parquet_blame(self->schema->leaves[node->leaf], self->error);
}

/* Fills in the flags, and returns how many rows the levels give the field. */
static size_t find_rows(const hr_parquet_node *node, bool repeats, hr_parquet_levels levels,
                        uint8_t *restrict flags)
{
    uint8_t present = node->present, defined = node->defined, repetition = node->repetition;
    if (!repeats) {
        for (size_t i = 0; i < levels.count; i++)
            flags[i] = levels.definition[i] >= defined;
        return levels.count;
    }
    size_t rows = 0;
    for (size_t i = 0; i < levels.count; i++) {
        flags[rows] = levels.definition[i] >= defined;
        rows += (levels.definition[i] >= present) & (levels.repetition[i] <= repetition);
    }
    return rows;
}

static bool set_validity(assembly *self, const hr_parquet_node *node, hr_array *array)
{
    hr_parquet_levels levels = self->slices[node->leaf].levels;
    bool repeats = self->schema->leaves[node->leaf]->repetition;
    if (node->defined == 0 || (!repeats && self->slices[node->leaf].values.count == levels.count))
        return true;
    uint8_t *flags = (uint8_t *)hr_buffer_reserve(&self->flags, levels.count + 1);
    if (find_rows(node, repeats, levels, flags) != array->length)
        return false;
    array->null_count = hr_parquet_count_level(flags, array->length, 0);
    if (array->null_count) {
        uint8_t *validity = hr_arena_alloc(self->arena, (array->length + 7) / 8);
        hr_parquet_pack_flags(validity, flags, array->length);
        array->validity = validity;
    }
    return true;
}

/* A child is null wherever its struct is, and elsewhere only if it may be. */
static bool nulls_agree(const hr_field *field, const hr_array *array, const hr_array *parent)
{
    size_t inherited = parent ? parent->null_count : 0;
    if (field->nullable ? array->null_count < inherited : array->null_count != inherited)
        return false;
    uint8_t stray = 0;
    for (size_t i = 0; inherited && i < (array->length + 7) / 8; i++)
        stray |= array->validity[i] & ~parent->validity[i];
    return stray == 0;
}

/* The values have slack, so reading one too many is safe. */
HR_PARQUET_TEMPLATE void spread(char *restrict to, const char *from, const uint8_t *flags,
                                size_t count, size_t width)
{
    size_t part = MIN(width, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < width; at += part) {
            uint64_t word = 0;
            memcpy(&word, from + at, part);
            word &= -(uint64_t)flags[i];
            memcpy(to + i * width + at, &word, part);
        }
        from += flags[i] * width;
    }
}

/* Moves the data into the arena where it fills most of its buffer, and otherwise copies it. */
static void *take_data(assembly *self, const hr_parquet_slice *slice, size_t size)
{
    if (!slice->whole || size <= slice->whole->capacity / 2)
        return memcpy(hr_arena_alloc(self->arena, size), slice->values.data, size);
    hr_buffer taken = *slice->whole;
    hr_arena_adopt(self->arena, taken.data, taken.capacity);
    *slice->whole = (hr_buffer){0};
    hr_buffer_reserve(slice->whole, size + size / 8 + HR_PARQUET_SLACK);
    return taken.data;
}

static void *place_values(assembly *self, const hr_parquet_slice *slice, const hr_array *array)
{
    const hr_parquet_values *values = &slice->values;
    size_t width = values->width, count = array->length;
    const uint8_t *flags = (const uint8_t *)self->flags.data;
    if (array->null_count == 0)
        return take_data(self, slice, count * width);
    char *to = hr_arena_alloc(self->arena, count * width);
    if (values->count == 0)
        memset(to, 0, count * width);
    else if (width == 1)
        spread(to, values->data, flags, count, 1);
    else if (width == 2)
        spread(to, values->data, flags, count, 2);
    else if (width == 4)
        spread(to, values->data, flags, count, 4);
    else if (width == 8)
        spread(to, values->data, flags, count, 8);
    else
        spread(to, values->data, flags, count, 16);
    return to;
}

static void place_bytes(assembly *self, const hr_parquet_slice *slice, hr_array *array)
{
    const hr_parquet_values *values = &slice->values;
    size_t count = array->length, size = (size_t)values->offsets[values->count];
    const uint8_t *flags = (const uint8_t *)self->flags.data;
    const int32_t *from = values->offsets;
    int32_t *offsets = HR_ARENA_ARRAY(self->arena, int32_t, count + 1);
    if (array->null_count == 0) {
        memcpy(offsets, from, (count + 1) * sizeof *offsets);
    } else {
        offsets[0] = 0;
        for (size_t i = 0; i < count; i++)
            offsets[i + 1] = *(from += flags[i]);
    }
    array->offsets = offsets;
    array->values = take_data(self, slice, size);
}

static bool set_values(assembly *self, const hr_parquet_node *leaf, hr_array *array)
{
    const hr_parquet_slice *slice = &self->slices[leaf->leaf];
    if (slice->values.count != array->length - array->null_count)
        return false;
    if (slice->values.width == 0) {
        place_bytes(self, slice, array);
    } else if (leaf->field->type == HR_FIELD_BOOLEAN) {
        uint8_t *bits = hr_arena_alloc(self->arena, (array->length + 7) / 8);
        hr_parquet_pack_flags(bits, place_values(self, slice, array), array->length);
        array->values = bits;
    } else {
        array->values = place_values(self, slice, array);
    }
    return true;
}

/* The list's rows have been counted already, so the offsets are not overrun. */
static bool set_offsets(assembly *self, const hr_parquet_node *list, hr_array *array)
{
    hr_parquet_levels levels = self->slices[list->leaf].levels;
    uint8_t present = list->present, defined = list->defined, repetition = list->repetition;
    int32_t *restrict offsets = HR_ARENA_ARRAY(self->arena, int32_t, array->length + 1), end = 0;
    size_t row = 0;
    bool was_element = false, stray = false;
    for (size_t i = 0; i < levels.count; i++) {
        bool is_element = levels.definition[i] > defined,
             is_inside = levels.repetition[i] > repetition;
        offsets[row] = end;
        row += (levels.definition[i] >= present) & !is_inside;
        end += is_element & (levels.repetition[i] <= repetition + 1);
        stray |=
            is_inside & !(is_element & was_element); /* goes on with a list that is not there */
        was_element = is_element;
    }
    offsets[row] = end;
    array->offsets = offsets;
    return !stray && row == array->length;
}

static bool assemble(assembly *self, const hr_parquet_node *node, const hr_array *parent,
                     hr_array *array);

static bool assemble_children(assembly *self, const hr_parquet_node *node, hr_array *array)
{
    hr_array *children = HR_ARENA_ARRAY(self->arena, hr_array, node->field->child_count);
    array->children = children;
    for (size_t i = 0; i < node->field->child_count; i++) {
        if (node == &self->schema->root && self->schema->unused && self->schema->unused[i]) {
            children[i] = (hr_array){0};
            continue;
        }
        children[i] =
            (hr_array){array->offsets ? (size_t)array->offsets[array->length] : array->length};
        if (!assemble(self, &node->children[i], array->offsets ? NULL : array, &children[i]))
            return false;
    }
    return true;
}

/* `array` comes with its length. `parent` is the struct that it is in, if it is in one. */
static bool assemble(assembly *self, const hr_parquet_node *node, const hr_array *parent,
                     hr_array *array)
{
    hr_field_type type = node->field->type;
    if (!set_validity(self, node, array) || !nulls_agree(node->field, array, parent))
        return contradiction(self, node);
    if (type < HR_FIELD_LIST)
        return set_values(self, node, array) || contradiction(self, node);
    if (type != HR_FIELD_STRUCT && !set_offsets(self, node, array))
        return contradiction(self, node);
    return assemble_children(self, node, array);
}

bool hr_parquet_assemble(const hr_parquet_schema *schema, const hr_parquet_slice *slices,
                         size_t count, hr_arena *arena, hr_array *records, hr_error *error)
{
    assembly self = {schema, slices, arena, error};
    *records = (hr_array){count};
    bool assembled = assemble_children(&self, &schema->root, records);
    hr_buffer_clear(&self.flags);
    return assembled;
}
