/* The readers' messages name options as a command has them. Here they get a flow's names. */
#pragma once

#include "record/format.h"

void hr_name_options(const hr_read_options *options, hr_error *error);
/* Gives a row to the options' `bad_row`. */
void hr_report_bad_row(const hr_read_options *options, hr_bad_row row);
