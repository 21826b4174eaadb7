/* A `sum` that adds amounts such as prices without the drift of adding doubles. */
#pragma once

#include <sqlite3.h>

void hr_sql_replace_sum(sqlite3 *database);
