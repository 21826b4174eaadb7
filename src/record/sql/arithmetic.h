/* Arithmetic without the drift of doubles, which refuses what is not a number. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

/* Adds `arithmetic` and `as_number`, which record/sql/strict.h writes calls of. */
void hr_sql_add_arithmetic(sqlite3 *database);
/* Fails the function, since `value` is not a number. */
void hr_sql_refuse_number(sqlite3_context *context, sqlite3_value *value);
