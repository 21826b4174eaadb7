/* Choosing a record format and its options. Each prints a usage error if it fails. */
#pragma once

#include "record/format.h"

#include <glib.h>

/* By `name`, the value of `option`; or if that is NULL, by the path's extension. */
const hr_record_format *hr_cli_find_format(const char *name, const char *path, const char *option);
/* A `value` of NULL passes. */
bool hr_cli_is_one_of(const char *option, const char *value, const char *const *allowed);

/* The options of any command that reads records. It owns their texts. */
typedef struct hr_cli_reading {
    char *format;
    hr_read_options options;
} hr_cli_reading;

GOptionGroup *hr_cli_reading_group(hr_cli_reading *reading);
bool hr_cli_check_reading(const hr_read_options *options);
void hr_cli_reading_clear(hr_cli_reading *reading);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_cli_reading, hr_cli_reading_clear)

/* For any command that writes CSV. */
GOptionEntry hr_cli_formulas_option(char **formulas);
bool hr_cli_check_formulas(const char *formulas);
void hr_cli_tell_of_escaped_formulas(uint64_t count);
