/* Prepares a query, finding its tables from SQLite's complaints, and runs it until it stands. */
#include "record/sql/sql.h"

#include "base/suggest.h"
#include "record/sql/answer.h"
#include "record/sql/collations.h"
#include "record/sql/sum.h"
#include "record/sql/table.h"

typedef struct run {
    const hr_sql_query *query;
    sqlite3 *database;
    GPtrArray *tables;
} run;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static int allow_reading(void *unused G_GNUC_UNUSED, int action, const char *object,
                         const char *detail, const char *schema G_GNUC_UNUSED,
                         const char *view G_GNUC_UNUSED)
{
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return g_str_equal(detail, "load_extension") || g_str_equal(detail, "fts3_tokenizer")
                   ? SQLITE_DENY
                   : SQLITE_OK;
    case SQLITE_UPDATE: /* asked, but not done, when json_each is first used */
        return g_str_equal(object, "sqlite_master") ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static bool refuse_writing(hr_error *error)
{
    return hr_fail(error, "a query can only read; write one SELECT statement");
}

static const char *after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

/* SQLite would take 'A.csv' for the 'a.csv' that it already has. */
static bool is_spelt_one_way(const char *text, const char *name, hr_error *error)
{
    size_t size = strlen(name);
    for (const char *at = text; size && (at = strcasestr(at, name)); at++)
        if (at > text && strchr("'\"`[", at[-1]) && at[size] && strchr("'\"`]", at[size]) &&
            strncmp(at, name, size) != 0)
            return hr_fail(error, "SQL cannot tell %s from %.*s; write one as ./%s", name,
                           (int)size, at, name);
    return true;
}

static bool add_table(run *self, const char *name, hr_error *error)
{
    for (size_t i = 0; i < self->tables->len; i++)
        if (g_str_equal(name, hr_sql_table_name(self->tables->pdata[i])))
            return hr_fail(error, "put the name in quotes: '%s'", name);
    hr_sql_source source;
    if (!is_spelt_one_way(self->query->text, name, error) ||
        !self->query->find_table(self->query->owner, name, &source, error))
        return false;
    hr_sql_table *table = hr_sql_table_new(self->database, name, source);
    g_ptr_array_add(self->tables, table);
    return hr_sql_table_declare(table, error);
}

static bool refuse_column(const run *self, const char *name, hr_error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < self->tables->len; i++) {
        const hr_field *schema = hr_sql_table_schema(self->tables->pdata[i]);
        for (size_t j = 0; j < schema->child_count; j++)
            g_ptr_array_add(names, (char *)schema->children[j].name);
    }
    g_ptr_array_add(names, NULL);
    const char *dot = strrchr(name, '.'), *bare = dot ? dot + 1 : name;
    const char *nearest = hr_suggest(bare, (const char *const *)names->pdata);
    if (nearest && g_ascii_strcasecmp(nearest, bare) != 0)
        return hr_fail(error, "no such column: %s; did you mean \"%s\"?", name, nearest);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return hr_fail(error, "no such column: %s%s%s", name, *list ? "; the columns are " : "", list);
}

/* What picks among values returns a long decimal as plain text, which exceeds every number. */
static bool is_picked(const char *text, const char *column)
{
    g_autofree char *name = g_regex_escape_string(column, -1);
    g_autofree char *pattern = g_strdup_printf(
        "(?:\\b(?:min|max|coalesce|ifnull|nullif|iif)\\s*\\((?:(?:[^()]|(\\((?:[^()]|(?1))*+\\)))*,"
        ")?"
        "|\\b(?:then|else)\\b)\\s*(?:\\w+\\.)?[\"`[]?%s[\"`\\]]?\\s*(?:[,)]|(?:when|else|end)\\b)",
        name);
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool check_long_decimals(const run *self, hr_error *error)
{
    for (size_t i = 0; i < self->tables->len; i++) {
        const hr_sql_table *table = self->tables->pdata[i];
        const hr_field *schema = hr_sql_table_schema(table);
        for (size_t j = 0; j < schema->child_count; j++) {
            const char *name = schema->children[j].name;
            if (hr_sql_table_is_long_decimal(table, j) && is_picked(self->query->text, name))
                return hr_fail(error,
                               "%s: %s has too many digits for min, max, coalesce, case and their "
                               "like; use order by with limit, or round it with cast(%s as real)",
                               hr_sql_table_name(table), name, name);
        }
    }
    return true;
}

static int compile(run *self, const char *text, sqlite3_stmt **statement, const char **rest)
{
    sqlite3_set_authorizer(self->database, allow_reading, NULL);
    return sqlite3_prepare_v2(self->database, text, -1, statement, rest);
}

static bool prepare(run *self, sqlite3_stmt **statement, hr_error *error)
{
    const char *rest;
    for (int code; (code = compile(self, self->query->text, statement, &rest)) != SQLITE_OK;) {
        g_autofree char *message = g_strdup(sqlite3_errmsg(self->database));
        const char *table = after(message, "no such table: ");
        const char *column = after(message, "no such column: ");
        if (code == SQLITE_AUTH || g_str_has_suffix(message, "may not be modified"))
            return refuse_writing(error);
        if (!table)
            return column ? refuse_column(self, column, error) : hr_fail(error, "%s", message);
        sqlite3_set_authorizer(self->database, NULL, NULL);
        if (!add_table(self, table, error))
            return false;
    }
    if (!*statement || !sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement))
        return refuse_writing(error);
    if (sqlite3_bind_parameter_count(*statement))
        return hr_fail(error, "the query has a parameter, which nothing sets; write its value");
    g_autoptr(sqlite3_stmt) second = NULL;
    if (sqlite3_prepare_v2(self->database, rest, -1, &second, NULL) != SQLITE_OK || second)
        return hr_fail(error, "a query is one statement; remove what follows the semicolon");
    return true;
}

static bool attempt(run *self, hr_error *error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    return prepare(self, &statement, error) && check_long_decimals(self, error) &&
           hr_sql_answer(self->query, statement, error);
}

/* Each restart settles a table's schema, a column's type or a copy for good, so they are few. */
static bool run_until_settled(run *self, hr_error *error)
{
    while (!attempt(self, error)) {
        bool again = false;
        for (size_t i = 0; i < self->tables->len; i++)
            again |= hr_sql_table_wants_restart(self->tables->pdata[i]);
        if (!again)
            return false;
        sqlite3_set_authorizer(self->database, NULL, NULL);
        for (size_t i = 0; i < self->tables->len; i++)
            if (!hr_sql_table_declare(self->tables->pdata[i], error))
                return false;
    }
    return true;
}

bool hr_sql_run(const hr_sql_query *query, hr_error *error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)hr_sql_table_free);
    run self = {query, .tables = tables};
    if (sqlite3_open_v2(":memory:", &self.database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        g_error("out of memory");
    /* Otherwise a misspelt "column" is taken for a string. */
    sqlite3_db_config(self.database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    hr_sql_add_collations(self.database);
    hr_sql_replace_sum(self.database);
    bool answered = run_until_settled(&self, error);
    sqlite3_close(self.database);
    return answered;
}
