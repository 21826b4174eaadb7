#include "record/sql/database.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "base/suggest.h"
#include "record/sql/arithmetic.h"
#include "record/sql/collations.h"
#include "record/sql/exact.h"
#include "record/sql/functions.h"
#include "record/sql/strict.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

bool hr_sql_fail(const hr_sql_database *self, hr_error *error)
{
    return hr_fail(error, "%s", sqlite3_errmsg(self->handle));
}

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

static bool add_table(hr_sql_database *self, const char *name, hr_error *error)
{
    for (size_t i = 0; i < self->tables->len; i++)
        if (g_str_equal(name, hr_sql_table_name(self->tables->pdata[i])))
            return hr_fail(error, "put the name in quotes: '%s'", name);
    hr_sql_source source;
    if (!is_spelt_one_way(self->text, name, error) ||
        !self->find_table(self->owner, name, &source, error))
        return false;
    hr_sql_table *table = hr_sql_table_new(self->handle, name, source);
    g_ptr_array_add(self->tables, table);
    return hr_sql_table_declare(table, error);
}

static bool refuse_column(const hr_sql_database *self, const char *name, hr_error *error)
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
    if (nearest && dot)
        return hr_fail(
            error,
            "no such column: %s; check the table's name, which a file gets as in from 'a.csv' a",
            name);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return hr_fail(error, "no such column: %s%s%s", name, *list ? "; the columns are " : "", list);
}

static bool refuse_words(const char *message, hr_error *error)
{
    const char *advice = hr_sql_advice(message);
    return hr_fail(error, "%s%s%s", message, advice ? "; " : "", advice ? advice : "");
}

static int compile(hr_sql_database *self, const char *text, sqlite3_stmt **statement,
                   const char **rest)
{
    sqlite3_set_authorizer(self->handle, allow_reading, NULL);
    return sqlite3_prepare_v2(self->handle, text, -1, statement, rest);
}

static bool compile_as_written(hr_sql_database *self, sqlite3_stmt **statement, hr_error *error)
{
    const char *rest;
    for (int code; (code = compile(self, self->text, statement, &rest)) != SQLITE_OK;) {
        g_autofree char *message = g_strdup(sqlite3_errmsg(self->handle));
        const char *table = after(message, "no such table: ");
        const char *column = after(message, "no such column: ");
        if (code == SQLITE_AUTH || g_str_has_suffix(message, "may not be modified"))
            return refuse_writing(error);
        if (!table)
            return column ? refuse_column(self, column, error) : refuse_words(message, error);
        sqlite3_set_authorizer(self->handle, NULL, NULL);
        if (!add_table(self, table, error))
            return false;
    }
    if (!*statement || !sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement))
        return refuse_writing(error);
    if (sqlite3_bind_parameter_count(*statement) > self->parameter_count)
        return hr_fail(error, "the query has a parameter, which nothing sets; write its value");
    g_autoptr(sqlite3_stmt) second = NULL;
    if (sqlite3_prepare_v2(self->handle, rest, -1, &second, NULL) != SQLITE_OK || second)
        return hr_fail(error, "a query is one statement; remove what follows the semicolon");
    return true;
}

static GPtrArray *all_columns(const hr_sql_database *self)
{
    GPtrArray *columns = g_ptr_array_new();
    for (size_t i = 0; i < self->tables->len; i++)
        for (size_t j = 0; j < hr_sql_table_schema(self->tables->pdata[i])->child_count; j++)
            g_ptr_array_add(columns, hr_sql_table_column(self->tables->pdata[i], j));
    return columns;
}

static hr_sql_result describe_result(const hr_sql_database *self, sqlite3_stmt *written, int index,
                                     GHashTable *traits)
{
    hr_sql_result result = {hr_arena_printf(self->arena, "%s", sqlite3_column_name(written, index)),
                            .source = -1, .style = hr_sql_style_of(self->statement, index)};
    const char *table_name = sqlite3_column_table_name(written, index);
    const char *column_name = sqlite3_column_origin_name(written, index);
    for (size_t i = 0; i < self->tables->len; i++) {
        hr_sql_table *table = self->tables->pdata[i];
        size_t count = hr_sql_table_schema(table)->child_count;
        for (size_t j = 0; g_strcmp0(hr_sql_table_name(table), table_name) == 0 && j < count; j++)
            if (g_str_equal(hr_sql_table_column(table, j)->name, column_name)) {
                result.origin = hr_sql_table_column(table, j)->field;
                result.source = (int)j;
            }
    }
    g_autofree char *name = g_ascii_strdown(result.name, -1);
    const hr_sql_trait *trait = g_hash_table_lookup(traits, name);
    if (!result.origin && trait && trait->computed) {
        result.origin = trait->typed ? &trait->field : NULL;
        result.style.decimal = trait->long_decimal;
    }
    return result;
}

