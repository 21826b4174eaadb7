/* HiveServer2 binds nothing, so values go into a statement's text. */
#pragma once

#include "clients/sql/client.h"

/* Appends `sql` with a literal for each mark. Whatever a value holds, it stays one literal. */
bool hr_hiveserver_bind(GString *out, const char *sql, const hr_db_value *values, size_t count,
                        hr_error *error);
