#include "record/rows.h"

static size_t bitmap_size(size_t bits)
{
    return (bits + 7) / 8;
}

/* The bits at `rows` or, without those, from `start` on. */
static uint8_t *pick_bits(const uint8_t *bits, const uint32_t *rows, size_t start, size_t count,
                          hr_arena *arena)
{
    uint8_t *picked = memset(hr_arena_alloc(arena, bitmap_size(count)), 0, bitmap_size(count));
    for (size_t i = 0; i < count; i++)
        picked[i / 8] |= (unsigned)hr_bit(bits, rows ? rows[i] : start + i) << i % 8;
    return picked;
}

/* What a selection and a slice have in common: all that is bits. */
static hr_array pick(const hr_field *field, const hr_array *array, const uint32_t *rows,
                     size_t start, size_t count, hr_arena *arena)
{
    hr_array picked = {count, .values = array->values};
    if (field->type == HR_FIELD_BOOLEAN)
        picked.values = pick_bits(array->values, rows, start, count, arena);
    if (!array->validity)
        return picked;
    const uint8_t *validity = pick_bits(array->validity, rows, start, count, arena);
    picked.null_count = count;
    for (size_t i = 0; i < bitmap_size(count); i++)
        picked.null_count -= (size_t)__builtin_popcount(validity[i]);
    picked.validity = picked.null_count ? validity : NULL;
    return picked;
}

static inline void gather(char *out, const char *values, const uint32_t *rows, size_t count,
                          size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, values + rows[i] * width, width);
}

static const void *take_fixed(const void *values, size_t width, const uint32_t *rows, size_t count,
                              hr_arena *arena)
{
    char *out = hr_arena_alloc(arena, count * width);
    /* The common widths get loops of their own. */
    if (width == sizeof(int64_t))
        gather(out, values, rows, count, sizeof(int64_t));
    else if (width == sizeof(int32_t))
        gather(out, values, rows, count, sizeof(int32_t));
    else
        gather(out, values, rows, count, width);
    return out;
}

static const int32_t *take_offsets(const int32_t *offsets, const uint32_t *rows, size_t count,
                                   hr_arena *arena)
{
    int32_t *taken = HR_ARENA_ARRAY(arena, int32_t, count + 1);
    int64_t end = taken[0] = 0;
    for (size_t i = 0; i < count; i++) {
        end += offsets[rows[i] + 1] - offsets[rows[i]];
        taken[i + 1] = (int32_t)end;
    }
    g_assert(end <= INT32_MAX);
    return taken;
}

hr_array hr_array_take(const hr_field *field, const hr_array *array, const uint32_t *rows,
                       size_t count, hr_arena *arena)
{
    hr_array taken = pick(field, array, rows, 0, count, arena);
    if (hr_field_width(field->type))
        taken.values = take_fixed(array->values, hr_field_width(field->type), rows, count, arena);
    if (hr_field_has_offsets(field->type))
        taken.offsets = take_offsets(array->offsets, rows, count, arena);
    if (field->type == HR_FIELD_STRING || field->type == HR_FIELD_BINARY) {
        char *values = hr_arena_alloc(arena, (size_t)taken.offsets[count]);
        for (size_t i = 0; i < count; i++) {
            hr_bytes value = hr_array_bytes(array, rows[i]);
            memcpy(values + taken.offsets[i], value.data, value.size);
        }
        taken.values = values;
    }

    g_autofree uint32_t *items = NULL;
    if (field->type == HR_FIELD_LIST || field->type == HR_FIELD_MAP) {
        items = g_new(uint32_t, (size_t)taken.offsets[count] + 1);
        for (size_t i = 0; i < count; i++)
            for (int32_t at = taken.offsets[i]; at < taken.offsets[i + 1]; at++)
                items[at] = (uint32_t)(array->offsets[rows[i]] + (at - taken.offsets[i]));
        rows = items;
        count = (size_t)taken.offsets[count];
    }
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = hr_array_take(&field->children[i], &array->children[i], rows, count, arena);
    taken.children = children;
    return taken;
}

