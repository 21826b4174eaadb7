#include "processors/sql/writers.h"

#include "base/arena.h"

#include <xxhash.h>

typedef void row_visitor(void *owner, const hr_db_value *values, size_t count);

static bool visit_rows(hr_db *db, const char *sql, const hr_db_value *values, size_t count,
                       row_visitor *visit, void *owner, hr_error *error)
{
    hr_db_outcome outcome;
    if (!hr_db_query(db, sql, values, count, &outcome, error))
        return false;
    size_t width = outcome.schema->child_count;
    g_autofree hr_db_value *cells = g_new(hr_db_value, width);
    for (;;) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_db_rows rows;
        hr_read_result result = hr_db_read(db, arena, &rows, error);
        if (result != HR_READ_RECORDS)
            return result == HR_READ_END;
        for (size_t row = 0; row < rows.array.length; row++) {
            for (size_t i = 0; i < width; i++)
                cells[i] =
                    hr_db_value_at(&rows.schema->children[i], &rows.array.children[i], row, arena);
            visit(owner, cells, width);
        }
    }
}

/* ---- PostgreSQL ---- */

/* Taking a sequence's next value counts as writing. A session with no user is a vacuum, and a
 * transaction with no session is prepared. */
static const char open_transactions[] =
    "SELECT DISTINCT virtualtransaction,"
    " coalesce('the transaction of the server process ' || pid, 'a prepared transaction')"
    " FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)"
    " WHERE (pid IS NULL OR pid <> pg_backend_pid() AND usesysid IS NOT NULL)"
    " AND (mode = 'RowExclusiveLock'"
    "      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    "      OR ? AND datname = current_database() AND application_name <> 'pg_dump')";

static void add_transaction(void *set, const hr_db_value *values, G_GNUC_UNUSED size_t count)
{
    g_hash_table_insert(set, g_strndup(values[0].text.data, values[0].text.size),
                        g_strndup(values[1].text.data, values[1].text.size));
}

static int has_ended(void *transaction, G_GNUC_UNUSED void *words, void *still_open)
{
    return !g_hash_table_contains(still_open, transaction);
}

bool hr_track_transactions(hr_db *db, bool readers_too, GHashTable **open, hr_error *error)
{
    g_autoptr(GHashTable) now = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    hr_db_value all = {HR_FIELD_STRING, hr_bytes_of(readers_too ? "true" : "false")};
    if (!visit_rows(db, open_transactions, &all, 1, add_transaction, now, error))
        return false;
    if (*open)
        g_hash_table_foreach_remove(*open, has_ended, now);
    else
        *open = g_steal_pointer(&now);
    return true;
}

/* ---- MySQL ---- */

static void add_digest(void *digests, const hr_db_value *values, size_t count)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++)
        digest = XXH3_64bits_withSeed(values[i].text.data, values[i].text.size, digest);
    g_array_append_val(digests, digest);
}

static int compare_digests(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

bool hr_find_uncommitted(hr_db *db, const char *sql, const hr_db_value *values, size_t count,
                         bool *found, hr_error *error)
{
    g_autoptr(GArray) committed = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(uint64_t));
    /* In this order, so that a row which is changed or deleted meanwhile is no cause to wait. */
    if (!visit_rows(db, sql, values, count, add_digest, committed, error) ||
        !hr_db_execute(db, "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", NULL, 0,
                       error) ||
        !visit_rows(db, sql, values, count, add_digest, all, error) ||
        !hr_db_execute(db, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", NULL, 0,
                       error))
        return false;
    g_array_sort(committed, compare_digests);
    g_array_sort(all, compare_digests);
    unsigned matched = 0;
    for (unsigned i = 0; i < committed->len && matched < all->len; i++)
        matched += g_array_index(committed, uint64_t, i) == g_array_index(all, uint64_t, matched);
    *found = matched < all->len;
    return true;
}
