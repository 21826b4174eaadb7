/* Exact conversion between text and the values of every field type that is not nested. */
#pragma once

#include "record/builder.h"

enum {
    /* The room that each hr_format_ function needs, and may scribble on. */
    HR_SCALAR_TEXT_BYTES = 64
};

/* Each writes at `out`, with no terminator, and returns the end. A double or float has the fewest
 * digits that read back the same: 1.0, 0.25, 1e+300, NaN, Infinity, -Infinity. */
char *hr_format_integer(char *out, int64_t value);
char *hr_format_double(char *out, double value);
char *hr_format_float(char *out, float value);
char *hr_format_decimal(char *out, hr_decimal value, unsigned scale);
/* A row that is not null, of any type before HR_FIELD_STRING. Dates and times are ISO 8601:
 * 2024-02-29, 13:05:00, 2024-02-29T13:05:00.250, with a Z if the field is `utc`. */
char *hr_format_scalar(char *out, const hr_field *field, const hr_array *array, size_t row);

/* The same, and also a string as it is and binary as base64. Nothing is quoted or escaped. */
void hr_scalar_append(hr_buffer *out, const hr_field *field, const hr_array *array, size_t row);

/* true or false, in any case. */
bool hr_scan_boolean(hr_bytes text, bool *value);

/* Adds the value that `text` spells, or adds nothing and returns false if the builder's field
 * cannot hold it exactly. Spelling is free (007, +7, 7.0 and 0.7e1 are all the integer 7; a blank
 * may stand for the T), but nothing is rounded: a double or float must give back the digits that
 * were written. A timestamp has an offset or Z if and only if the field is `utc`. Binary is
 * base64. A string is taken as it is: the caller has checked that it is UTF-8. */
bool hr_scalar_parse(hr_builder *builder, hr_bytes text);
