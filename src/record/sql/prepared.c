#include "record/sql/prepared.h"

#include "base/arena.h"
#include "record/cast.h"
#include "record/packed.h"
#include "record/rows.h"
#include "record/schema.h"
#include "record/sql/database.h"
#include "record/sql/tokens.h"
#include "record/text/number.h"

enum {
    /* SQLite has no index for a table in memory, so a join of more rows reads them as a file. */
    MOST_ROWS_JOINED = 256
};

/* A column of the answer. SQLite tells a type only by its values, so they gather as text. */
typedef struct column {
    hr_sql_result result;
    hr_builder *texts; /* NULL if its rows are taken from the table's */
    unsigned kinds;
} column;

struct hr_sql_prepared {
    hr_arena *arena;
    hr_field schema;
    hr_sql_database database;
    bool row_by_row; /* so the statement's first column is the row's number */
    bool selects_all, joins;

    hr_sql_rows shown;
    const hr_sql_parameter *parameters;

    hr_arena *answer_arena; /* NULL until the answer has columns */
    column *columns;
    size_t column_count, length;
    size_t kept_length; /* from earlier questions */
    hr_buffer origins;
};

static const hr_field text_field = {"", HR_FIELD_STRING, .nullable = true};

static bool find_flowfile(void *owner, const char *name, hr_sql_source *source, hr_error *error)
{
    *source = *(const hr_sql_source *)owner;
    return g_ascii_strcasecmp(name, "flowfile") == 0 ||
           hr_fail(error, "there is no table %s; the records are in FLOWFILE", name);
}

/* ---- The answer ---- */

static void begin_answer(hr_sql_prepared *self, const hr_sql_database *database)
{
    hr_arena *arena = self->answer_arena = hr_arena_new(NULL);
    self->column_count = database->result_count - self->row_by_row;
    self->columns = HR_ARENA_ARRAY(arena, column, self->column_count);
    for (size_t i = 0; i < self->column_count; i++) {
        hr_sql_result result = database->results[i + self->row_by_row];
        result.name = hr_arena_printf(arena, "%s", result.name);
        if (result.origin) {
            hr_field *origin = HR_ARENA_ARRAY(arena, hr_field, 1);
            *origin = hr_field_copy(result.origin, arena);
            result.origin = origin;
        }
        bool taken = self->row_by_row && result.source >= 0;
        self->columns[i] = (column){result, taken ? NULL : hr_builder_new(&text_field)};
    }
}

static void end_answer(hr_sql_prepared *self)
{
    for (size_t i = 0; i < self->column_count; i++)
        g_clear_pointer(&self->columns[i].texts, hr_builder_free);
    g_clear_pointer(&self->answer_arena, hr_arena_unref);
    self->column_count = self->length = self->kept_length = self->origins.size = 0;
}

static void cut_answer_back(hr_sql_prepared *self)
{
    for (size_t i = 0; self->length > self->kept_length && i < self->column_count; i++)
        if (self->columns[i].texts)
            hr_builder_truncate(self->columns[i].texts, self->kept_length);
    self->length = self->kept_length;
    self->origins.size = self->row_by_row ? self->length * sizeof(uint32_t) : 0;
}

/* Returns the size of the answer. */
static size_t add_row(hr_sql_prepared *self, sqlite3_stmt *statement)
{
    size_t size = 0;
    if (self->row_by_row) {
        uint32_t row =
            (uint32_t)(self->shown.start + (size_t)sqlite3_column_int64(statement, 0) - 1);
        hr_put_raw(&self->origins, &row, sizeof row);
    }
    for (size_t i = 0; i < self->column_count; i++) {
        column *each = &self->columns[i];
        if (!each->texts)
            continue;
        sqlite3_value *value = sqlite3_column_value(statement, (int)i + self->row_by_row);
        each->kinds |= hr_sql_take_value(each->texts, value, each->result.style);
        size += each->texts->values.size + each->texts->offsets.size;
    }
    self->length++;
    return size;
}

static void bind(sqlite3_stmt *statement, int index, const hr_sql_parameter *parameter)
{
    hr_numeral number;
    hr_decimal whole = 0;
    double real = 0;
    hr_bytes text = parameter->text;
    bool numeric = parameter->may_be_number && hr_numeral_scan(text, &number) && !number.special &&
                   (number.whole.size < 2 || *number.whole.data != '0');
    if (numeric && !number.point && hr_numeral_to_decimal(&number, 19, 0, &whole) &&
        whole == (int64_t)whole)
        sqlite3_bind_int64(statement, index, (int64_t)whole);
    else if (numeric && hr_numeral_to_shortest(&number, &real))
        sqlite3_bind_double(statement, index, real);
    else
        sqlite3_bind_text64(statement, index, text.data, text.size, SQLITE_STATIC, SQLITE_UTF8);
}

