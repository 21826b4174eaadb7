/* QueryDatabaseTable: reads the rows that are new since its last run.
 *
 * A run finds the column's highest value, its ceiling, and lets it settle: rows with that value or
 * a lower one may not be committed yet. It then waits for the transactions that could still hold
 * some, and reads up to the ceiling in pages. A page is a range of values, not a number of rows, so
 * rows that tie are always in the same one. */
#include "processors/builtin.h"
#include "processors/sql/link.h"
#include "processors/sql/results.h"
#include "processors/sql/writers.h"

enum {
    SUCCESS
};

enum {
    LONG_WAIT_MS = 5000
};

typedef struct querier {
    hr_sql_link link;
    hr_sql_output output;
    const hr_settings *settings;
    char *position_key;
    GBytes *ceiling; /* NULL between runs */
    int64_t settled_at_ms;
    hr_context *context;
    GHashTable *awaited;      /* PostgreSQL's transactions; NULL until this run has looked */
    int64_t waiting_since_ms; /* for a transaction; or 0 */
    bool wait_is_logged;
} querier;

/* One session's. A position is a value's type in a byte, and then its text. */
typedef struct reading {
    querier *self;
    hr_session *session;
    hr_arena *arena;
    hr_db *db;
    const hr_db_table *table;
    const char *column; /* quoted; NULL if every run reads every row */
    bool by_day, by_time;
    hr_bytes position; /* missing before the first page */
} reading;

static bool check(const hr_settings *settings, hr_error *error)
{
    const char *where = hr_setting_text(settings, "where");
    bool starts_after = hr_setting_text(settings, "start_after");
    bool skips = hr_setting_number(settings, "skip_existing");
    if (where && strstr(where, "${"))
        return hr_fail(error, "where is plain SQL, and takes no ${...}");
    if ((starts_after || skips) && !hr_setting_text(settings, "column"))
        return hr_fail(error, "start_after and skip_existing need a column");
    if (starts_after && skips)
        return hr_fail(error, "start_after and skip_existing both say where to start; keep one");
    return hr_sql_link_check(settings, error) &&
           hr_sql_output_init(&(hr_sql_output){0}, settings, error);
}

static void *start(hr_context *context, const hr_settings *settings, hr_error *error)
{
    querier self = {hr_sql_link_of(settings), .settings = settings, .context = context};
    if (!hr_sql_output_init(&self.output, settings, error))
        return NULL;
    self.position_key = g_strjoin("/", "after", hr_setting_text(settings, "table"),
                                  hr_setting_text(settings, "column"), NULL);
    return g_memdup2(&self, sizeof self);
}

static void stop(void *data)
{
    querier *self = data;
    hr_sql_link_down(&self->link);
    g_bytes_unref(self->ceiling);
    g_clear_pointer(&self->awaited, g_hash_table_unref);
    g_free(self->position_key);
    g_free(self);
}

/* ---- Positions ---- */

/* skip_existing found the table empty, so all that comes is new. */
static const hr_bytes before_all = {"", 0};

static hr_bytes position_of(hr_db_value value, hr_arena *arena)
{
    if (!value.text.data)
        return value.text;
    char *bytes = hr_arena_alloc(arena, value.text.size + 1);
    bytes[0] = (char)value.type;
    memcpy(bytes + 1, value.text.data, value.text.size);
    return (hr_bytes){bytes, value.text.size + 1};
}

static hr_db_value value_of(hr_bytes position)
{
    return (hr_db_value){(hr_field_type)position.data[0], {position.data + 1, position.size - 1}};
}

/* ---- Statements ---- */

static const char *quoted_column(const reading *it, const char *name, hr_error *error)
{
    const hr_db_column *column = hr_db_find_column(it->table, name);
    if (!column) {
        hr_fail(error, "the table %s has no column '%s'", it->table->name, name);
        return NULL;
    }
    g_autoptr(GString) quoted = g_string_new(NULL);
    hr_db_quote(it->db, quoted, column->field.name);
    return hr_arena_printf(it->arena, "%s", quoted->str);
}

typedef struct statement {
    const char *sql;
    hr_db_value values[2];
    size_t count;
} statement;

