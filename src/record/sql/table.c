#include "record/sql/table.h"

#include "base/arena.h"

struct hr_sql_table {
    sqlite3_vtab base;
    sqlite3 *database;
    char *name, *definition;
    hr_sql_source source;
    void *reader;
    hr_sql_column *columns;
    size_t column_count;
    bool *unused;     /* for each column, whether this scan has no need of it */
    GHashTable *keys; /* the lists of columns by which the query looks rows up */

    bool scanned;   /* the reader is no longer at its start */
    bool widens;    /* a new reader's first schema is too narrow */
    bool needs_all; /* SQLite asked for a column that its plan did not name */
    bool wants_restart, wants_copy, copied;
};

typedef struct cursor {
    sqlite3_vtab_cursor base;
    hr_arena *arena;
    hr_array records; /* none at the end */
    size_t row;
    int64_t rows_before;
    hr_buffer scratch;
} cursor;

static int restart(hr_sql_table *table)
{
    table->wants_restart = true;
    return SQLITE_ERROR;
}

static int connect_table(sqlite3 *database, void *owner, int count G_GNUC_UNUSED,
                         const char *const *arguments G_GNUC_UNUSED, sqlite3_vtab **base,
                         char **message G_GNUC_UNUSED)
{
    hr_sql_table *table = owner;
    g_autofree char *sql = g_strconcat("CREATE TABLE records", table->definition, NULL);
    *base = &table->base;
    return sqlite3_declare_vtab(database, sql);
}

/* A module whose two constructors are the same would be a table under its own name too. */
static int create_table(sqlite3 *database, void *owner, int count, const char *const *arguments,
                        sqlite3_vtab **base, char **message)
{
    return connect_table(database, owner, count, arguments, base, message);
}

static int disconnect_table(sqlite3_vtab *base)
{
    g_clear_pointer(&base->zErrMsg, sqlite3_free);
    return SQLITE_OK;
}

/* Dear enough that a join streams its largest input, and looks rows up in the others. */
static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    hr_sql_table *table = (hr_sql_table *)base;
    g_autoptr(GString) key = g_string_new(NULL);
    for (int i = 0; i < plan->nConstraint; i++) {
        size_t column = (size_t)plan->aConstraint[i].iColumn;
        if (plan->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ && column < table->column_count)
            g_string_append_printf(key, ",%s", table->columns[column].quoted_name);
    }
    if (key->len)
        g_hash_table_add(table->keys, g_strdup(key->str + 1));
    plan->idxStr = sqlite3_mprintf("%llu", plan->colUsed);
    plan->needToFreeIdxStr = true;
    plan->estimatedRows = 1000000;
    plan->estimatedCost = 1e6 * (double)(table->source.rows ? 1 : table->source.input->size + 1);
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base G_GNUC_UNUSED, sqlite3_vtab_cursor **opened)
{
    *opened = (sqlite3_vtab_cursor *)g_new0(cursor, 1);
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    g_clear_pointer(&self->arena, hr_arena_unref);
    hr_buffer_clear(&self->scratch);
    g_free(self);
    return SQLITE_OK;
}

static int read_batch(cursor *self)
{
    hr_sql_table *table = (hr_sql_table *)self->base.pVtab;
    if (table->source.rows) {
        self->records.length = 0;
        return SQLITE_OK;
    }
    g_clear_pointer(&self->arena, hr_arena_unref);
    self->arena = hr_arena_new(NULL);
    self->rows_before += (int64_t)self->row;
    self->row = 0;
    hr_error error;
    hr_read_result result =
        table->source.format->read(table->reader, self->arena, &self->records, &error);
    if (result != HR_READ_RECORDS)
        self->records.length = 0;
    if (result == HR_READ_WIDENED) {
        table->widens = true;
        table->scanned = false;
        return restart(table);
    }
    if (result != HR_READ_FAILED)
        return SQLITE_OK;
    table->base.zErrMsg = sqlite3_mprintf("%s: %s", table->name, error.message);
    return SQLITE_ERROR;
}

