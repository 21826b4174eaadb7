/* For formats that have no time of day: the same records, with each one as ISO 8601 text. */
#pragma once

#include <headrace/record.h>

/* Both results are in `arena`, and share what is unchanged with the original. */
hr_field hr_times_as_text_field(const hr_field *field, hr_arena *arena);
hr_array hr_times_as_text_array(const hr_field *field, const hr_array *array, hr_arena *arena);
