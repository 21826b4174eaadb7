/* A container file is the magic, a map of metadata, a marker, and then blocks. A block is a count
 * of records, a size, that many compressed bytes, and the marker again. */
#pragma once

#include "base/compress.h"
#include "record/format.h"

#define HR_AVRO_MAGIC "Obj\x01"

enum {
    HR_AVRO_MAGIC_BYTES = 4,
    HR_AVRO_MARKER_BYTES = 16,
    HR_AVRO_CHECKSUM_BYTES = 4,
};

typedef struct hr_avro_codec {
    const char *name;  /* in a file */
    const char *alias; /* what the other formats call it */
    hr_codec codec;
} hr_avro_codec;

/* By either name; NULL with `error` set. */
const hr_avro_codec *hr_avro_find_codec(const char *name, hr_error *error);
/* What follows the compressed bytes in a Snappy block: a CRC-32 of the plain ones, big-endian. */
uint32_t hr_avro_checksum(hr_bytes plain);

void *hr_avro_open_reader(const hr_record_input *input, const hr_read_options *options,
                          hr_error *error);
const hr_field *hr_avro_reader_schema(void *state);
hr_read_result hr_avro_read(void *state, hr_arena *arena, hr_array *records, hr_error *error);
void hr_avro_close_reader(void *state);

void *hr_avro_open_writer(const hr_field *schema, const hr_record_output *output,
                          const hr_write_options *options, hr_error *error);
bool hr_avro_write(void *state, const hr_array *records, hr_error *error);
bool hr_avro_finish(void *state, hr_error *error);
void hr_avro_close_writer(void *state);