/* The last bit of `used` stands for all the columns from there on. */
static void pass_over_unused(hr_sql_table *table, uint64_t used)
{
    for (size_t i = 0; i < table->column_count; i++)
        table->unused[i] = !(used >> MIN(i, 63) & 1);
    table->source.format->pass_over(table->reader, table->unused);
}

static int start_scan(sqlite3_vtab_cursor *base, int plan G_GNUC_UNUSED, const char *used,
                      int count G_GNUC_UNUSED, sqlite3_value **arguments G_GNUC_UNUSED)
{
    hr_sql_table *table = (hr_sql_table *)base->pVtab;
    const hr_sql_rows *rows = table->source.rows;
    if (rows) {
        cursor *self = (cursor *)base;
        self->records = *rows->array;
        self->records.length = rows->start < rows->end ? rows->end : 0;
        self->row = rows->start;
        self->rows_before = -(int64_t)rows->start;
        return SQLITE_OK;
    }
    if (table->scanned) {
        table->wants_copy = true;
        return restart(table);
    }
    table->scanned = true;
    if (table->source.format->pass_over && !table->needs_all)
        pass_over_unused(table, g_ascii_strtoull(used, NULL, 10));
    return read_batch((cursor *)base);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    return ++self->row < self->records.length ? SQLITE_OK : read_batch(self);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((cursor *)base)->records.length == 0;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    cursor *self = (cursor *)base;
    hr_sql_table *table = (hr_sql_table *)base->pVtab;
    if ((size_t)index >= table->column_count)
        return SQLITE_OK;
    if (table->unused[index])
        table->needs_all = true;
    else if (hr_sql_give_value(context, &table->columns[index], &self->records.children[index],
                               self->row, &self->scratch))
        return SQLITE_OK;
    return restart(table);
}

static int give_row_number(sqlite3_vtab_cursor *base, sqlite3_int64 *number)
{
    cursor *self = (cursor *)base;
    *number = self->rows_before + (int64_t)self->row + 1;
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = create_table,
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_table,
    .xDestroy = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_row_number,
};

hr_sql_table *hr_sql_table_new(sqlite3 *database, const char *name, hr_sql_source source)
{
    hr_sql_table *table = g_new(hr_sql_table, 1);
    *table = (hr_sql_table){.database = database, .name = g_strdup(name), .source = source};
    table->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return table;
}

static void clear_columns(hr_sql_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        g_clear_pointer(&table->columns[i].encoder, hr_json_encoder_free);
        g_clear_pointer(&table->columns[i].name, g_free);
        g_clear_pointer(&table->columns[i].quoted_name, sqlite3_free);
    }
}

void hr_sql_table_free(hr_sql_table *table)
{
    clear_columns(table);
    if (table->reader)
        table->source.format->close_reader(table->reader);
    g_free(table->columns);
    g_free(table->unused);
    g_free(table->definition);
    g_hash_table_unref(table->keys);
    g_free(table->name);
    g_free(table);
}

/* A reader cannot go back, so a new one is opened, and led to the schema that the last one had. */
static bool rewind_reader(hr_sql_table *table, hr_error *error)
{
    const hr_record_format *format = table->source.format;
    if (table->source.rows || (table->reader && !table->scanned))
        return true;
    if (table->reader)
        format->close_reader(table->reader);
    table->scanned = false;
    table->reader = format->open_reader(table->source.input, table->source.options, error);
    if (!table->reader || !table->widens)
        return table->reader;
    hr_read_result result;
    do {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        result = format->read(table->reader, arena, &(hr_array){0}, error);
    } while (result == HR_READ_RECORDS);
    if (result == HR_READ_END)
        return hr_fail(error, "it changed while it was read");
    return result == HR_READ_WIDENED;
}

