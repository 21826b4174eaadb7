/* Records in Headrace's own files: the columns as they are in memory. docs/architecture.md gives
 * the format. */
#pragma once

#include "base/buffer.h"
#include "record/format.h"

void hr_pack_records(hr_buffer *out, const hr_field *schema, const hr_array *rows);
/* The results point into the reader's bytes, or into `arena`. Sets `failed` if they are cut short.
 * The values are not checked, so the caller must have checked a checksum. */
const hr_field *hr_unpack_records(hr_reader *in, hr_arena *arena, hr_array *rows);

/* A packed file is a series of checksummed frames. It can be cut after any of them, and each has
 * a schema of its own. */
void hr_packed_append(hr_buffer *out, const hr_field *schema, const hr_array *rows);
/* Reads one, and has no writer. Its schema is the merge of the frames' (see hr_field_merge), so it
 * may return HR_READ_WIDENED. Where the options give a schema, every frame has just that one. */
extern const hr_record_format hr_packed_format;
