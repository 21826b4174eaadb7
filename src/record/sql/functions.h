/* Functions that SQLite lacks, or has for ASCII alone. */
#pragma once

#include <sqlite3.h>

void hr_sql_add_functions(sqlite3 *database);
/* What to write instead, for an error of SQLite's about another dialect's words; or NULL. */
const char *hr_sql_advice(const char *message);
