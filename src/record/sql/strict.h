/* SQLite reads any text as some number, so that 'NA' + 1 is 1 and a date cast to a date is its
 * year. This rewrites a query's arithmetic and casts as calls of functions that do not. */
#pragma once

#include <headrace/types.h>

/* `text` compiles. Returns the new text, in `arena`; or NULL if it casts to an unknown type. */
const char *hr_sql_make_strict(const char *text, hr_arena *arena, hr_error *error);
