/* The DEFAULT of a column, which the metastore keeps as the SQL that its author wrote. */
#pragma once

#include <headrace/types.h>

/* Sets `value` to the text of a literal, to a null, or to the date or time now in UTC, in `arena`.
 * False for anything else, which only Hive can work out. */
bool hr_hive_default(const char *sql, hr_arena *arena, hr_bytes *value);
