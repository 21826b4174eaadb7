/* Orders for the values that SQLite holds as text although they are not words. */
#pragma once

#include <headrace/types.h>

#include <sqlite3.h>

/* Adds `decimal`, for numbers of any length; `numeral`, in which 1.1 and 1.10 also differ; and
 * `moment`, for ISO 8601 dates and times. */
void hr_sql_add_collations(sqlite3 *database);
/* Whether `moment` takes it for a date or time. Other text comes after all of those. */
bool hr_sql_is_moment(hr_bytes text);
