/* Checking what expressions give. */
#pragma once

#include "support/table.h"

/* The first row's text, or "error: " and its cause, or "invalid: " and why it does not compile. */
const char *first_result(const char *source, hr_expr_input input, bool path);
/* Each case is an expression and its first_result. Of a failure, only the start is compared. */
void assert_evaluations(const char *const cases[][2], size_t count, hr_expr_input input, bool path);
