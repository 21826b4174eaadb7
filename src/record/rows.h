/* Picking and joining rows of any type. Results are in `arena`. */
#pragma once

#include "record/builder.h"

/* A row may be picked more than once. */
hr_array hr_array_take(const hr_field *field, const hr_array *array, const uint32_t *rows,
                       size_t count, hr_arena *arena);
/* Shares the values with the original. */
hr_array hr_array_slice(const hr_field *field, const hr_array *array, size_t start, size_t count,
                        hr_arena *arena);
/* The same records with one more column, at the end. `schema` is the one without it. */
const hr_field *hr_schema_with_column(const hr_field *schema, hr_field column, hr_arena *arena);
hr_array hr_array_with_column(const hr_field *schema, const hr_array *records, hr_array column,
                              hr_arena *arena);
/* `array` has the builder's type. */
void hr_builder_add_rows(hr_builder *builder, const hr_array *array, size_t start, size_t count);
/* The memory that its values take. */
size_t hr_array_size(const hr_field *field, const hr_array *array);
/* The size of `values` alone. */
size_t hr_array_values_size(const hr_field *field, const hr_array *array);
