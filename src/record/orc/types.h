/* Between a schema and the list of types in a file's footer. */
#pragma once

#include "base/buffer.h"
#include "record/durations.h"
#include "record/orc/layout.h"

#include <headrace/record.h>

typedef struct hr_orc_type {
    const hr_field *field;
    hr_orc_kind kind;
    size_t span;           /* its column and all those below it */
    hr_duration_unit unit; /* if its integers are read as text */
} hr_orc_type;

/* Each returns an array of hr_orc_type by column number, or NULL with `error` set. */
GArray *hr_orc_put_types(hr_buffer *footer, const hr_field *schema, hr_error *error);
GArray *hr_orc_get_types(hr_bytes footer, hr_arena *arena, hr_error *error);

/* The fields of a column's children. ORC has no column for the entries of a map. */
static inline const hr_field *hr_orc_parent_field(const hr_field *field)
{
    return field->type == HR_FIELD_MAP ? field->children : field;
}