static bool collect(void *owner, hr_sql_database *database, hr_error *error)
{
    hr_sql_prepared *self = owner;
    cut_answer_back(self);
    if (!self->answer_arena)
        begin_answer(self, database);
    for (int i = 0; self->parameters && i < database->parameter_count; i++)
        bind(database->statement, i + 1, &self->parameters[i]);
    int code;
    while ((code = sqlite3_step(database->statement)) == SQLITE_ROW)
        if (add_row(self, database->statement) > HR_MAX_PIECE_BYTES)
            return hr_fail(error, "the answer is larger than %d MiB; split the FlowFile first",
                           HR_MAX_PIECE_BYTES >> 20);
    return code == SQLITE_DONE || hr_sql_fail(database, error);
}

static bool try_type(const hr_field *type, hr_field *field, hr_array *array, hr_arena *arena)
{
    hr_field wanted = hr_field_copy(type, arena);
    wanted.name = field->name;
    wanted.nullable = true;
    hr_cast cast = hr_array_cast(field, array, &wanted, arena);
    if (cast.causes)
        return false;
    *field = wanted;
    *array = cast.array;
    return true;
}

/* The type that the values came as, or else the narrowest of SQLite's that holds them. */
static void give_type(const column *from, hr_field *field, hr_array *array, hr_arena *arena)
{
    const hr_field *origin = from->result.origin;
    unsigned kinds = from->kinds;
    bool whole = kinds == HR_SQL_INTEGER || from->result.style.decimal;
    bool numeric =
        (kinds & (HR_SQL_INTEGER | HR_SQL_REAL) && !(kinds & (HR_SQL_TEXT | HR_SQL_BLOB))) ||
        from->result.style.decimal;
    if ((origin && try_type(origin, field, array, arena)) ||
        (whole && try_type(&(hr_field){"", HR_FIELD_INT64}, field, array, arena)) ||
        (numeric && try_type(&(hr_field){"", HR_FIELD_DOUBLE}, field, array, arena)))
        return;
    if (kinds == HR_SQL_BLOB)
        try_type(&(hr_field){"", HR_FIELD_BINARY}, field, array, arena);
}

size_t hr_sql_answer_length(const hr_sql_prepared *self)
{
    return self->length;
}

const uint32_t *hr_sql_answer_origins(const hr_sql_prepared *self)
{
    return (const uint32_t *)hr_buffer_bytes(&self->origins).data;
}

static const hr_field *build_answer(hr_sql_prepared *self, const hr_array *rows, hr_arena *arena,
                                    hr_array *answer)
{
    const uint32_t *origins = hr_sql_answer_origins(self);
    hr_field *schema = HR_ARENA_ARRAY(arena, hr_field, self->column_count + 1),
             *fields = schema + 1;
    if (self->selects_all) {
        *schema = hr_field_copy(&self->schema, arena);
        *answer = hr_array_take(schema, rows, origins, self->length, arena);
        return schema;
    }
    hr_array *arrays = HR_ARENA_ARRAY(arena, hr_array, self->column_count);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < self->column_count; i++) {
        const column *each = &self->columns[i];
        g_autofree char *name = hr_sql_unique_name(each->result.name, taken);
        fields[i] = each->texts ? text_field : hr_field_copy(each->result.origin, arena);
        fields[i].name = hr_arena_printf(arena, "%s", name);
        if (each->texts) {
            arrays[i] = hr_builder_finish(each->texts, arena);
            give_type(each, &fields[i], &arrays[i], arena);
        } else {
            arrays[i] = hr_array_take(&fields[i], &rows->children[each->result.source], origins,
                                      self->length, arena);
        }
    }
    *schema =
        (hr_field){"", HR_FIELD_STRUCT, .children = fields, .child_count = self->column_count};
    *answer = (hr_array){self->length, .children = arrays};
    return schema;
}

const hr_field *hr_sql_take_answer(hr_sql_prepared *self, const hr_array *rows, hr_arena *arena,
                                   hr_array *answer)
{
    const hr_field *schema = self->answer_arena ? build_answer(self, rows, arena, answer) : NULL;
    end_answer(self);
    return schema;
}

/* ---- Questions ---- */

static bool ask(hr_sql_prepared *self, hr_sql_database *database,
                const hr_sql_parameter *parameters, hr_error *error)
{
    self->parameters = parameters;
    self->kept_length = self->length;
    /* What earlier rows were like must not get these refused. */
    bool answered =
        hr_sql_execute(database, collect, self, error) ||
        (hr_sql_start_afresh(database) && hr_sql_execute(database, collect, self, error));
    if (!answered)
        cut_answer_back(self);
    return answered;
}

bool hr_sql_ask_source(hr_sql_prepared *self, hr_sql_source source,
                       const hr_sql_parameter *parameters, hr_error *error)
{
    hr_sql_database database = {self->database.text, find_flowfile, &source,
                                self->database.parameter_count};
    hr_sql_open(&database);
    self->parameters = parameters;
    self->kept_length = self->length;
    bool answered = hr_sql_execute(&database, collect, self, error);
    if (!answered)
        cut_answer_back(self);
    hr_sql_close(&database);
    return answered;
}

