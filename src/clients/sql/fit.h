/* Makes values a column's type before the database sees them, since it would round some. */
#pragma once

#include "clients/sql/client.h"

/* Replaces `field` and `array`. They become strings for a list, and where a value is one that only
 * the database knows, such as a date of infinity. A row that does not fit gets a cause, unless it
 * has one. */
void hr_db_fit(hr_db_dialect dialect, const hr_db_column *column, const hr_zone *zone,
               hr_field *field, hr_array *array, const char **causes, hr_arena *arena);
