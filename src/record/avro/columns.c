#include "record/avro/columns.h"

#include "base/utf8.h"
#include "record/format.h"
#include "record/hybrid_calendar.h"

static size_t slot_size(const hr_field *field)
{
    if (hr_field_has_offsets(field->type))
        return sizeof(int32_t);
    return field->type == HR_FIELD_BOOLEAN ? 1 : hr_field_width(field->type);
}

/* `rows` is NULL for the first column of its level. */
static void init(hr_avro_column *column, const hr_field *field, hr_avro_column *parent,
                 hr_avro_rows *rows, hr_arena *arena)
{
    if (!rows) {
        rows = HR_ARENA_ARRAY(arena, hr_avro_rows, 1);
        *rows = (hr_avro_rows){0};
    }
    *column = (hr_avro_column){
        .field = field,
        .rows = rows,
        .parent = parent,
        .children = HR_ARENA_ARRAY(arena, hr_avro_column, field->child_count),
        .next = rows->first,
    };
    rows->first = column;
    rows->row_bytes += MAX(slot_size(field) + field->nullable, 1);
    for (size_t i = 0; i < field->child_count; i++)
        init(&column->children[i], &field->children[i], column,
             field->type == HR_FIELD_STRUCT ? rows : NULL, arena);
}

hr_avro_column *hr_avro_columns_new(const hr_field *schema, hr_arena *arena)
{
    hr_avro_column *root = HR_ARENA_ARRAY(arena, hr_avro_column, 1);
    init(root, schema, NULL, NULL, arena);
    return root;
}

void hr_avro_columns_clear(hr_avro_column *column)
{
    for (size_t i = 0; i < column->field->child_count; i++)
        hr_avro_columns_clear(&column->children[i]);
    g_clear_pointer(&column->slots, g_free);
    g_clear_pointer(&column->present, g_free);
    hr_buffer_clear(&column->bytes);
    column->rows->length = column->rows->capacity = 0;
}

static void *grow_zeroed(void *block, size_t size, size_t new_size)
{
    char *grown = g_realloc(block, new_size + 1);
    memset(grown + size, 0, new_size - size);
    return grown;
}

void hr_avro_rows_grow(hr_avro_rows *rows, size_t more)
{
    size_t old = rows->capacity;
    rows->capacity = MAX(rows->length + more, old + old / 2);
    for (hr_avro_column *column = rows->first; column; column = column->next) {
        size_t size = slot_size(column->field);
        column->slots = grow_zeroed(column->slots, old * size, rows->capacity * size);
        if (column->field->nullable)
            column->present = grow_zeroed(column->present, old, rows->capacity);
    }
}

bool hr_avro_blame(const hr_avro_column *column, hr_error *error)
{
    if (!column || !column->parent)
        return false;
    g_autoptr(GString) path = g_string_new(column->field->name);
    for (column = column->parent; column->parent; column = column->parent)
        g_string_prepend(g_string_prepend_c(path, '.'), column->field->name);
    return hr_fail(error, "column '%.400s': %s", path->str, error->message);
}

/* ---- From slots to arrays. Each step leaves its slots zero for the next batch. ---- */

/* Packs bytes that are 0 or 1, and counts the ones. */
static const uint8_t *take_bits(uint8_t *bytes, size_t length, hr_arena *arena, size_t *ones)
{
    uint8_t *bits = hr_arena_alloc(arena, (length + 7) / 8);
    size_t sum = 0;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        if (length - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, length - at);
        bits[at / 8] = (uint8_t)(word * 0x0102040810204080 >> 56);
        sum += word * 0x0101010101010101 >> 56;
    }
    if (length)
        memset(bytes, 0, length);
    *ones = sum;
    return bits;
}

static const int32_t *take_offsets(int32_t *lengths, size_t length, hr_arena *arena)
{
    int32_t *offsets = HR_ARENA_ARRAY(arena, int32_t, length + 1), sum = 0;
    for (size_t i = 0; i < length; i++) {
        offsets[i] = sum;
        sum += lengths[i];
        lengths[i] = 0;
    }
    offsets[length] = sum;
    return offsets;
}

static const void *take_values(void *slots, size_t size, hr_arena *arena)
{
    void *values = hr_arena_alloc(arena, size);
    if (size) {
        memcpy(values, slots, size);
        memset(slots, 0, size);
    }
    return values;
}

static const void *take_bytes(hr_buffer *bytes, hr_arena *arena)
{
    if (bytes->size == 0)
        return "";
    hr_buffer full = *bytes;
    hr_arena_adopt(arena, full.data, full.capacity);
    *bytes = (hr_buffer){0};
    hr_buffer_reserve(bytes, full.size + full.size / 8);
    return full.data;
}

/* `array` comes with the validity of the struct that it is in, which it keeps if it has none. */
static bool finish(hr_avro_column *column, hr_arena *arena, hr_array *array, size_t *culprit,
                   hr_error *error)
{
    const hr_field *field = column->field;
    size_t length = array->length = column->rows->length, ones = 0;
    if (field->nullable && column->parent) {
        const uint8_t *bits = take_bits(column->present, length, arena, &ones);
        array->null_count = length - ones;
        array->validity = array->null_count ? bits : NULL;
    }
    if (field->type == HR_FIELD_BOOLEAN) {
        array->values = take_bits(column->slots, length, arena, &ones);
    } else if (hr_field_has_offsets(field->type)) {
        array->offsets = take_offsets(column->slots, length, arena);
        array->values = take_bytes(&column->bytes, arena);
    } else {
        if (column->is_hybrid)
            hr_rebase_hybrid(field, column->slots, length);
        array->values = take_values(column->slots, length * slot_size(field), arena);
    }
    if (field->type == HR_FIELD_STRING &&
        (*culprit = hr_first_not_utf8(array->values, array->offsets, length)) < length) {
        hr_fail(error, "a string is not UTF-8; read it with a schema that makes it bytes");
        return hr_avro_blame(column, error);
    }

    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, field->child_count);
    array->children = children;
    for (size_t i = 0; i < field->child_count; i++) {
        children[i] = (hr_array){0};
        if (!array->offsets)
            children[i] = (hr_array){.null_count = array->null_count, .validity = array->validity};
        if (finish(&column->children[i], arena, &children[i], culprit, error))
            continue;
        if (array->offsets) {
            size_t item = *culprit;
            for (*culprit = 0; (size_t)array->offsets[*culprit + 1] <= item;)
                ++*culprit;
        }
        return false;
    }
    if (!column->parent || column->parent->rows != column->rows)
        column->rows->length = 0;
    return true;
}

/* What the columns hold on to between batches. */
static size_t footprint(const hr_avro_column *column)
{
    size_t size = column->rows->capacity * (slot_size(column->field) + 1);
    for (size_t i = 0; i < column->field->child_count; i++)
        size += footprint(&column->children[i]);
    return size;
}

bool hr_avro_columns_finish(hr_avro_column *root, hr_arena *arena, hr_array *records,
                            size_t *culprit, hr_error *error)
{
    *records = (hr_array){0};
    if (!finish(root, arena, records, culprit, error))
        return false;
    /* Otherwise each list would keep the room of its own largest batch. */
    if (footprint(root) > 4 * HR_BATCH_BYTES)
        hr_avro_columns_clear(root);
    return true;
}