static bool read_memory(void *owner, void *into, size_t size, uint64_t at,
                        G_GNUC_UNUSED hr_error *error)
{
    memcpy(into, (const char *)owner + at, size);
    return true;
}

bool hr_sql_ask(hr_sql_prepared *self, const hr_array *rows, size_t start, size_t end,
                const hr_sql_parameter *parameters, hr_error *error)
{
    self->shown = (hr_sql_rows){&self->schema, rows, start, end};
    if (!self->joins || end - start <= MOST_ROWS_JOINED)
        return ask(self, &self->database, parameters, error);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    g_auto(hr_buffer) packed = {0};
    hr_array slice = hr_array_slice(&self->schema, rows, start, end - start, arena);
    hr_packed_append(&packed, &self->schema, &slice);
    const hr_record_input input = {packed.size, read_memory, packed.data};
    const hr_read_options options = {0};
    return hr_sql_ask_source(self, (hr_sql_source){&hr_packed_format, &input, &options}, parameters,
                             error);
}

/* ---- Preparing ---- */

/* Of all the queries that pass this, only those that aggregate are not row by row. */
static bool is_plain_select(const hr_sql_token *tokens)
{
    return hr_sql_is(tokens, "select") && hr_sql_count(tokens, "select") == 1 &&
           hr_sql_count(tokens, "from") == 1 && !hr_sql_is(tokens + 1, "distinct all") &&
           !hr_sql_count(tokens, "group having order limit over join json_each json_tree union "
                                 "except intersect rowid oid _rowid_");
}

static void choose_row_by_row(hr_sql_prepared *self, const hr_sql_token *tokens)
{
    const hr_array none = hr_array_nulls(&self->schema, 0, self->arena);
    bool chosen = !self->joins && is_plain_select(tokens) &&
                  !hr_field_child(&self->schema, "_rowid_") &&
                  hr_sql_ask(self, &none, 0, 0, NULL, &(hr_error){0}) && self->length == 0 &&
                  self->database.tables->len == 1;
    end_answer(self);
    if (!(self->row_by_row = chosen))
        return;
    self->selects_all = hr_sql_is(tokens + 1, "*") && hr_sql_is(tokens + 2, "from");
    hr_sql_close(&self->database);
    self->database.text =
        hr_arena_printf(self->arena, "select _rowid_%s %s", self->selects_all ? "" : ",",
                        tokens[1 + self->selects_all].text.data);
    hr_sql_open(&self->database);
}

hr_sql_prepared *hr_sql_prepare(const char *text, size_t parameter_count, const hr_field *schema)
{
    hr_sql_prepared *self = g_new0(hr_sql_prepared, 1);
    self->arena = hr_arena_new(NULL);
    self->schema = hr_field_copy(schema, self->arena);
    self->shown.schema = &self->schema;
    hr_sql_source *source = HR_ARENA_ARRAY(self->arena, hr_sql_source, 1);
    *source = (hr_sql_source){.rows = &self->shown};
    self->database = (hr_sql_database){text, find_flowfile, source, (int)parameter_count};
    hr_sql_open(&self->database);

    const hr_sql_token *tokens = hr_sql_tokenize(text, self->arena);
    size_t mentions = 0;
    for (const hr_sql_token *token = tokens; token->kind != HR_SQL_EDGE; token++)
        mentions += g_strcmp0(hr_sql_name(token, self->arena), "flowfile") == 0 &&
                    !hr_sql_is(token + 1, ".");
    self->joins = mentions > 1;
    choose_row_by_row(self, tokens);
    return self;
}

void hr_sql_prepared_free(hr_sql_prepared *self)
{
    end_answer(self);
    hr_sql_close(&self->database);
    hr_buffer_clear(&self->origins);
    hr_arena_unref(self->arena);
    g_free(self);
}

const hr_field *hr_sql_prepared_schema(const hr_sql_prepared *self)
{
    return &self->schema;
}

bool hr_sql_is_row_by_row(const hr_sql_prepared *self)
{
    return self->row_by_row;
}

static bool consume_nothing(G_GNUC_UNUSED void *owner, G_GNUC_UNUSED hr_sql_database *database,
                            G_GNUC_UNUSED hr_error *error)
{
    return true;
}

bool hr_sql_check(const char *text, size_t parameter_count, hr_error *error)
{
    const hr_sql_rows none = {&(hr_field){"", HR_FIELD_STRUCT}};
    hr_sql_database database = {text, find_flowfile, &(hr_sql_source){.rows = &none},
                                (int)parameter_count};
    hr_sql_open(&database);
    bool sound = hr_sql_execute(&database, consume_nothing, NULL, error) ||
                 g_str_has_prefix(error->message, "no such column") ||
                 g_str_has_prefix(error->message, "cannot join using") ||
                 strstr(error->message, "term out of range") ||
                 strstr(error->message, "does not match any column");
    hr_sql_close(&database);
    return sound;
}
