/* Avro's rules for which part of a reader's schema takes each part of a file's. */
#pragma once

#include "record/avro/columns.h"
#include "record/avro/type.h"

/* Gives `column` and those below it their parts of `wanted`, the schema that they were made from.
 */
void hr_avro_declare(hr_avro_column *column, const hr_avro_type *wanted);
/* Sets the child of `column`, or NULL, for each member of `stored`: by name, and then by alias. */
void hr_avro_match_fields(const hr_avro_type *stored, hr_avro_column *column,
                          hr_avro_column **targets);
/* Whether the column was declared as a union that has a child for each member. */
bool hr_avro_is_choice(const hr_avro_column *column);
/* The child of such a column for a value of `stored`, or NULL. */
hr_avro_column *hr_avro_match_member(const hr_avro_type *stored, hr_avro_column *column);
/* Of two named types, whatever their namespaces. */
bool hr_avro_names_agree(const hr_avro_type *stored, const hr_avro_type *wanted);
/* What each of the stored enum's symbols becomes; missing if `wanted` has no place for it. */
const hr_bytes *hr_avro_match_symbols(const hr_avro_type *stored, const hr_avro_type *wanted,
                                      hr_arena *arena);
