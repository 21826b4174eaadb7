/* The evaluator, for functions that drive it themselves. Its entries for a batch are in expr.h. */
#pragma once

#include "expr/expr.h"
#include "expr/vector.h"

typedef struct hr_evaluator {
    const hr_expr_input *input;
    const uint32_t *input_rows; /* which row of the input each row is; NULL if simply all of them */
    size_t rows;
    hr_workspace *work;
    const hr_vector *item; /* each row's value of the nearest subject with many values */
} hr_evaluator;

static inline uint32_t hr_evaluator_input_row(const hr_evaluator *self, size_t row)
{
    return self->input_rows ? self->input_rows[row] : (uint32_t)row;
}

/* An attribute, by row of the input. */
hr_vector hr_evaluator_look_up(const hr_evaluator *self, hr_value name);
/* Makes the node's vector from a value for each row. */
hr_vector hr_evaluator_results(const hr_evaluator *self, const hr_node *node, hr_value *results);

hr_vector hr_evaluate_attribute(const hr_evaluator *self, hr_argument name);
/* Both convert the argument to its type. */
hr_vector hr_evaluate_argument(const hr_evaluator *self, hr_argument argument);
hr_value hr_evaluate_in_row(hr_argument argument, const hr_expr_input *input, size_t row,
                            hr_workspace *work);