hr_array hr_array_slice(const hr_field *field, const hr_array *array, size_t start, size_t count,
                        hr_arena *arena)
{
    g_assert(start + count <= array->length);
    if (count == array->length)
        return *array;
    hr_array slice = pick(field, array, NULL, start, count, arena);
    if (hr_field_width(field->type))
        slice.values = (const char *)array->values + start * hr_field_width(field->type);
    if (hr_field_has_offsets(field->type)) {
        int32_t *offsets = HR_ARENA_ARRAY(arena, int32_t, count + 1);
        for (size_t i = 0; i <= count; i++)
            offsets[i] = array->offsets[start + i] - array->offsets[start];
        if (!field->child_count)
            slice.values = (const char *)array->values + array->offsets[start];
        slice.offsets = offsets;
        start = (size_t)array->offsets[start];
        count = (size_t)offsets[count];
    }
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = hr_array_slice(&field->children[i], &array->children[i], start, count, arena);
    slice.children = children;
    return slice;
}

/* Rows that are all null, or none of them. */
static void add_run(hr_builder *builder, const hr_array *array, size_t start, size_t count)
{
    const hr_field *field = builder->field;
    if (hr_array_is_null(array, start)) {
        while (count--)
            hr_builder_add_null(builder);
        return;
    }
    if (field->type == HR_FIELD_BOOLEAN) {
        for (size_t row = start; row < start + count; row++)
            hr_builder_add_boolean(builder, hr_bit(array->values, row));
        return;
    }
    size_t width = hr_field_width(field->type);
    if (hr_field_has_offsets(field->type)) {
        const int32_t *offsets = array->offsets + start;
        size_t base = field->child_count ? builder->children->length : builder->values.size;
        for (size_t i = 1; i <= count; i++)
            hr_builder_end_at(builder, base + (size_t)(offsets[i] - offsets[0]));
        start = (size_t)offsets[0];
        count = (size_t)(offsets[count] - offsets[0]);
        width = !field->child_count;
    } else {
        builder->length += count;
    }
    if (width && count)
        hr_put_raw(&builder->values, (const char *)array->values + start * width, count * width);
    for (size_t i = 0; i < field->child_count; i++)
        hr_builder_add_rows(&builder->children[i], &array->children[i], start, count);
}

void hr_builder_add_rows(hr_builder *builder, const hr_array *array, size_t start, size_t count)
{
    for (size_t end = start + count, next; start < end; start = next) {
        next = array->validity ? start + 1 : end;
        while (next < end && hr_array_is_null(array, next) == hr_array_is_null(array, start))
            next++;
        add_run(builder, array, start, next - start);
    }
}

size_t hr_array_values_size(const hr_field *field, const hr_array *array)
{
    if (field->type == HR_FIELD_STRING || field->type == HR_FIELD_BINARY)
        return (size_t)array->offsets[array->length];
    return field->type == HR_FIELD_BOOLEAN ? bitmap_size(array->length)
                                           : array->length * hr_field_width(field->type);
}

size_t hr_array_size(const hr_field *field, const hr_array *array)
{
    size_t size = hr_array_values_size(field, array);
    if (hr_field_has_offsets(field->type))
        size += array->length * sizeof(int32_t);
    for (size_t i = 0; i < field->child_count; i++)
        size += hr_array_size(&field->children[i], &array->children[i]);
    return size;
}

const hr_field *hr_schema_with_column(const hr_field *schema, hr_field column, hr_arena *arena)
{
    hr_field *wider = HR_ARENA_ARRAY(arena, hr_field, schema->child_count + 2), *fields = wider + 1;
    for (size_t i = 0; i < schema->child_count; i++)
        fields[i] = schema->children[i];
    *wider = *schema;
    wider->children = fields;
    fields[wider->child_count++] = column;
    return wider;
}

hr_array hr_array_with_column(const hr_field *schema, const hr_array *records, hr_array column,
                              hr_arena *arena)
{
    hr_array wider = *records, *columns = HR_ARENA_ARRAY(arena, hr_array, schema->child_count + 1);
    for (size_t i = 0; i < schema->child_count; i++)
        columns[i] = records->children[i];
    columns[schema->child_count] = column;
    wider.children = columns;
    return wider;
}
