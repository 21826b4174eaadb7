/* The writing half of hr_record_format. */
#pragma once

#include "record/format.h"

/* One array, with a record on each line. */
void *hr_json_open_array_writer(const hr_field *schema, const hr_record_output *output,
                                const hr_write_options *options, hr_error *error);
void *hr_json_open_lines_writer(const hr_field *schema, const hr_record_output *output,
                                const hr_write_options *options, hr_error *error);
bool hr_json_write(void *state, const hr_array *records, hr_error *error);
bool hr_json_finish(void *state, hr_error *error);
void hr_json_close_writer(void *state);
