/* Steps through a statement, and hands its rows over in batches of text. */
#pragma once

#include "record/sql/sql.h"

#include <sqlite3.h>

bool hr_sql_answer(const hr_sql_query *query, sqlite3_stmt *statement, hr_error *error);
