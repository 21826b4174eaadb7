/* Any database with an ODBC driver: statements, results and tables. */
#include "clients/sql/odbc.h"

#include "clients/sql/cells.h"
#include "clients/sql/connection.h"
#include "clients/sql/table.h"

enum {
    PIECE_BYTES = 8192,
    NAME_BYTES = 1024,
};

typedef struct odbc {
    hr_odbc_link link;
    const hr_field *schema;
    int *fractions;  /* the digits of a second that its columns keep */
    bool unread;     /* some of its rows */
    hr_buffer value; /* the latest cell's */

    /* For the thread that does the waiting. */
    const char *sql;
    hr_db_cells *cells;
    SQLRETURN status;
} odbc;

static bool ok(const odbc *self, SQLRETURN status, hr_error *error)
{
    return hr_odbc_ok(&self->link, SQL_HANDLE_STMT, status, error);
}

static void disconnect(void *data)
{
    odbc *self = data;
    hr_odbc_close(&self->link);
    hr_buffer_clear(&self->value);
    g_free(self);
}

static void *connect_to(const hr_db_address *address, hr_db_dialect *dialect, hr_error *error)
{
    odbc *self = g_new0(odbc, 1);
    *dialect = HR_DB_STANDARD;
    if (hr_odbc_open(&self->link, address, error))
        return self;
    disconnect(self);
    return NULL;
}

/* ---- Values ---- */

static const struct {
    SQLSMALLINT sql_type;
    hr_field_type type;
} types[] = {
    /* The first for a field's type is what it is bound as. Integers have room to be unsigned. */
    {SQL_BIT, HR_FIELD_BOOLEAN},
    {SQL_TINYINT, HR_FIELD_INT16},
    {SQL_SMALLINT, HR_FIELD_INT32},
    {SQL_BIGINT, HR_FIELD_INT64},
    {SQL_INTEGER, HR_FIELD_INT64},
    {SQL_REAL, HR_FIELD_FLOAT},
    {SQL_DOUBLE, HR_FIELD_DOUBLE},
    {SQL_FLOAT, HR_FIELD_DOUBLE},
    {SQL_DECIMAL, HR_FIELD_DECIMAL},
    {SQL_NUMERIC, HR_FIELD_DECIMAL},
    {SQL_TYPE_DATE, HR_FIELD_DATE},
    {SQL_TYPE_TIME, HR_FIELD_TIME},
    {SQL_TYPE_TIMESTAMP, HR_FIELD_TIMESTAMP},
    {SQL_VARBINARY, HR_FIELD_BINARY},
    {SQL_BINARY, HR_FIELD_BINARY},
    {SQL_LONGVARBINARY, HR_FIELD_BINARY},
};

static hr_field field_of(SQLSMALLINT sql_type, int64_t size, int digits)
{
    hr_field_type type = HR_FIELD_STRING;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i].sql_type == sql_type)
            type = types[i].type;
    if (type == HR_FIELD_DECIMAL)
        return hr_db_decimal_field(size, digits);
    bool timed = type == HR_FIELD_TIME || type == HR_FIELD_TIMESTAMP;
    return (hr_field){"", type, true, .scale = !timed ? 0 : digits > 6 ? 9 : 6};
}

/* A driver would round a fraction as it converts, so the server gets those values as text. */
static SQLSMALLINT sql_type_of(hr_field_type type)
{
    if (type >= HR_FIELD_INT8 && type <= HR_FIELD_INT64)
        return SQL_BIGINT;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i].type == type && type != HR_FIELD_TIME && type != HR_FIELD_TIMESTAMP)
            return types[i].sql_type;
    return SQL_VARCHAR;
}

static bool bind_value(const odbc *self, size_t index, hr_db_value value, hr_arena *arena,
                       hr_error *error)
{
    bool binary = value.type == HR_FIELD_BINARY;
    if (value.type == HR_FIELD_BOOLEAN && value.text.data)
        value.text = hr_bytes_of(*value.text.data == 't' ? "1" : "0");
    char *text = (char *)hr_arena_copy(arena, value.text).data;
    SQLLEN *size = HR_ARENA_ARRAY(arena, SQLLEN, 1);
    *size = text ? (SQLLEN)value.text.size : SQL_NULL_DATA;
    if (text && !binary && strlen(text) < value.text.size)
        return hr_db_fail(error, "22", "ODBC cannot pass a NUL in text");
    if (text && value.type == HR_FIELD_TIMESTAMP)
        g_strdelimit(text, "T", ' ');
    const char *point = text && value.type == HR_FIELD_DECIMAL ? strchr(text, '.') : NULL;
    return ok(self,
              hr_odbc.SQLBindParameter(
                  self->link.statement, (SQLUSMALLINT)(index + 1), SQL_PARAM_INPUT,
                  binary ? SQL_C_BINARY : SQL_C_CHAR, sql_type_of(value.type),
                  value.type == HR_FIELD_DECIMAL ? HR_MAX_DECIMAL_DIGITS : MAX(value.text.size, 1),
                  (SQLSMALLINT)(point ? strlen(point + 1) : 0), text, (SQLLEN)value.text.size,
                  size),
              error);
}

