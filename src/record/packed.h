/* Records in Headrace's own files: columns much as they are in memory. docs/architecture.md gives
 * the format. */
#pragma once

#include "base/buffer.h"
#include "record/format.h"

void hr_pack_encoding(hr_buffer *out, const hr_encoding *encoding);
hr_encoding hr_unpack_encoding(hr_reader *in, hr_arena *arena);

void hr_pack_field(hr_buffer *out, const hr_field *field);
void hr_pack_array(hr_buffer *out, const hr_field *field, const hr_array *array);
/* Both set `failed` if the bytes are cut short. Values are not checked, so the caller must have
 * checked a checksum. A field is all in `arena`, and an array also points into the bytes. */
hr_field hr_unpack_field(hr_reader *in, hr_arena *arena);
hr_array hr_unpack_array(hr_reader *in, const hr_field *field, hr_arena *arena);

/* A packed file is a series of checksummed frames. It can be cut after any of them, and each has
 * a schema of its own. */
void hr_packed_append(hr_buffer *out, const hr_field *schema, const hr_array *rows);
/* Reads one, takes no options and has no writer. Its schema is the merge of the frames' (see
 * hr_field_merge), so if they differ it may return HR_READ_WIDENED. A damaged frame fails with
 * the code EBADMSG. */
extern const hr_record_format hr_packed_format;
/* In place of that reader's `read`: the next frames that have one schema, as they were written. */
hr_read_result hr_packed_read_unmerged(void *reader, hr_arena *arena, const hr_field **schema,
                                       hr_array *records, hr_error *error);
