/* A batch for expressions to be evaluated against, without the engine. */
#pragma once

#include "base/arena.h"
#include "expr/expr.h"

typedef struct table {
    size_t rows;
    const char *names[32]; /* the first NULL ends them */
    hr_column columns[32];
} table;

/* The result and the scratch space are both in `arena`. */
hr_expr_input table_input(const table *source, hr_arena *arena);
/* One row, from an array of names and values. */
#define ONE_ROW(pairs, arena) one_row(pairs, G_N_ELEMENTS(pairs), arena)
hr_expr_input one_row(const char *const pairs[][2], size_t count, hr_arena *arena);
/* The row's text, or "error: " and its cause. */
const char *evaluation_text(hr_evaluation result, size_t row, hr_arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_expr, hr_expr_free)
