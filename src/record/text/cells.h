/* From one column's cells to its values. */
#pragma once

#include "record/text/survey.h"

/* Adds cell `index` of each row, up to the first that does not fit. Returns how many it added. */
size_t hr_cells_add(const hr_text_column *column, hr_builder *builder, const hr_bytes *const *rows,
                    size_t count, size_t index);
/* Why a cell did not fit. The caller frees it. */
char *hr_cell_problem(const hr_text_column *column, const hr_field *field, hr_bytes cell);
