/* One query and the SQLite database that serves it. It finds the tables from SQLite's complaints,
 * and keeps the statement prepared for as long as they stay as they were declared. */
#pragma once

#include "record/sql/sum.h"
#include "record/sql/table.h"

/* A column of the answer. */
typedef struct hr_sql_result {
    const char *name;
    const hr_field *origin; /* the type that its values came as; NULL if they are computed */
    int source;             /* the index of the table's column that it selects, or -1 */
    hr_sql_style style;
} hr_sql_result;

typedef struct hr_sql_database {
    /* The caller's, set before hr_sql_open. */
    const char *text;
    bool (*find_table)(void *owner, const char *name, hr_sql_source *source, hr_error *error);
    void *owner;
    int parameter_count;

    sqlite3 *handle;
    GPtrArray *tables;
    hr_sql_sums sums;
    sqlite3_stmt *statement; /* NULL until it is needed; the rest belongs to it */
    hr_arena *arena;
    const hr_sql_result *results;
    size_t result_count;
} hr_sql_database;

/* It must not move until it is closed. */
void hr_sql_open(hr_sql_database *self);
void hr_sql_close(hr_sql_database *self);
/* Has `consume` step through the statement, and again from the start if a table or a sum stops it
 * to be declared otherwise. A long statement ends once hr_cancelled. */
bool hr_sql_execute(hr_sql_database *self,
                    bool (*consume)(void *owner, hr_sql_database *database, hr_error *error),
                    void *owner, hr_error *error);
/* Forgets the NaNs and long decimals that earlier rows had. False if there were none. */
bool hr_sql_start_afresh(hr_sql_database *self);
/* Fails with what SQLite last said. */
bool hr_sql_fail(const hr_sql_database *self, hr_error *error);