/* `before`, the source of the rows after the position and up to `bound`, and `after`. The very
 * first page also has the rows that have no value. */
static statement over_range(const reading *it, const char *before, hr_bytes bound, bool with_nulls,
                            const char *after)
{
    const char *where = hr_setting_text(it->self->settings, "where");
    g_autoptr(GString) sql = g_string_new(before);
    statement made = {0};
    g_string_append_printf(sql, " FROM %s WHERE (%s\n)", it->table->name, where ? where : "1 = 1");
    if (it->position.size) {
        g_string_append_printf(sql, " AND %s > ?", it->column);
        made.values[made.count++] = value_of(it->position);
    }
    if (bound.size) {
        g_string_append_printf(sql, " AND (%s <= ?", it->column);
        if (with_nulls && !it->position.data)
            g_string_append_printf(sql, " OR %s IS NULL", it->column);
        g_string_append_c(sql, ')');
        made.values[made.count++] = value_of(bound);
    }
    made.sql = hr_arena_printf(it->arena, "%s%s", sql->str, after);
    return made;
}

/* `highest` is missing if there is no row. */
static bool query_highest(const reading *it, const char *before, hr_bytes bound, const char *after,
                          hr_bytes *highest, hr_error *error)
{
    hr_db_outcome outcome;
    hr_db_rows rows;
    statement query = over_range(it, before, bound, false, after);
    if (!hr_db_query(it->db, query.sql, query.values, query.count, &outcome, error))
        return false;
    hr_read_result result = hr_db_read(it->db, it->arena, &rows, error);
    *highest = (hr_bytes){0};
    if (result != HR_READ_RECORDS)
        return result == HR_READ_END;
    if (rows.schema->children->type >= HR_FIELD_LIST)
        return hr_fail(error, "the column %s is nested, so it cannot tell new rows", it->column);
    *highest = position_of(hr_db_value_at(rows.schema->children, rows.array.children, 0, it->arena),
                           it->arena);
    /* To the end, since SQLite holds a lock until then. */
    return hr_db_read(it->db, it->arena, &rows, error) != HR_READ_FAILED;
}

/* The rows of the latest day keep coming all day, so they wait for a later one. */
static bool find_ceiling(const reading *it, hr_bytes *ceiling, hr_error *error)
{
    const char *select = hr_arena_printf(it->arena, "SELECT max(%s)", it->column);
    const char *earlier =
        hr_arena_printf(it->arena, " AND %s < (%s FROM %s)", it->column, select, it->table->name);
    return query_highest(it, select, (hr_bytes){0}, it->by_day ? earlier : "", ceiling, error);
}

static bool find_page_end(const reading *it, hr_bytes ceiling, hr_bytes *end, hr_error *error)
{
    *end = ceiling;
    if (hr_db_dialect_of(it->db) == HR_DB_STANDARD) /* which has no LIMIT */
        return true;
    const char *before =
        hr_arena_printf(it->arena, "SELECT max(%s) FROM (SELECT %s", it->column, it->column);
    const char *after =
        hr_arena_printf(it->arena, " ORDER BY %s LIMIT %" G_GINT64_FORMAT ") page", it->column,
                        hr_setting_number(it->self->settings, "page_rows"));
    return query_highest(it, before, ceiling, after, end, error);
}

static bool emit_rows(const reading *it, hr_bytes bound, hr_error *error)
{
    size_t count;
    const hr_setting *names = hr_setting_items(it->self->settings, "columns", &count);
    g_autoptr(GString) select = g_string_new(count ? "SELECT " : "SELECT *");
    for (size_t i = 0; i < count; i++) {
        const char *column = quoted_column(it, names[i].text, error);
        if (!column)
            return false;
        g_string_append_printf(select, "%s%s", i ? ", " : "", column);
    }
    const char *order = it->column ? hr_arena_printf(it->arena, " ORDER BY %s", it->column) : "";
    hr_db_outcome outcome;
    uint64_t rows;
    hr_batch *batch = NULL;
    statement query = over_range(it, select->str, bound, true, order);
    if (hr_db_query(it->db, query.sql, query.values, query.count, &outcome, error))
        batch = hr_sql_results(it->session, it->db, outcome.schema, &it->self->output, NULL, &rows,
                               error);
    if (batch && rows) {
        hr_bytes table = hr_bytes_of(hr_setting_text(it->self->settings, "table"));
        hr_batch_set_attribute(batch, "sql.table", hr_column_constant(table));
        hr_session_transfer(it->session, batch, SUCCESS);
    }
    return batch;
}

