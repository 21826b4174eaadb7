/* HiveServer2's results, as records. Each takes a reply as it was encoded; what it gives is in
 * `arena`. */
#pragma once

#include "clients/sql/client.h"

/* Of GetResultSetMetadata. Nested values, which the server sends as text, are strings. */
const hr_field *hr_hiveserver_schema(hr_bytes reply, hr_arena *arena, hr_error *error);
/* Of FetchResults. */
bool hr_hiveserver_rows(hr_bytes reply, const hr_field *schema, hr_arena *arena, hr_db_rows *rows,
                        hr_error *error);