/* ---- Statements ---- */

static bool describe_result(odbc *self, size_t width, hr_arena *arena, hr_error *error)
{
    hr_field *fields;
    self->schema = hr_db_new_schema(width, &fields, arena);
    self->fractions = HR_ARENA_ARRAY(arena, int, width);
    for (size_t i = 0; i < width; i++) {
        char name[NAME_BYTES] = "";
        SQLSMALLINT type, digits;
        SQLULEN size;
        if (!ok(self,
                hr_odbc.SQLDescribeCol(self->link.statement, (SQLUSMALLINT)(i + 1), (SQLCHAR *)name,
                                       sizeof name, &(SQLSMALLINT){0}, &type, &size, &digits,
                                       &(SQLSMALLINT){0}),
                error))
            return false;
        fields[i] = field_of(type, (int64_t)size, digits);
        fields[i].name = hr_arena_printf(arena, "%s", name);
        self->fractions[i] = digits;
    }
    return true;
}

static void *execute(void *data)
{
    odbc *self = data;
    self->status = hr_odbc.SQLPrepare(self->link.statement, (SQLCHAR *)self->sql, SQL_NTS);
    if (SQL_SUCCEEDED(self->status))
        self->status = hr_odbc.SQLExecute(self->link.statement);
    return NULL;
}

static void reset(odbc *self)
{
    hr_odbc.SQLFreeStmt(self->link.statement, SQL_CLOSE);
    hr_odbc.SQLFreeStmt(self->link.statement, SQL_RESET_PARAMS);
}

static bool query(void *data, const char *sql, const hr_db_value *values, size_t count,
                  hr_arena *arena, hr_db_outcome *outcome, hr_error *error)
{
    odbc *self = data;
    reset(self);
    for (size_t i = 0; i < count; i++)
        if (!bind_value(self, i, values[i], arena, error))
            return false;
    self->sql = sql;
    hr_odbc_cancellably(&self->link, execute, self);
    SQLSMALLINT width = 0;
    SQLLEN changed = 0;
    if (!ok(self, self->status, error))
        return false;
    if (self->status != SQL_NO_DATA &&
        (!ok(self, hr_odbc.SQLNumResultCols(self->link.statement, &width), error) ||
         (!width && !ok(self, hr_odbc.SQLRowCount(self->link.statement, &changed), error))))
        return false;
    outcome->changed = width ? -1 : changed;
    self->unread = width;
    return !width ||
           (describe_result(self, (size_t)width, arena, error) && (outcome->schema = self->schema));
}

static SQLRETURN add_cell(odbc *self, size_t column)
{
    hr_field_type type = self->schema->children[column].type;
    bool binary = type == HR_FIELD_BINARY;
    SQLUSMALLINT number = (SQLUSMALLINT)(column + 1);
    SQLRETURN status;
    SQLLEN left = 0;
    if (type == HR_FIELD_FLOAT || type == HR_FIELD_DOUBLE) {
        double value;
        status = hr_odbc.SQLGetData(self->link.statement, number, SQL_C_DOUBLE, &value, 0, &left);
        if (SQL_SUCCEEDED(status) && left != SQL_NULL_DATA) {
            hr_db_cells_add_double(self->cells, column, value, type);
            return status;
        }
    } else {
        /* A piece of text ends with a NUL, which may come early. */
        self->value.size = 0;
        for (bool more = true; more;) {
            char *piece = hr_buffer_reserve(&self->value, PIECE_BYTES);
            status =
                hr_odbc.SQLGetData(self->link.statement, number, binary ? SQL_C_BINARY : SQL_C_CHAR,
                                   piece, PIECE_BYTES, &left);
            if (!SQL_SUCCEEDED(status) || left == SQL_NULL_DATA)
                break;
            more = left == SQL_NO_TOTAL || left > PIECE_BYTES - !binary;
            self->value.size += !more ? (size_t)left : binary ? PIECE_BYTES : strlen(piece);
        }
    }
    hr_db_cells_add(self->cells, column,
                    left == SQL_NULL_DATA ? (hr_bytes){0} : hr_buffer_bytes(&self->value));
    return (SQLRETURN)(status == SQL_NO_DATA ? SQL_SUCCESS : status);
}

