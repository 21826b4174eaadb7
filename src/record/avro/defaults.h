/* A field's default, from its JSON to the bytes that a file would hold. */
#pragma once

#include "record/avro/type.h"

#include <jansson.h>

/* Whole numbers are exact, unless one in the text is too large for 64 bits. */
json_t *hr_avro_load_json(hr_bytes text, json_error_t *problem);
/* In `arena`, with a block's padding after it. Missing if the default is not of the field's type.
 */
hr_bytes hr_avro_encode_default(const hr_avro_member *field, hr_arena *arena);