/* ---- Open transactions ---- */

static bool waits_in(const reading *it, hr_db_dialect dialect)
{
    return hr_db_dialect_of(it->db) == dialect &&
           hr_setting_number(it->self->settings, "wait_for_transactions");
}

static void wait_for(const reading *it, const char *transaction)
{
    querier *self = it->self;
    int64_t now_ms = hr_clock_steady_ms();
    if (!self->waiting_since_ms)
        self->waiting_since_ms = now_ms;
    int64_t waited_ms = now_ms - self->waiting_since_ms;
    if (waited_ms >= LONG_WAIT_MS && !self->wait_is_logged)
        hr_context_log(self->context, HR_LOG_WARNING,
                       "new rows of %s wait for the end of %s, which may yet add earlier ones",
                       it->table->name, transaction);
    self->wait_is_logged = waited_ms >= LONG_WAIT_MS;
    hr_session_again(it->session, CLAMP(waited_ms / 4, 20, 2000));
}

/* now() is when a transaction began, so one that has only read so far may yet write an old time. */
static bool find_older_transaction(const reading *it, const char **found, hr_error *error)
{
    GHashTable **awaited = &it->self->awaited;
    if (!waits_in(it, HR_DB_POSTGRESQL) || (*awaited && !g_hash_table_size(*awaited)))
        return true;
    if (!hr_track_transactions(it->db, it->by_time, awaited, error))
        return false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, *awaited);
    g_hash_table_iter_next(&iterator, NULL, (void **)found);
    return true;
}

/* The key tells apart rows that tie. */
static bool find_writer_of_page(const reading *it, hr_bytes end, const char **found,
                                hr_error *error)
{
    if (!waits_in(it, HR_DB_MYSQL))
        return true;
    g_autoptr(GString) select = g_string_append(g_string_new("SELECT "), it->column);
    for (size_t i = 0; i < it->table->column_count; i++)
        if (it->table->columns[i].key)
            hr_db_quote(it->db, g_string_append(select, ", "), it->table->columns[i].field.name);
    statement query = over_range(it, select->str, end, false, "");
    bool any;
    if (!hr_find_uncommitted(it->db, query.sql, query.values, query.count, &any, error))
        return false;
    *found = any ? "a transaction that has written to it" : NULL;
    return true;
}

/* ---- Runs ---- */

static bool begin_run(const reading *it, hr_error *error)
{
    querier *self = it->self;
    hr_bytes ceiling;
    if (!find_ceiling(it, &ceiling, error))
        return false;
    if (!it->position.data && hr_setting_number(self->settings, "skip_existing")) {
        hr_state_put(it->session, self->position_key, ceiling.data ? ceiling : before_all);
    } else if (ceiling.data) {
        int64_t settle_ms = hr_setting_number(self->settings, "settle");
        self->ceiling = g_bytes_new(ceiling.data, ceiling.size);
        g_clear_pointer(&self->awaited, g_hash_table_unref);
        self->settled_at_ms = hr_clock_steady_ms() + settle_ms;
        hr_session_again(it->session, settle_ms);
    }
    return true;
}

static bool read_page(const reading *it, hr_error *error)
{
    querier *self = it->self;
    hr_bytes ceiling, end = {0};
    const char *open = NULL;
    ceiling.data = g_bytes_get_data(self->ceiling, &ceiling.size);
    if (!find_older_transaction(it, &open, error) ||
        (!open && !find_page_end(it, ceiling, &end, error)))
        return false;
    bool advances = end.data && !hr_bytes_equal(end, it->position);
    if (advances && !find_writer_of_page(it, end, &open, error))
        return false;
    if (open) {
        wait_for(it, open);
        return true;
    }
    self->waiting_since_ms = 0;
    if (advances && !emit_rows(it, end, error))
        return false;
    if (advances)
        hr_state_put(it->session, self->position_key, hr_arena_copy(it->arena, end));
    if (advances && !hr_bytes_equal(end, ceiling))
        hr_session_again(it->session, 0);
    else
        g_clear_pointer(&self->ceiling, g_bytes_unref);
    return true;
}