static void *fetch(void *data)
{
    odbc *self = data;
    do {
        self->status = hr_odbc.SQLFetch(self->link.statement);
        for (size_t i = 0; SQL_SUCCEEDED(self->status) && i < self->schema->child_count; i++)
            self->status = add_cell(self, i);
        self->unread = SQL_SUCCEEDED(self->status);
    } while (self->unread && hr_db_cells_end_row(self->cells));
    return NULL;
}

static hr_read_result read_rows(void *data, hr_arena *arena, hr_db_rows *rows, hr_error *error)
{
    odbc *self = data;
    if (!self->unread)
        return HR_READ_END;
    g_auto(hr_db_cells) cells = hr_db_cells_begin(self->schema, arena);
    self->cells = &cells;
    hr_odbc_cancellably(&self->link, fetch, self);
    self->cells = NULL;
    return ok(self, self->status, error)
               ? hr_db_cells_finish(&cells, self->schema, NULL, arena, rows, error)
               : HR_READ_FAILED;
}

static bool transact(void *data, const char *verb, hr_error *error)
{
    odbc *self = data;
    SQLHDBC connection = self->link.connection;
    bool begins = strcmp(verb, "BEGIN") == 0;
    SQLSMALLINT ending = strcmp(verb, "COMMIT") == 0 ? SQL_COMMIT : SQL_ROLLBACK;
    uintptr_t automatic = begins ? SQL_AUTOCOMMIT_OFF : SQL_AUTOCOMMIT_ON;
    reset(self);
    return (begins || hr_odbc_ok(&self->link, SQL_HANDLE_DBC,
                                 hr_odbc.SQLEndTran(SQL_HANDLE_DBC, connection, ending), error)) &&
           hr_odbc_ok(
               &self->link, SQL_HANDLE_DBC,
               hr_odbc.SQLSetConnectAttr(connection, SQL_ATTR_AUTOCOMMIT, (SQLPOINTER)automatic, 0),
               error);
}

/* ---- Tables ---- */

/* A driver that cannot tell leaves the keys to the user. */
static void find_keys(odbc *self, const hr_db_table *table, hr_db_column *columns, hr_arena *arena)
{
    enum {
        COLUMN_NAME = 4
    };
    SQLHSTMT statement = self->link.statement;
    const char *schema = *table->schema ? hr_db_bare_name(table->schema, arena) : NULL;
    const char *name = hr_db_bare_name(table->name + strlen(table->schema), arena);
    reset(self);
    if (!SQL_SUCCEEDED(hr_odbc.SQLPrimaryKeys(statement, NULL, 0, (SQLCHAR *)schema,
                                              schema ? SQL_NTS : 0, (SQLCHAR *)name, SQL_NTS)))
        return;
    while (SQL_SUCCEEDED(hr_odbc.SQLFetch(statement))) {
        char key[NAME_BYTES] = "";
        hr_odbc.SQLGetData(statement, COLUMN_NAME, SQL_C_CHAR, key, sizeof key, &(SQLLEN){0});
        const hr_db_column *found = hr_db_find_column(table, key);
        if (found)
            columns[found - columns].key = true;
    }
}

static bool describe(void *data, hr_db *db, hr_db_table *table, hr_db_column *columns,
                     hr_arena *arena, hr_error *error)
{
    odbc *self = data;
    SQLUSMALLINT capable = SQL_TC_NONE;
    for (size_t i = 0; i < table->column_count; i++)
        columns[i].fraction_digits = self->fractions[i];
    db->has_rows = false;
    find_keys(self, table, columns, arena);
    SQLRETURN status =
        hr_odbc.SQLGetInfo(self->link.connection, SQL_TXN_CAPABLE, &capable, sizeof capable, NULL);
    table->transactional = capable != SQL_TC_NONE;
    return hr_odbc_ok(&self->link, SQL_HANDLE_DBC, status, error);
}

const hr_db_driver hr_odbc_driver = {
    .schemes = (const char *const[]){"odbc", NULL},
    .hostless = true,
    .connect = connect_to,
    .close = disconnect,
    .query = query,
    .read = read_rows,
    .transact = transact,
    .describe = describe,
};
