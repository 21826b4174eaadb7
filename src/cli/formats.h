/* Choosing a record format and its options. Each prints a usage error if it fails. */
#pragma once

#include "record/format.h"

/* By `name`, the value of `option`; or if that is NULL, by the path's extension. */
const hr_record_format *hr_cli_find_format(const char *name, const char *path, const char *option);
/* A `value` of NULL passes. */
bool hr_cli_is_one_of(const char *option, const char *value, const char *const *allowed);
bool hr_cli_check_reading(const hr_read_options *options);
