/* The files that a command reads and writes, in any storage. "-" is standard input or output. */
#pragma once

#include "record/format.h"

#include <glib.h>

/* For reading at any offset: a pipe is first copied to a temporary file. */
bool hr_cli_open_input(const char *location, hr_record_input *input, hr_error *error);
/* Does nothing to a zeroed one. */
void hr_cli_close_input(hr_record_input *input);

/* Output that appears whole or not at all, even if the command is interrupted. */
typedef struct hr_draft hr_draft;

hr_draft *hr_draft_open(const char *location, hr_error *error);
/* Its signature suits hr_record_output. */
bool hr_draft_write(void *draft, hr_bytes bytes, hr_error *error);
bool hr_draft_empty(hr_draft *draft, hr_error *error);
bool hr_draft_publish(hr_draft *draft, hr_error *error);
/* Discards it, unless it is published. */
void hr_draft_close(hr_draft *draft);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_draft, hr_draft_close)
