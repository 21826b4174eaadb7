/* Turns rows into Avro's bytes, as the types of hr_avro_schema_to_json(). */
#pragma once

#include "base/buffer.h"

#include <headrace/record.h>

typedef struct hr_avro_encoder hr_avro_encoder;

/* It lives in `arena`. */
hr_avro_encoder *hr_avro_encoder_new(const hr_field *schema, hr_arena *arena);
/* Takes the records that hr_avro_encode() reads from now on. */
bool hr_avro_encoder_bind(hr_avro_encoder *encoder, const hr_array *records, hr_error *error);
/* Adds rows from `row` until `end`, or until `out` has `goal` bytes. Returns the next row. */
size_t hr_avro_encode(hr_avro_encoder *encoder, size_t row, size_t end, size_t goal,
                      hr_buffer *out);
