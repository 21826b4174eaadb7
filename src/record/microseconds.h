/* For formats whose readers seldom know nanoseconds: the same records, with microseconds for each
 * time and timestamp that has no finer value. ORC and INT96 columns are read in nanoseconds
 * whatever they hold. */
#pragma once

#include "record/format.h"

/* Reads the input anew, as far as it takes to tell. Both results are in `arena`. */
hr_field hr_microseconds_field(const hr_field *schema, const hr_record_format *format,
                               const hr_record_input *input, hr_read_options options,
                               hr_arena *arena);
hr_array hr_microseconds_array(const hr_field *from, const hr_array *array, const hr_field *to,
                               hr_arena *arena);
