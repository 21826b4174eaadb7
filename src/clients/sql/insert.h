/* Sends rows that already fit their columns. */
#pragma once

#include "clients/sql/client.h"

/* The target has a column for each field, and its keys are among them. */
typedef struct hr_db_insertion {
    hr_db *db;
    hr_db_target target;
    hr_db_rows rows;
    /* NULL, or for each row in turn, whether it lacks each field. It lacks no key, and not all. */
    const bool *absent;
} hr_db_insertion;

/* Sends `count` rows from `first`, in as few statements as it can. */
bool hr_db_insert(const hr_db_insertion *insertion, size_t first, size_t count, hr_error *error);
