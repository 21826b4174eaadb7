/* For the drivers' `describe`. */
#pragma once

#include "clients/sql/driver.h"

/* The last part of the table's name, without its quotes. */
const char *hr_db_bare_name(const char *quoted, hr_arena *arena);
/* Runs a query whose first column names one of `columns`, and gives each row to `take` as strings,
 * in which null is empty. */
bool hr_db_ask_of_columns(hr_db *db, const char *sql, const hr_db_value *values, size_t count,
                          hr_db_table *table, hr_db_column *columns,
                          void (*take)(hr_db_table *table, hr_db_column *column,
                                       const char *const *row),
                          hr_arena *arena, hr_error *error);
/* The table's schema, which may be null, and its name, both bare. */
void hr_db_name_values(const hr_db_table *table, hr_db_value values[2], hr_arena *arena);
hr_db_fallback hr_db_fallback_of(bool has_default, bool not_null);
