/* Comma-separated and tab-separated values. */
#pragma once

#include "record/format.h"

extern const hr_record_format hr_csv_format, hr_tsv_format;

/* `delimiter` is the format's own, for when the options have none; 0 has the reader find it. */
void *hr_csv_open_reader(const hr_record_input *input, const hr_read_options *options,
                         char delimiter, hr_error *error);
void *hr_csv_open_writer(const hr_field *schema, const hr_record_output *output,
                         const hr_write_options *options, char delimiter, hr_error *error);
bool hr_csv_write(void *writer, const hr_array *records, hr_error *error);
bool hr_csv_finish(void *writer, hr_error *error);
void hr_csv_close_writer(void *writer);
