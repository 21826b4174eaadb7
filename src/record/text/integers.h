/* Reading a column of integers, four at a time where the processor can. */
#pragma once

#include <headrace/types.h>

/* Reads cell `index` of each row into `values`, up to the first that hr_plain_integer() refuses.
 * Returns how many it read. Cells have HR_TEXT_PADDING around them. */
size_t hr_read_integers(const hr_bytes *const *rows, size_t count, size_t index, int64_t *values);
