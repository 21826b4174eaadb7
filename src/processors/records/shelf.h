/* Records that a session puts aside on disk, and reads back once it has had them all. */
#pragma once

#include "record/sql/sql.h"

#include <headrace/processor.h>

typedef struct hr_shelf hr_shelf;

hr_shelf *hr_shelf_new(hr_session *session);
void hr_shelf_free(hr_shelf *self);

/* Each schema has the same columns, though maybe not of the same types. A failure of these two is
 * the disk's. Ending it again does nothing. */
bool hr_shelf_add(hr_shelf *self, const hr_field *schema, const hr_array *rows, hr_error *error);
bool hr_shelf_end(hr_shelf *self, hr_error *error);

/* It holds every value. A column that was all null in some rows has the type of the others. */
const hr_field *hr_shelf_schema(const hr_shelf *self);
/* The rows with that schema, in batches, of which there is at least one. */
hr_read_result hr_shelf_next(hr_shelf *self, hr_arena *arena, hr_array *rows, hr_error *error);
/* The rows as a table, for a shelf that has had only one schema. */
hr_sql_source hr_shelf_source(const hr_shelf *self);
