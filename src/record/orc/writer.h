/* Writes ORC files. The functions that take `void *` are those of its hr_record_format. */
#pragma once

#include "record/format.h"

typedef struct hr_orc_writer hr_orc_writer;

extern const char *const hr_orc_compressions[];

void *hr_orc_open_writer(const hr_field *schema, const hr_record_output *output,
                         const hr_write_options *options, hr_error *error);
bool hr_orc_write(void *state, const hr_array *records, hr_error *error);
bool hr_orc_finish(void *state, hr_error *error);
void hr_orc_close_writer(void *state);

/* Writes out the rows that it holds, if any. It also does so whenever they fill a stripe. */
bool hr_orc_end_stripe(hr_orc_writer *writer, hr_error *error);
/* For each stripe written so far, the rows in the file up to its end. Lasts until the next write.
 */
const uint64_t *hr_orc_stripe_ends(const hr_orc_writer *writer, size_t *count);
/* Adds an item to the footer, at any time before the file is finished. */
void hr_orc_add_metadata(hr_orc_writer *writer, const char *name, hr_bytes value);
