/* Fills a column row by row, in order. It stays a constant, which takes no memory and is quick
 * downstream, until a row differs from the first. */
#pragma once

#include <headrace/types.h>

/* Both start zeroed. */
typedef struct hr_text_builder {
    hr_bytes first;
    hr_bytes *rows;
} hr_text_builder;

typedef struct hr_integer_builder {
    int64_t first;
    int64_t *rows;
} hr_integer_builder;

static inline void hr_text_put(hr_text_builder *builder, hr_arena *arena, size_t row, size_t count,
                               hr_bytes value)
{
    if (!builder->rows) {
        if (row == 0)
            builder->first = value;
        if (hr_bytes_equal(builder->first, value))
            return;
        builder->rows = HR_ARENA_ARRAY(arena, hr_bytes, count);
        for (size_t i = 0; i < row; i++)
            builder->rows[i] = builder->first;
    }
    builder->rows[row] = value;
}

static inline void hr_integer_put(hr_integer_builder *builder, hr_arena *arena, size_t row,
                                  size_t count, int64_t value)
{
    if (!builder->rows) {
        if (row == 0)
            builder->first = value;
        if (builder->first == value)
            return;
        builder->rows = HR_ARENA_ARRAY(arena, int64_t, count);
        for (size_t i = 0; i < row; i++)
            builder->rows[i] = builder->first;
    }
    builder->rows[row] = value;
}

static inline hr_column hr_text_column(const hr_text_builder *builder)
{
    return builder->rows ? hr_column_texts(builder->rows) : hr_column_constant(builder->first);
}

static inline hr_column hr_integer_column(const hr_integer_builder *builder, hr_arena *arena)
{
    return builder->rows ? hr_column_integers(builder->rows)
                         : hr_column_constant(hr_integer_text(arena, builder->first));
}
