/* Orders for the values that SQLite holds as text although they are not words. */
#pragma once

#include <sqlite3.h>

/* Adds `decimal`, for numbers of any length, and `moment`, for ISO 8601 dates and times. */
void hr_sql_add_collations(sqlite3 *database);
