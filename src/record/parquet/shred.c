#include "record/parquet/shred.h"

/* Some rows of an array. */
typedef struct span {
    const hr_array *array;
    size_t start, end;
} span;

static void *scratch(hr_buffer *buffer, size_t size)
{
    return hr_buffer_reserve(buffer, size + HR_PARQUET_SLACK);
}

/* ---- Values. Each loop writes every row, and moves on only from those that are not null. ---- */

HR_PARQUET_TEMPLATE size_t gather_numbers(span rows, size_t width, char *out, size_t stored_width)
{
    const hr_array array = *rows.array;
    hr_field_type type = width == 1   ? HR_FIELD_INT8
                         : width == 2 ? HR_FIELD_INT16
                         : width == 4 ? HR_FIELD_INT32
                                      : HR_FIELD_INT64;
    size_t count = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        int64_t value = 0;
        if (width < stored_width)
            value = hr_array_integer(&array, type, row);
        else
            memcpy(&value, (const char *)array.values + row * width, stored_width);
        memcpy(out + count * stored_width, &value, stored_width);
        count += !hr_array_is_null(&array, row);
    }
    return count;
}

static size_t gather_booleans(span rows, uint8_t *out)
{
    const hr_array array = *rows.array;
    size_t count = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        out[count] = hr_bit(array.values, row);
        count += !hr_array_is_null(&array, row);
    }
    return count;
}

static size_t gather_decimals(span rows, char *out, size_t stored_width)
{
    const hr_array array = *rows.array;
    size_t count = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        __uint128_t value = (__uint128_t)((const hr_decimal *)array.values)[row]
                            << (128 - 8 * stored_width);
        uint64_t halves[] = {GUINT64_TO_BE((uint64_t)(value >> 64)),
                             GUINT64_TO_BE((uint64_t)value)};
        memcpy(out + count * stored_width, halves, sizeof halves);
        count += !hr_array_is_null(&array, row);
    }
    return count;
}

/* A null is empty, so dropping its offset is all that it takes. */
static size_t gather_offsets(span rows, int32_t *out)
{
    const hr_array array = *rows.array;
    size_t count = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        out[count] = array.offsets[row];
        count += !hr_array_is_null(&array, row);
    }
    out[count] = array.offsets[rows.end];
    return count;
}

static hr_parquet_values stored_values(const hr_parquet_node *leaf, span rows, hr_buffer *buffer)
{
    const hr_array *array = rows.array;
    hr_field_type type = leaf->field->type;
    size_t count = rows.end - rows.start, width = hr_field_width(type), stored = leaf->width;
    const char *data = stored || array->values ? array->values : ""; /* strings may all be empty */
    if (count == 0)
        return (hr_parquet_values){0};
    if (array->null_count == 0 && width == stored && type != HR_FIELD_DECIMAL)
        return (hr_parquet_values){count, width, data + rows.start * width,
                                   width ? NULL : array->offsets + rows.start};
    void *out = scratch(buffer, count * (stored ? stored : sizeof(int32_t)));
    if (stored == 0)
        return (hr_parquet_values){gather_offsets(rows, out), 0, data, out};
    if (type == HR_FIELD_BOOLEAN)
        count = gather_booleans(rows, out);
    else if (type == HR_FIELD_DECIMAL)
        count = gather_decimals(rows, out, stored);
    else if (stored == 8)
        count = gather_numbers(rows, 8, out, 8);
    else
        count = width == 1   ? gather_numbers(rows, 1, out, 4)
                : width == 2 ? gather_numbers(rows, 2, out, 4)
                : width == 4 ? gather_numbers(rows, 4, out, 4)
                             : gather_numbers(rows, 8, out, 4);
    return (hr_parquet_values){count, stored, out};
}

/* ---- Levels, which each field works out from its parent's ---- */

