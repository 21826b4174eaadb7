/* A `sum` and `avg` that add decimals exactly, and amounts such as prices without the drift of
 * doubles. */
#pragma once

#include <sqlite3.h>

/* What to do with an exact total that no number of SQLite's holds. */
typedef enum hr_sql_sums {
    HR_SQL_SUMS_ROUND,
    HR_SQL_SUMS_STOP, /* the statement, and become the next */
    HR_SQL_SUMS_STOPPED,
    HR_SQL_SUMS_AS_TEXT, /* every total, with all its digits */
} hr_sql_sums;

/* `mode` outlives the database. */
void hr_sql_replace_sum(sqlite3 *database, hr_sql_sums *mode);
