/* The part of a cast that changes values, as opposed to matching children. */
#pragma once

#include <headrace/record.h>

/* The cast of one array. */
typedef struct hr_casting {
    const hr_field *from, *to;
    const hr_array *array;
    hr_arena *arena;
    struct hr_casting *parent;
    const char **causes; /* only the outermost has them */
} hr_casting;

/* Blames the outermost row that `row` is in, unless it has a cause already. */
void hr_casting_refuse(hr_casting *job, size_t row, const char *why);
/* For any two fields but nested ones of the same kind. */
hr_array hr_cast_values(hr_casting *job);
