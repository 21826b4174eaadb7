/* Builds an array a value at a time. A nested value is added to the children first, and then
 * ended in the parent. The caller keeps each array's values below 2 GiB. */
#pragma once

#include "base/buffer.h"

#include <headrace/record.h>

typedef struct hr_builder {
    const hr_field *field;
    size_t length, null_count;
    hr_buffer nulls; /* a set bit for each null row, as far as the last of them */
    hr_buffer values, offsets;
    struct hr_builder *children;
} hr_builder;

/* `field` must outlive it. */
hr_builder *hr_builder_new(const hr_field *field);
void hr_builder_free(hr_builder *builder);
/* Moves what was built into `arena`, and leaves the builder empty. */
hr_array hr_builder_finish(hr_builder *builder, hr_arena *arena);
/* Drops the rows from `length` on, with any that is only partly added. */
void hr_builder_truncate(hr_builder *builder, size_t length);
/* The memory that its rows take, children included. */
size_t hr_builder_size(const hr_builder *builder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_builder, hr_builder_free)

void hr_builder_add_null(hr_builder *builder);
void hr_builder_add_boolean(hr_builder *builder, bool value);

/* `size` is the field's width. */
static inline void hr_builder_add_fixed(hr_builder *builder, const void *value, size_t size)
{
    hr_put_raw(&builder->values, value, size);
    builder->length++;
}

/* For an integer, date, time or timestamp field, whose range the caller has checked. */
static inline void hr_builder_add_integer(hr_builder *builder, int64_t value)
{
    _Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "a narrower value is the first bytes");
    memcpy(hr_buffer_reserve(&builder->values, sizeof value), &value, sizeof value);
    builder->values.size += hr_field_width(builder->field->type);
    builder->length++;
}

static inline void hr_builder_end_at(hr_builder *builder, size_t offset)
{
    hr_put_raw(&builder->offsets, &(int32_t){(int32_t)offset}, sizeof(int32_t));
    builder->length++;
}

/* Ends a string or binary value whose bytes were put straight into `values`. */
static inline void hr_builder_end_bytes(hr_builder *builder)
{
    hr_builder_end_at(builder, builder->values.size);
}

static inline void hr_builder_add_bytes(hr_builder *builder, hr_bytes value)
{
    hr_put_raw(&builder->values, value.data, value.size);
    hr_builder_end_bytes(builder);
}

/* Ends a list or a map. */
static inline void hr_builder_end_list(hr_builder *builder)
{
    hr_builder_end_at(builder, builder->children->length);
}

static inline void hr_builder_end_struct(hr_builder *builder)
{
    builder->length++;
}
