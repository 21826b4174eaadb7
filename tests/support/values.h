/* Columns written out as text, for tests of casts and of RecordPath. */
#pragma once

#include "base/arena.h"
#include "processors/records/path/place.h"

/* `texts` has a bar between rows, and `null` for a null. Each must fit the type. */
hr_values values_of(const char *type, const char *texts, hr_arena *arena);
/* In the same form, with `!` and the cause for a row that has one. */
const char *values_text(hr_values values, const char *const *causes, hr_arena *arena);
/* Asserts the invariants of hr_array in the rows that have no cause. */
void check_values(hr_values values, const char *const *causes, hr_arena *arena);
