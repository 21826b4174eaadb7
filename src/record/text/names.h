/* The names of a table's columns, which are compared without regard to case. */
#pragma once

#include "record/text/survey.h"

/* Names each column: one with no name is column_N, and a second `a` is a_2. */
void hr_names_assign(hr_text_column *columns, const GPtrArray *names);
/* Sets `given` in the column of each field of `schema`, or fails if the two do not go together. */
bool hr_names_match(hr_text_column *columns, size_t count, const hr_field *schema, bool by_position,
                    hr_error *error);
