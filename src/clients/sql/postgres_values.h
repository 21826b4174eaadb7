/* PostgreSQL's types, and how it spells their values. */
#pragma once

#include "record/builder.h"

/* A type that records lack, such as uuid or jsonb, is a string. The field has no name yet. */
hr_field hr_postgres_field(unsigned oid, int modifier, hr_arena *arena);
/* The type to bind a value as; 0 leaves it to the server. */
unsigned hr_postgres_oid(hr_field_type type);
/* Adds the value that the server spelled as `text`, or returns false. */
bool hr_postgres_parse(hr_builder *builder, hr_bytes text);
/* Appends a row that is not null, of any type but a map or struct. */
void hr_postgres_spell(hr_buffer *out, const hr_field *field, const hr_array *array, size_t row);