static bool read_table(querier *self, hr_session *session, hr_error *error)
{
    reading it = {self, session, hr_session_scratch(session), self->link.db};
    const char *column = hr_setting_text(self->settings, "column");
    it.table = hr_db_describe(it.db, hr_setting_text(self->settings, "table"), it.arena, error);
    if (!it.table)
        return false;
    if (!column)
        return emit_rows(&it, (hr_bytes){0}, error);
    if (!(it.column = quoted_column(&it, column, error)))
        return false;
    const hr_db_column *rising = hr_db_find_column(it.table, column);
    it.by_day = g_ascii_strcasecmp(rising->declared, "date") == 0;
    it.by_time = it.by_day || rising->field.type == HR_FIELD_TIMESTAMP;
    it.position = hr_state_get(session, self->position_key);
    if (!it.position.data) {
        hr_bytes first = hr_bytes_of(hr_setting_text(self->settings, "start_after"));
        /* Hive will not compare a bigint or a decimal with text. */
        bool typed = hr_db_dialect_of(it.db) == HR_DB_HIVE;
        hr_db_value value = {typed ? rising->field.type : HR_FIELD_STRING, first};
        it.position = position_of(value, it.arena);
    }
    return self->ceiling ? read_page(&it, error) : begin_run(&it, error);
}

static hr_result trigger(void *data, hr_session *session, hr_error *error)
{
    querier *self = data;
    int64_t early_ms = self->settled_at_ms - hr_clock_steady_ms();
    if (early_ms > 0) {
        hr_session_again(session, early_ms);
        return HR_OK;
    }
    if (hr_sql_link_up(&self->link, error) && read_table(self, session, error))
        return HR_OK;
    hr_sql_link_down(&self->link);
    return HR_UNAVAILABLE;
}

static const hr_property properties[] = {
    HR_SQL_LINK_PROPERTIES,
    {"table", HR_PROPERTY_TEXT, "A table or view, with its schema if need be.", .required = true},
    {"column", HR_PROPERTY_TEXT,
     "A column whose value rises with each new or changed row, such as an id or a time. It should "
     "have an index. If unset, every run reads every row."},
    {"columns", HR_PROPERTY_TEXT_LIST, "The columns to read, if not all."},
    {"where", HR_PROPERTY_TEXT, "A condition in SQL that rows must meet."},
    {"start_after", HR_PROPERTY_TEXT, "The first run reads only the rows with a higher value."},
    {"skip_existing", HR_PROPERTY_BOOLEAN, "The first run only notes the highest value.", "false"},
    {"settle", HR_PROPERTY_DURATION,
     "How long after a value is seen its rows are read. Make it longer than one tick of a time "
     "column, and than any transaction that is not waited for.",
     "2 s"},
    {"wait_for_transactions", HR_PROPERTY_BOOLEAN,
     "In PostgreSQL and MySQL, whether reading also waits for open transactions that may yet add "
     "rows with lower values.",
     "true"},
    {"page_rows", HR_PROPERTY_INTEGER,
     "How many rows a query reads, with any that tie with its last.", "100000", .minimum = 1},
    HR_SQL_RESULT_PROPERTIES,
    {0},
};

static const hr_relationship relationships[] = {
    {"success", HR_RELATIONSHIP_REQUIRED, "The new rows, in the column's order."},
    {0},
};

static const hr_attribute_help attributes[] = {
    HR_SQL_RESULT_ATTRIBUTES,
    {"sql.table", "The table."},
    {0},
};

const hr_processor_type hr_query_database_table = {
    .name = "QueryDatabaseTable",
    .help = "Reads the rows of a table that are new since its last run, and keeps its place across "
            "restarts.",
    .flags = HR_SOURCE | HR_TIMED | HR_BLOCKING,
    .properties = properties,
    .relationships = relationships,
    .attributes = attributes,
    .check = check,
    .start = start,
    .stop = stop,
    .trigger = trigger,
};
