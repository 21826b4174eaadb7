/* A node's value in every row of a batch.
 *
 * Events repeat themselves: few hosts, one hour. So a vector lists its entries once and gives each
 * row a code, and all work is done for each entry, not for each row. */
#pragma once

#include "expr/tree.h"

typedef struct hr_vector {
    size_t size; /* entries */
    /* NULL for an attribute that is still as it came: then each row of `column` is an entry. */
    const hr_value *values;
    const uint32_t *codes; /* the entry of each row; NULL if `size` is 1 */
    hr_column column;
} hr_vector;

hr_vector hr_vector_constant(hr_arena *arena, hr_value value);
hr_vector hr_vector_of_column(hr_arena *arena, hr_column column, size_t rows);
/* Becomes a constant if the values are all the same. */
hr_vector hr_vector_of_values(const hr_value *values, size_t size, const uint32_t *codes);

static inline hr_value hr_vector_entry(const hr_vector *vector, size_t entry)
{
    if (vector->values)
        return vector->values[entry];
    if (vector->column.kind == HR_COLUMN_TEXT)
        return hr_text_value(vector->column.texts[entry]);
    int64_t integer = vector->column.integers[entry];
    return integer == HR_NO_INTEGER ? HR_NULL_VALUE : hr_integer_value(integer);
}

static inline hr_value hr_vector_row(const hr_vector *vector, size_t row)
{
    if (vector->codes)
        return vector->values[vector->codes[row]];
    return hr_vector_entry(vector, vector->values ? 0 : row);
}

/* The results of these three have `values`. */
hr_vector hr_vector_list(hr_arena *arena, hr_vector vector);
hr_vector hr_vector_convert(hr_workspace *work, hr_vector vector, hr_type type);
/* Keeps one time for each period of a call. `arguments` are its constant ones, from index 1. */
hr_vector hr_vector_by_period(hr_arena *arena, hr_vector times, size_t rows, const hr_node *call,
                              const hr_value *arguments);
