/* Expressions over records, evaluated once for each match of a place.
 *
 * A name is a RecordPath if it looks like one; else `field.value`, `field.name`, `field.type` or
 * `record.index`; else the FlowFile's attribute; else the record's field. */
#pragma once

#include "processors/records/path/place.h"

const hr_node *hr_formula_of(const hr_expr *expr);
/* The result has the type `wanted`, or if that is NULL the type that the formula gives. Where it
 * fails, the value is null and the record is refused. */
hr_values hr_formula_evaluate(hr_scope *scope, const hr_place *at, const hr_node *formula,
                              const hr_field *wanted);
/* Whether its result, though text, stands for a value such as `at` has now. */
bool hr_formula_keeps_type(hr_scope *scope, const hr_place *at, const hr_node *formula);

/* ---- The names ---- */

/* False unless `name` stands for a field in every match. `values` is null if there is no such. */
bool hr_name_field(hr_scope *scope, const hr_place *at, const char *name, hr_values *values);
/* As the expression language sees it: a date or timestamp is in milliseconds since 1970, and one
 * with no zone is taken to be in the machine's, so that `format` gives it back. Sets `fractional`
 * if it is a field that can hold fractions. */
hr_column hr_name_column(hr_scope *scope, const hr_place *at, const char *name, bool *fractional);
