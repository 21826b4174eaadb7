/* Tells whether a transaction that is still open may yet commit rows that a reader is about to
 * pass. Neither way needs a privilege or takes a lock. */
#pragma once

#include "clients/sql/client.h"

/* For PostgreSQL. If `*open` is NULL, it becomes the set of this database's other transactions that
 * have written, or with `readers_too` all of them. Later calls remove those that have ended. Each
 * maps to words that name it. */
bool hr_track_transactions(hr_db *db, bool readers_too, GHashTable **open, hr_error *error);

/* For MySQL. Whether the query gives a row only when it may see what is not committed. */
bool hr_find_uncommitted(hr_db *db, const char *sql, const hr_db_value *values, size_t count,
                         bool *found, hr_error *error);