static void define_columns(hr_sql_table *table, const hr_field *schema)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *definition = g_string_new(schema->child_count ? "(" : "(empty");
    hr_sql_column *columns = g_new0(hr_sql_column, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        const hr_field *field = columns[i].field = &schema->children[i];
        columns[i].encoder = field->type >= HR_FIELD_LIST ? hr_json_encoder_new(field) : NULL;
        columns[i].long_decimal = field->type == HR_FIELD_DECIMAL && i < table->column_count &&
                                  table->columns[i].long_decimal;
        columns[i].has_nan = (field->type == HR_FIELD_FLOAT || field->type == HR_FIELD_DOUBLE) &&
                             i < table->column_count && table->columns[i].has_nan;
        columns[i].spells_numbers =
            field->type == HR_FIELD_STRING && table->reader &&
            table->source.format->spells_numbers &&
            table->source.format->spells_numbers(table->reader, field->name);
        columns[i].name = hr_sql_unique_name(field->name, taken);
        columns[i].quoted_name = sqlite3_mprintf("\"%w\"", columns[i].name);
        g_string_append_printf(definition, "%s%s ", i ? ", " : "", columns[i].quoted_name);
        hr_sql_declare_type(definition, &columns[i]);
    }
    g_free(table->columns);
    g_free(table->definition);
    g_free(table->unused);
    table->unused = g_new0(bool, schema->child_count);
    table->columns = columns;
    table->column_count = schema->child_count;
    table->definition = g_string_free(g_string_append_c(definition, ')'), false);
}

/* Frees `sql`. */
static bool execute(hr_sql_table *table, char *sql, hr_error *error)
{
    int code = sqlite3_exec(table->database, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return code == SQLITE_OK || hr_fail(error, "%s", sqlite3_errmsg(table->database));
}

static bool declare_stream(hr_sql_table *table, hr_error *error)
{
    const char *name = table->name;
    hr_error cause;
    clear_columns(table);
    if (!rewind_reader(table, &cause))
        return hr_fail(error, "%s: %s", name, cause.message);
    const hr_field *schema = hr_sql_table_schema(table);
    int most = sqlite3_limit(table->database, SQLITE_LIMIT_COLUMN, -1);
    if (schema->child_count > (size_t)most)
        return hr_fail(error, "%s has %zu columns, and a query takes at most %d", name,
                       schema->child_count, most);
    if (!table->definition)
        sqlite3_create_module(table->database, name, &module, table);
    define_columns(table, schema);
    return execute(table,
                   sqlite3_mprintf("DROP TABLE IF EXISTS temp.%Q; DROP TABLE IF EXISTS main.%Q;"
                                   "CREATE VIRTUAL TABLE main.%Q USING %Q",
                                   name, name, name, name),
                   error);
}

/* SQLite would make its own index for a join, but not for a correlated subquery. */
static bool index_copy(hr_sql_table *table, hr_error *error)
{
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, table->keys);
    for (void *key; g_hash_table_iter_next(&keys, &key, NULL);)
        if (!execute(table,
                     sqlite3_mprintf("CREATE INDEX temp.'%q by %q' ON %Q(%s)", table->name, key,
                                     table->name, key),
                     error))
            return false;
    return execute(table, sqlite3_mprintf("ANALYZE temp.%Q", table->name), error);
}

/* The copy, which spills to disk, hides the stream. */
static bool copy_rows(hr_sql_table *table, hr_error *error)
{
    const char *name = table->name;
    return execute(table,
                   sqlite3_mprintf("CREATE TABLE temp.%Q%s;"
                                   "INSERT INTO temp.%Q SELECT * FROM main.%Q",
                                   name, table->definition, name, name),
                   error);
}

bool hr_sql_table_declare(hr_sql_table *table, hr_error *error)
{
    while (!table->copied) {
        table->wants_restart = false;
        if (!declare_stream(table, error))
            return false;
        if (!table->wants_copy)
            break;
        table->copied = copy_rows(table, error) && index_copy(table, error);
        if (!table->copied && !table->wants_restart)
            return false;
    }
    return true;
}

bool hr_sql_table_wants_restart(const hr_sql_table *table)
{
    return table->wants_restart;
}

hr_sql_column *hr_sql_table_column(const hr_sql_table *table, size_t index)
{
    return &table->columns[index];
}

const char *hr_sql_table_name(const hr_sql_table *table)
{
    return table->name;
}

const hr_field *hr_sql_table_schema(const hr_sql_table *table)
{
    return table->source.rows ? table->source.rows->schema
                              : table->source.format->schema(table->reader);
}
