/* The evaluator's entry for a single row. Those for a batch are in expr.h. */
#pragma once

#include "expr/expr.h"
#include "expr/tree.h"

/* The argument's value, converted to its type. */
hr_value hr_evaluate_in_row(hr_argument argument, const hr_expr_input *input, size_t row,
                            hr_workspace *work);
