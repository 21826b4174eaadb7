/* A virtual table that streams from a reader, once. When that will not do (the schema widens, a
 * value is NaN or too long, a join comes back for more) it stops the statement, and is declared
 * anew. Rows in memory can be scanned any number of times. */
#pragma once

#include "record/sql/sql.h"
#include "record/sql/values.h"

#include <glib.h>
#include <sqlite3.h>

typedef struct hr_sql_table hr_sql_table;

/* `database` is closed before the table is freed. */
hr_sql_table *hr_sql_table_new(sqlite3 *database, const char *name, hr_sql_source source);
void hr_sql_table_free(hr_sql_table *table);

/* Makes it ready for a statement, at its first row. No statement may be open. */
bool hr_sql_table_declare(hr_sql_table *table, hr_error *error);
/* Whether it stopped the statement, which should be run again once all tables are declared. */
bool hr_sql_table_wants_restart(const hr_sql_table *table);

hr_sql_column *hr_sql_table_column(const hr_sql_table *table, size_t index);
const char *hr_sql_table_name(const hr_sql_table *table);
const hr_field *hr_sql_table_schema(const hr_sql_table *table);
