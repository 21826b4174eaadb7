/* ExecuteSQL: runs statements for each FlowFile, or on a schedule. */
#include "processors/builtin.h"
#include "processors/sql/link.h"
#include "processors/sql/results.h"

enum {
    SUCCESS
};

typedef struct executor {
    hr_sql_link link;
    hr_sql_output output;
    const char *sql; /* NULL if it is the content */
    const hr_setting *parameters;
    size_t parameter_count;
} executor;

typedef struct run {
    hr_session *session;
    const hr_batch *input; /* NULL on a schedule */
    const char *script;
    const hr_db_value *values;
    GPtrArray *results; /* of hr_batch */
    int64_t changed;
} run;

static bool check(const hr_settings *settings, hr_error *error)
{
    const char *sql = hr_setting_text(settings, "sql");
    if (!sql == !hr_setting_number(settings, "sql_from_content"))
        return hr_fail(error, "give one of sql and sql_from_content");
    if (sql && strstr(sql, "${"))
        return hr_fail(error, "sql takes no ${...}, as a value could then become syntax; write ? "
                              "in its place, without quotes, and put it in parameters");
    return hr_sql_link_check(settings, error) &&
           hr_sql_output_init(&(hr_sql_output){0}, settings, error);
}

static bool check_without_input(const hr_settings *settings, hr_error *error)
{
    if (hr_setting_number(settings, "sql_from_content"))
        return hr_fail(error, "sql_from_content needs input; add \"from\"");
    return check(settings, error);
}

static void *start(hr_context *context, const hr_settings *settings, hr_error *error)
{
    (void)context;
    executor self = {hr_sql_link_of(settings), .sql = hr_setting_text(settings, "sql")};
    self.parameters = hr_setting_items(settings, "parameters", &self.parameter_count);
    return hr_sql_output_init(&self.output, settings, error) ? g_memdup2(&self, sizeof self) : NULL;
}

static void stop(void *data)
{
    executor *self = data;
    hr_sql_link_down(&self->link);
    g_free(self);
}

static bool gather(const executor *self, run *it, hr_error *error)
{
    hr_arena *scratch = hr_session_scratch(it->session);
    const hr_batch *subject = it->input ? it->input : hr_batch_new(it->session, 1);
    hr_db_value *values = HR_ARENA_ARRAY(scratch, hr_db_value, self->parameter_count);
    it->values = values;
    for (size_t i = 0; i < self->parameter_count; i++) {
        hr_evaluation result = hr_evaluate(it->session, self->parameters[i].expr, subject);
        if (result.errors && result.errors[0])
            return hr_fail(error, "parameter %zu: %s", i + 1, result.errors[0]);
        values[i] = (hr_db_value){HR_FIELD_STRING, hr_column_text(&result.values, 0, scratch)};
    }
    if ((it->script = self->sql))
        return true;
    if (!(subject = hr_batch_as_bytes(it->session, subject, error)))
        return false;
    hr_column content = hr_batch_content(subject);
    hr_bytes text = hr_column_text(&content, 0, scratch);
    if (text.size > HR_MAX_PIECE_BYTES || !g_utf8_validate_len(text.data, text.size, NULL))
        return hr_fail(error, "the content is not SQL: UTF-8 text of at most 256 MiB");
    it->script = hr_arena_copy(scratch, text).data;
    it->script += g_str_has_prefix(it->script, "\xef\xbb\xbf") ? 3 : 0;
    return true;
}

static bool run_statement(const executor *self, run *it, const char *sql, hr_error *error)
{
    hr_db *db = self->link.db;
    size_t marks = hr_db_count_marks(db, sql);
    hr_db_outcome outcome;
    if (!hr_db_query(db, sql, it->values, marks, &outcome, error))
        return false;
    it->values += marks;
    if (!outcome.schema) {
        it->changed += MAX(outcome.changed, 0);
        return true;
    }
    hr_batch *batch = hr_sql_results(it->session, db, outcome.schema, &self->output, it->input,
                                     &(uint64_t){0}, error);
    if (batch)
        g_ptr_array_add(it->results, batch);
    return batch;
}

