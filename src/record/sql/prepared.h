/* A query on the table FLOWFILE that is run again and again, with a typed answer. */
#pragma once

#include "record/sql/sql.h"

typedef struct hr_sql_prepared hr_sql_prepared;

/* The value of ?1, ?2 and so on. Missing is null. */
typedef struct hr_sql_parameter {
    hr_bytes text;
    bool may_be_number; /* and is one, if it spells one that SQLite holds exactly */
} hr_sql_parameter;

/* Finds what is wrong with a query whatever its table's columns. */
bool hr_sql_check(const char *text, size_t parameter_count, hr_error *error);

/* For records of one schema. `text` outlives it. It belongs to one thread at a time. */
hr_sql_prepared *hr_sql_prepare(const char *text, size_t parameter_count, const hr_field *schema);
void hr_sql_prepared_free(hr_sql_prepared *self);
const hr_field *hr_sql_prepared_schema(const hr_sql_prepared *self);
/* Whether each row of the answer comes from one row of the table alone, in their order. */
bool hr_sql_is_row_by_row(const hr_sql_prepared *self);

/* These two add to the answer. After a failure it is as it was. */
bool hr_sql_ask(hr_sql_prepared *self, const hr_array *rows, size_t start, size_t end,
                const hr_sql_parameter *parameters, hr_error *error);
/* For a query that is not row by row, and a table that need not fit in memory. */
bool hr_sql_ask_source(hr_sql_prepared *self, hr_sql_source source,
                       const hr_sql_parameter *parameters, hr_error *error);

size_t hr_sql_answer_length(const hr_sql_prepared *self);
/* For a query that is row by row: the row that each of the answer's came from. */
const uint32_t *hr_sql_answer_origins(const hr_sql_prepared *self);
/* Moves the answer to `arena`, and returns its schema; NULL if nothing has been answered. `rows` is
 * what every hr_sql_ask since the last of these calls was given. */
const hr_field *hr_sql_take_answer(hr_sql_prepared *self, const hr_array *rows, hr_arena *arena,
                                   hr_array *answer);
