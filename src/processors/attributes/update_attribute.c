/* UpdateAttribute: sets and removes attributes. */
#include "processors/builtin.h"

#include <glib.h>

enum {
    SUCCESS
};

typedef struct assignment {
    const char *name;
    const hr_expr *expr; /* NULL removes the attribute */
    bool only_if_missing;
} assignment;

static GArray *read_assignments(const hr_settings *settings)
{
    static const char *const properties[] = {"set", "set_if_missing", "remove"};
    GArray *assignments = g_array_new(false, false, sizeof(assignment));
    for (size_t p = 0; p < G_N_ELEMENTS(properties); p++) {
        size_t count;
        const hr_setting *items = hr_setting_items(settings, properties[p], &count);
        for (size_t i = 0; i < count; i++) {
            assignment added = {
                .name = items[i].key ? items[i].key : items[i].text,
                .expr = items[i].expr,
                .only_if_missing = strcmp(properties[p], "set_if_missing") == 0,
            };
            g_array_append_val(assignments, added);
        }
    }
    return assignments;
}

static bool check(const hr_settings *settings, hr_error *error)
{
    g_autoptr(GArray) assignments = read_assignments(settings);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < assignments->len; i++) {
        const char *name = g_array_index(assignments, assignment, i).name;
        if (!g_hash_table_add(names, (char *)name))
            return hr_fail(error,
                           "attribute '%s' is named twice; keep it in only one of set, "
                           "set_if_missing and remove",
                           name);
    }
    return true;
}

static void *start(hr_context *context, const hr_settings *settings, hr_error *error)
{
    (void)context;
    (void)error;
    return read_assignments(settings);
}

static void stop(void *self)
{
    g_array_unref(self);
}

static bool is_missing(const hr_column *column, size_t row)
{
    if (column->kind == HR_COLUMN_INTEGER)
        return column->integers[row] == HR_NO_INTEGER;
    return !hr_column_text(column, row, NULL).data;
}

static hr_evaluation fill_missing(hr_session *session, const assignment *step,
                                  const hr_batch *batch)
{
    size_t count = hr_batch_count(batch);
    hr_column present = hr_batch_attribute(session, batch, step->name);
    size_t missing = 0;
    if (present.kind == HR_COLUMN_CONSTANT)
        missing = present.constant.data ? 0 : count;
    else
        for (size_t row = 0; row < count; row++)
            missing += is_missing(&present, row);
    if (missing == 0)
        return (hr_evaluation){.values = present};
    hr_evaluation fresh = hr_evaluate(session, step->expr, batch);
    if (missing == count)
        return fresh;

    hr_arena *arena = hr_session_arena(session);
    hr_bytes *texts = HR_ARENA_ARRAY(arena, hr_bytes, count);
    const char **errors = HR_ARENA_ARRAY(hr_session_scratch(session), const char *, count);
    bool failed = false;
    for (size_t row = 0; row < count; row++) {
        bool fill = is_missing(&present, row);
        texts[row] = hr_column_text(fill ? &fresh.values : &present, row, arena);
        errors[row] = fill && fresh.errors ? fresh.errors[row] : NULL;
        failed |= errors[row] != NULL;
    }
    return (hr_evaluation){hr_column_texts(texts), failed ? errors : NULL};
}

/* Fills in `values`, or returns the causes of the first assignment that fails for any row. */
static const char *const *evaluate_all(const GArray *assignments, hr_session *session,
                                       const hr_batch *batch, hr_column *values)
{
    for (size_t i = 0; i < assignments->len; i++) {
        const assignment *step = &g_array_index(assignments, assignment, i);
        hr_evaluation result = {0};
        if (step->only_if_missing)
            result = fill_missing(session, step, batch);
        else if (step->expr)
            result = hr_evaluate(session, step->expr, batch);
        if (result.errors)
            return result.errors;
        values[i] = result.values;
    }
    return NULL;
}

static hr_result trigger(void *self, hr_session *session, hr_error *error)
{
    (void)error;
    const GArray *assignments = self;
    const hr_batch *batch = hr_session_input(session);
    hr_column *values = HR_ARENA_ARRAY(hr_session_scratch(session), hr_column, assignments->len);
    const char *const *causes;
    while ((causes = evaluate_all(assignments, session, batch, values))) {
        batch = hr_session_reject_rows(session, batch, causes);
        if (hr_batch_count(batch) == 0)
            return HR_OK;
    }
    hr_batch *updated = hr_batch_edit(session, batch);
    for (size_t i = 0; i < assignments->len; i++)
        hr_batch_set_attribute(updated, g_array_index(assignments, assignment, i).name, values[i]);
    hr_session_transfer(session, updated, SUCCESS);
    return HR_OK;
}

static const hr_property properties[] = {
    {
        .name = "set",
        .type = HR_PROPERTY_EXPRESSION_MAP,
        .help = "Attributes to set, each with an expression for its value.",
    },
    {
        .name = "set_if_missing",
        .type = HR_PROPERTY_EXPRESSION_MAP,
        .help = "Attributes to set only on FlowFiles that lack them. An empty value is kept.",
    },
    {
        .name = "remove",
        .type = HR_PROPERTY_TEXT_LIST,
        .help = "The names of attributes to remove.",
    },
    {0},
};

static const hr_relationship relationships[] = {
    {"success", HR_RELATIONSHIP_REQUIRED, "FlowFiles with their attributes updated."},
    {"failure", HR_RELATIONSHIP_FAILURE,
     "FlowFiles for which an expression failed, unchanged but for the cause in `error`."},
    {0},
};

const hr_processor_type hr_update_attribute = {
    .name = "UpdateAttribute",
    .help = "Sets and removes attributes. Every expression sees the FlowFile as it arrived, so one "
            "step can swap or rename attributes.",
    .flags = HR_PARALLEL | HR_KEEPS_RECORDS,
    .properties = properties,
    .relationships = relationships,
    .check = check,
    .start = start,
    .stop = stop,
    .trigger = trigger,
};