static const uint8_t *define(const hr_parquet_node *node, span rows, hr_parquet_levels above,
                             hr_buffer *buffer)
{
    uint8_t *restrict levels = scratch(buffer, above.count);
    const uint8_t *validity = rows.array->validity;
    uint8_t present = node->present;
    if (rows.array->null_count == 0) {
        for (size_t i = 0; i < above.count; i++)
            levels[i] = above.definition[i] + (above.definition[i] >= present);
    } else {
        for (size_t i = 0, row = rows.start; i < above.count; i++) {
            bool has_row = above.definition[i] >= present;
            levels[i] = above.definition[i] + (has_row && hr_bit(validity, row));
            row += has_row;
        }
    }
    return levels;
}

/* Gives each element of a list an entry. An empty or absent list keeps the one that it has. */
static hr_parquet_levels expand(const hr_parquet_node *list, span rows, hr_parquet_levels above,
                                hr_buffer *definition_buffer, hr_buffer *repetition_buffer)
{
    const int32_t *offset = rows.array->offsets + rows.start;
    size_t most = above.count + (size_t)(rows.array->offsets[rows.end] - *offset), count = 0;
    uint8_t present = list->present;
    uint8_t *definition = memset(scratch(definition_buffer, most), list->defined + 1, most);
    uint8_t *repetition = memset(scratch(repetition_buffer, most), list->repetition + 1, most);
    for (size_t i = 0; i < above.count; i++) {
        size_t length = 0;
        if (above.definition[i] >= present) {
            length = (size_t)(offset[1] - offset[0]);
            offset++;
        }
        definition[count] = above.definition[i] + (length > 0);
        repetition[count] = above.repetition[i];
        count += length + (length == 0);
    }
    return (hr_parquet_levels){count, definition, repetition};
}

static bool shred_leaf(hr_parquet_shredder *self, const hr_parquet_node *leaf, span rows,
                       hr_parquet_levels levels, hr_error *error)
{
    hr_parquet_values values = stored_values(leaf, rows, &self->values);
    if (rows.array->null_count &&
        values.count != hr_parquet_count_level(levels.definition, levels.count, leaf->defined))
        return hr_fail(error, "it has a null, which its schema does not allow");
    return hr_parquet_column_add(&self->columns[leaf->leaf], levels, &values, error);
}

static bool shred(hr_parquet_shredder *self, const hr_parquet_node *node, span rows,
                  hr_parquet_levels levels, size_t depth, hr_error *error)
{
    const hr_field *field = node->field;
    if (field->nullable)
        levels.definition = define(node, rows, levels, &self->depths[depth].definition);
    if (field->type < HR_FIELD_LIST)
        return shred_leaf(self, node, rows, levels, error) || hr_parquet_blame(node, error);
    span inner = rows;
    if (field->type != HR_FIELD_STRUCT) {
        levels = expand(node, rows, levels, &self->depths[depth].element_definition,
                        &self->depths[depth].element_repetition);
        inner.start = (size_t)rows.array->offsets[rows.start];
        inner.end = (size_t)rows.array->offsets[rows.end];
    }
    for (size_t i = 0; i < field->child_count; i++) {
        inner.array = &rows.array->children[i];
        if (!shred(self, &node->children[i], inner, levels, depth + 1, error))
            return false;
    }
    return true;
}

bool hr_parquet_shred(hr_parquet_shredder *shredder, const hr_parquet_node *root,
                      const hr_array *records, size_t start, size_t end, hr_error *error)
{
    const uint8_t *zeros = memset(scratch(&shredder->zeros, end - start), 0, end - start);
    return shred(shredder, root, (span){records, start, end},
                 (hr_parquet_levels){end - start, zeros, zeros}, 0, error);
}

void hr_parquet_shredder_clear(hr_parquet_shredder *shredder)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shredder->depths); i++) {
        hr_buffer_clear(&shredder->depths[i].definition);
        hr_buffer_clear(&shredder->depths[i].element_definition);
        hr_buffer_clear(&shredder->depths[i].element_repetition);
    }
    hr_buffer_clear(&shredder->zeros);
    hr_buffer_clear(&shredder->values);
}
