/* The reading half of hr_record_format. */
#pragma once

#include "record/format.h"

/* Objects that follow each other, bare or in arrays, laid out in any way. */
void *hr_json_open_reader(const hr_record_input *input, const hr_read_options *options,
                          hr_error *error);
/* An object on each line, so that reading can go on after a line that is not JSON. */
void *hr_json_open_lines_reader(const hr_record_input *input, const hr_read_options *options,
                                hr_error *error);
const hr_field *hr_json_schema(void *state);
hr_read_result hr_json_read(void *state, hr_arena *arena, hr_array *records, hr_error *error);
void hr_json_close_reader(void *state);