static bool run_script(const executor *self, run *it, hr_error *error)
{
    hr_db *db = self->link.db;
    size_t marks = hr_db_count_marks(db, it->script);
    if (marks != self->parameter_count) {
        hr_fail(error, "the SQL has %zu ?, but there are %zu parameters", marks,
                self->parameter_count);
        error->code = HR_DB_BAD_STATEMENT;
        return false;
    }
    const char *const *statements = hr_db_split(db, it->script, hr_session_scratch(it->session));
    bool together = statements[0] && statements[1] && hr_db_dialect_of(db) != HR_DB_HIVE;
    if (together && !hr_db_begin(db, error))
        return false;
    for (; *statements; statements++)
        if (!run_statement(self, it, *statements, error))
            return false;
    return !together || hr_db_commit(db, error);
}

static void emit(const run *it)
{
    hr_session *session = it->session;
    if (!it->results->len)
        g_ptr_array_add(it->results,
                        it->input ? hr_batch_edit(session, it->input) : hr_batch_new(session, 1));
    else if (it->input)
        hr_session_remove(session, it->input);
    hr_column changed = hr_column_constant(hr_integer_text(hr_session_arena(session), it->changed));
    for (unsigned i = 0; i < it->results->len; i++) {
        hr_batch_set_attribute(it->results->pdata[i], "sql.changed", changed);
        hr_session_transfer(session, it->results->pdata[i], SUCCESS);
    }
}

static hr_result trigger(void *data, hr_session *session, hr_error *error)
{
    executor *self = data;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    run it = {session, hr_session_input(session), .results = results};
    if (gather(self, &it, error)) {
        if (hr_sql_link_up(&self->link, error) && run_script(self, &it, error)) {
            emit(&it);
            return HR_OK;
        }
        hr_sql_link_down(&self->link);
        if (error->code != HR_DB_BAD_ROW && (error->code != HR_DB_BAD_STATEMENT || self->sql))
            return HR_UNAVAILABLE;
    }
    if (!it.input)
        return HR_UNAVAILABLE;
    hr_session_reject(session, it.input, error->message);
    return HR_OK;
}

static const hr_property properties[] = {
    HR_SQL_LINK_PROPERTIES,
    {"sql", HR_PROPERTY_TEXT,
     "A statement, or several with `;` between, which are then one transaction. Each `?` takes "
     "the next of `parameters`."},
    {"parameters", HR_PROPERTY_EXPRESSION_LIST, "The values to bind."},
    {"sql_from_content", HR_PROPERTY_BOOLEAN,
     "In place of `sql`: run each FlowFile's content. Only for input that you trust.", "false"},
    HR_SQL_RESULT_PROPERTIES,
    {0},
};

static const hr_relationship relationships[] = {
    {"success", HR_RELATIONSHIP_REQUIRED,
     "The rows of each statement that gives any, with the input's attributes. If none does, the "
     "input itself."},
    {"failure", HR_RELATIONSHIP_FAILURE, "Input whose values the database refused."},
    {0},
};

static const hr_attribute_help attributes[] = {
    HR_SQL_RESULT_ATTRIBUTES,
    {"sql.changed", "The number of rows that the statements inserted, updated or deleted."},
    {0},
};

#define COMMON_MEMBERS                                                                           \
    .name = "ExecuteSQL",                                                                        \
    .help = "Runs SQL for each FlowFile; or, with no `from`, on a `schedule` as a source does.", \
    .properties = properties, .relationships = relationships, .attributes = attributes,          \
    .start = start, .stop = stop, .trigger = trigger

static const hr_processor_type on_a_schedule = {
    COMMON_MEMBERS,
    .flags = HR_SOURCE | HR_TIMED | HR_BLOCKING,
    .check = check_without_input,
};

const hr_processor_type hr_execute_sql = {
    COMMON_MEMBERS,
    .flags = HR_BLOCKING | HR_ONE_BY_ONE | HR_KEEPS_RECORDS,
    .check = check,
    .without_input = &on_a_schedule,
};
