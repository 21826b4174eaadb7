/* Records that a session puts aside on disk, and reads back once it has had them all. */
#pragma once

#include "record/sql/sql.h"

#include <headrace/processor.h>

typedef struct hr_spool hr_spool;

hr_spool *hr_spool_new(hr_session *session);
void hr_spool_free(hr_spool *spool);

/* Each schema has the same columns, though maybe not of the same types. A failure of these two is
 * the disk's. Ending it again does nothing. */
bool hr_spool_add(hr_spool *spool, const hr_field *schema, const hr_array *rows, hr_error *error);
bool hr_spool_end(hr_spool *spool, hr_error *error);

/* It holds every value. A column that was all null in some rows has the type of the others. */
const hr_field *hr_spool_schema(const hr_spool *spool);
/* The rows with that schema, in batches, of which there is at least one. */
hr_read_result hr_spool_next(hr_spool *spool, hr_arena *arena, hr_array *rows, hr_error *error);
/* The rows as a table, for a spool that has had only one schema. */
hr_sql_source hr_spool_source(const hr_spool *spool);
