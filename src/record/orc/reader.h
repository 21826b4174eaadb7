/* Reads ORC files: the functions of its hr_record_format. */
#pragma once

#include "record/format.h"

void *hr_orc_open_reader(const hr_record_input *input, const hr_read_options *options,
                         hr_error *error);
const hr_field *hr_orc_schema(void *state);
void hr_orc_pass_over(void *state, const bool *unused);
hr_read_result hr_orc_read(void *state, hr_arena *arena, hr_array *records, hr_error *error);
void hr_orc_close_reader(void *state);
