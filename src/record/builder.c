#include "record/builder.h"

static void start(hr_builder *builder)
{
    builder->length = builder->null_count = 0;
    if (hr_field_has_offsets(builder->field->type))
        hr_put_raw(&builder->offsets, &(int32_t){0}, sizeof(int32_t));
}

static void init(hr_builder *builder, const hr_field *field)
{
    builder->field = field;
    builder->children = g_new0(hr_builder, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        init(&builder->children[i], &field->children[i]);
    start(builder);
}

hr_builder *hr_builder_new(const hr_field *field)
{
    hr_builder *builder = g_new0(hr_builder, 1);
    init(builder, field);
    return builder;
}

static void clear(hr_builder *builder)
{
    for (size_t i = 0; i < builder->field->child_count; i++)
        clear(&builder->children[i]);
    g_free(builder->children);
    hr_buffer_clear(&builder->nulls);
    hr_buffer_clear(&builder->values);
    hr_buffer_clear(&builder->offsets);
}

void hr_builder_free(hr_builder *builder)
{
    if (builder)
        clear(builder);
    g_free(builder);
}

/* Makes a bitmap hold `count` bits, of which any new ones and those beyond are clear. */
static uint8_t *resize_bits(hr_buffer *bits, size_t count)
{
    size_t size = (count + 7) / 8;
    if (size > bits->size)
        memset(hr_buffer_reserve(bits, size - bits->size), 0, size - bits->size);
    bits->size = size;
    uint8_t *bytes = (uint8_t *)bits->data;
    if (count % 8)
        bytes[size - 1] &= (1U << count % 8) - 1;
    return bytes;
}

static void add_bit(hr_buffer *bits, size_t index, bool value)
{
    resize_bits(bits, index + 1)[index / 8] |= (unsigned)value << index % 8;
}

void hr_builder_add_boolean(hr_builder *builder, bool value)
{
    add_bit(&builder->values, builder->length++, value);
}

void hr_builder_add_null(hr_builder *builder)
{
    hr_field_type type = builder->field->type;
    add_bit(&builder->nulls, builder->length, true);
    builder->null_count++;
    if (type == HR_FIELD_BOOLEAN) {
        hr_builder_add_boolean(builder, false);
    } else if (type == HR_FIELD_STRUCT) {
        for (size_t i = 0; i < builder->field->child_count; i++)
            hr_builder_add_null(&builder->children[i]);
        hr_builder_end_struct(builder);
    } else if (hr_field_has_offsets(type)) {
        hr_builder_end_at(builder,
                          builder->children ? builder->children->length : builder->values.size);
    } else {
        hr_builder_add_fixed(builder, &(hr_decimal){0}, hr_field_width(type));
    }
}

void hr_builder_truncate(hr_builder *builder, size_t length)
{
    g_assert(length <= builder->length);
    hr_field_type type = builder->field->type;
    size_t marked = builder->nulls.size * 8;
    for (size_t row = length; row < MIN(builder->length, marked); row++)
        builder->null_count -= hr_bit((const uint8_t *)builder->nulls.data, row);
    resize_bits(&builder->nulls, MIN(length, marked));
    builder->length = length;

    size_t inner = length;
    if (hr_field_has_offsets(type)) {
        builder->offsets.size = (length + 1) * sizeof(int32_t);
        inner = (size_t)((const int32_t *)builder->offsets.data)[length];
    }
    for (size_t i = 0; i < builder->field->child_count; i++)
        hr_builder_truncate(&builder->children[i], inner);
    if (type == HR_FIELD_BOOLEAN)
        resize_bits(&builder->values, length);
    else if (type == HR_FIELD_STRING || type == HR_FIELD_BINARY)
        builder->values.size = inner;
    else
        builder->values.size = length * hr_field_width(type);
}

size_t hr_builder_size(const hr_builder *builder)
{
    size_t size = builder->nulls.size + builder->values.size + builder->offsets.size;
    for (size_t i = 0; i < builder->field->child_count; i++)
        size += hr_builder_size(&builder->children[i]);
    return size;
}

/* The next batch is likely to be as large, so the buffer starts again at this size. */
static void *hand_over(hr_buffer *buffer, hr_arena *arena)
{
    if (buffer->size == 0)
        return hr_arena_alloc(arena, 0);
    hr_buffer full = *buffer;
    hr_arena_adopt(arena, full.data, full.capacity);
    *buffer = (hr_buffer){0};
    hr_buffer_reserve(buffer, full.size + full.size / 8);
    return full.data;
}

hr_array hr_builder_finish(hr_builder *builder, hr_arena *arena)
{
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, builder->field->child_count);
    for (size_t i = 0; i < builder->field->child_count; i++)
        children[i] = hr_builder_finish(&builder->children[i], arena);
    hr_array array = {builder->length, builder->null_count, .children = children};
    array.values = hand_over(&builder->values, arena);
    if (hr_field_has_offsets(builder->field->type))
        array.offsets = hand_over(&builder->offsets, arena);
    if (builder->null_count) {
        uint8_t *bits = resize_bits(&builder->nulls, builder->length);
        for (size_t i = 0; i < builder->nulls.size; i++)
            bits[i] = (uint8_t)~bits[i];
        resize_bits(&builder->nulls, builder->length);
        array.validity = hand_over(&builder->nulls, arena);
    }
    builder->nulls.size = 0;
    start(builder);
    return array;
}