static bool declare_tables(hr_sql_database *self, hr_error *error)
{
    sqlite3_set_authorizer(self->handle, NULL, NULL);
    for (size_t i = 0; i < self->tables->len; i++)
        if (!hr_sql_table_declare(self->tables->pdata[i], error))
            return false;
    return true;
}

/* Leaves no statement if the tables must first be declared again. */
static bool prepare(hr_sql_database *self, hr_error *error)
{
    g_autoptr(sqlite3_stmt) written = NULL;
    if (!compile_as_written(self, &written, error))
        return false;
    g_clear_pointer(&self->arena, hr_arena_unref);
    self->arena = hr_arena_new(NULL);
    g_autoptr(GPtrArray) columns = all_columns(self);
    hr_sql_review review;
    bool long_sums = self->sums == HR_SQL_SUMS_AS_TEXT;
    bool sound = hr_sql_review_query(self->text, columns, long_sums, self->arena, &review, error);
    g_autoptr(GHashTable) traits = review.traits;
    if (!sound || review.redeclare)
        return sound;
    if (!long_sums)
        self->sums = review.sums_decimals ? HR_SQL_SUMS_STOP : HR_SQL_SUMS_ROUND;
    const char *strict = hr_sql_make_strict(review.text, self->arena, error);
    if (!strict)
        return false;
    if (compile(self, strict, &self->statement, NULL) != SQLITE_OK)
        return hr_sql_fail(self, error);
    self->result_count = (size_t)sqlite3_column_count(written);
    hr_sql_result *results = HR_ARENA_ARRAY(self->arena, hr_sql_result, self->result_count);
    for (size_t i = 0; i < self->result_count; i++)
        results[i] = describe_result(self, written, (int)i, traits);
    self->results = results;
    return true;
}

static bool wants_restart(hr_sql_database *self)
{
    bool wanted = self->sums == HR_SQL_SUMS_STOPPED;
    if (wanted)
        self->sums = HR_SQL_SUMS_AS_TEXT;
    for (size_t i = 0; i < self->tables->len; i++)
        wanted |= hr_sql_table_wants_restart(self->tables->pdata[i]);
    return wanted;
}

/* Each restart settles a table's schema, a column's type or a copy for good, so they are few. */
bool hr_sql_execute(hr_sql_database *self,
                    bool (*consume)(void *owner, hr_sql_database *database, hr_error *error),
                    void *owner, hr_error *error)
{
    for (;;) {
        if (!self->statement && !prepare(self, error))
            return false;
        if (self->statement) {
            bool consumed = consume(owner, self, error);
            sqlite3_reset(self->statement);
            if (consumed || !wants_restart(self))
                return consumed;
            g_clear_pointer(&self->statement, sqlite3_finalize);
        }
        if (!declare_tables(self, error))
            return false;
    }
}

bool hr_sql_start_afresh(hr_sql_database *self)
{
    bool knew = self->sums == HR_SQL_SUMS_AS_TEXT;
    g_autoptr(GPtrArray) columns = all_columns(self);
    for (unsigned i = 0; i < columns->len; i++) {
        const hr_sql_column *column = columns->pdata[i];
        knew |= column->long_decimal || column->has_nan;
    }
    if (knew) {
        hr_sql_close(self);
        hr_sql_open(self);
    }
    return knew;
}

static int is_cancelled(G_GNUC_UNUSED void *unused)
{
    return hr_cancelled();
}

void hr_sql_open(hr_sql_database *self)
{
    enum {
        STEPS_BETWEEN_CHECKS = 100000
    };
    if (sqlite3_open_v2(":memory:", &self->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        g_error("out of memory");
    self->tables = g_ptr_array_new_with_free_func((GDestroyNotify)hr_sql_table_free);
    self->sums = HR_SQL_SUMS_ROUND;
    /* Otherwise a misspelt "column" is taken for a string. */
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_progress_handler(self->handle, STEPS_BETWEEN_CHECKS, is_cancelled, NULL);
    hr_sql_add_collations(self->handle);
    hr_sql_add_arithmetic(self->handle);
    hr_sql_add_functions(self->handle);
    hr_sql_replace_sum(self->handle, &self->sums);
}

void hr_sql_close(hr_sql_database *self)
{
    g_clear_pointer(&self->statement, sqlite3_finalize);
    sqlite3_close(self->handle);
    g_ptr_array_unref(self->tables);
    g_clear_pointer(&self->arena, hr_arena_unref);
}
