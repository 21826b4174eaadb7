/* Evaluating text as an expression. Whoever sends an event may have written that text, so each row
 * gets its own confined workspace. */
#include "base/arena.h"
#include "expr/evaluate.h"

enum {
    LONGEST_SOURCE_KIB = 64
};

/* Some attributes are worked out for the whole batch at each look-up, so they are kept. */
typedef struct column_cache {
    const hr_expr_input *input;
    hr_arena *scratch;
    GHashTable *columns;
} column_cache;

static hr_column cached_attribute(const void *owner, const char *name, hr_arena *arena)
{
    const column_cache *cache = owner;
    hr_column *kept = g_hash_table_lookup(cache->columns, name);
    if (kept)
        return *kept;
    hr_column column = cache->input->attribute(cache->input->owner, name, arena);
    if (column.kind != HR_COLUMN_CONSTANT) {
        kept = HR_ARENA_ARRAY(cache->scratch, hr_column, 1);
        *kept = column;
        g_hash_table_insert(cache->columns,
                            (char *)hr_arena_copy(cache->scratch, hr_bytes_of(name)).data, kept);
    }
    return column;
}

static const char *attribute_name(const void *owner, size_t index)
{
    const hr_expr_input *input = ((const column_cache *)owner)->input;
    return input->attribute_name ? input->attribute_name(input->owner, index) : NULL;
}

static hr_expr *compile(hr_bytes source, hr_error *error)
{
    if (source.size > LONGEST_SOURCE_KIB << 10) {
        hr_fail(error, "it is longer than %d KiB", LONGEST_SOURCE_KIB);
        return NULL;
    }
    if (memchr(source.data, '\0', source.size)) {
        hr_fail(error, "it holds a NUL byte");
        return NULL;
    }
    g_autofree char *text = g_strndup(source.data, source.size);
    return hr_expr_compile_confined(text, error);
}

static hr_value fail(hr_workspace *work, const char *cause)
{
    return hr_workspace_fail(work, "in the text given to evaluateELString: %s", cause);
}

static hr_value evaluate_confined(const hr_expr *expr, const hr_expr_input *input, size_t row,
                                  hr_workspace *outer)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    g_auto(hr_workspace) work = {
        .arena = arena, .now_ms = outer->now_ms, .for_path = outer->for_path, .confined = true};
    hr_value value = hr_evaluate_in_row((hr_argument){expr->root, HR_TYPE_TEXT}, input, row, &work);
    if (value.kind == HR_VALUE_ERROR)
        return fail(outer, value.text);
    hr_workspace_begin(outer);
    hr_workspace_add(outer, hr_value_bytes(value));
    return hr_workspace_finish(outer);
}

static hr_vector evaluate_text(const hr_evaluator *self, const hr_node *node)
{
    hr_workspace *work = self->work;
    if (work->confined)
        return hr_vector_constant(work->arena, hr_error_value("it cannot call evaluateELString"));
    hr_vector sources = hr_evaluate_argument(self, node->arguments[0]);
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    hr_expr_input input = *self->input;
    input.owner = &(column_cache){self->input, work->arena, columns};
    input.attribute = cached_attribute;
    input.attribute_name = attribute_name;
    input.state = NULL;

    hr_value *results = HR_ARENA_ARRAY(work->arena, hr_value, self->rows);
    hr_value compiled = HR_NULL_VALUE;
    hr_expr *expr = NULL;
    hr_error error;
    for (size_t row = 0; row < self->rows; row++) {
        hr_value source = results[row] = hr_vector_row(&sources, row);
        if (source.kind != HR_VALUE_TEXT || !memmem(source.text, source.size, "${", 2))
            continue;
        if (!hr_value_same(source, compiled)) {
            hr_expr_free(expr);
            expr = compile(hr_value_bytes(source), &error);
            compiled = source;
        }
        results[row] =
            expr ? evaluate_confined(expr, &input, hr_evaluator_input_row(self, row), work)
                 : fail(work, error.message);
    }
    hr_expr_free(expr);
    return hr_evaluator_results(self, node, results);
}

static hr_value state_value(const hr_evaluator *self, hr_value name)
{
    const hr_expr_input *input = self->input;
    if (!input->state)
        return hr_error_value("getStateValue: only an UpdateAttribute with `stateful` keeps state");
    if (name.kind != HR_VALUE_TEXT)
        return name;
    hr_bytes value = input->state(input->owner, hr_value_bytes(name));
    if (value.data)
        return hr_text_value(value);
    return hr_workspace_fail(self->work, "getStateValue: this processor does not set '%.*s'",
                             (int)MIN(name.size, 100), name.text);
}

static hr_vector evaluate_state(const hr_evaluator *self, const hr_node *node)
{
    hr_vector names = hr_evaluate_argument(self, node->arguments[0]);
    hr_value *results = HR_ARENA_ARRAY(self->work->arena, hr_value, self->rows);
    for (size_t row = 0; row < self->rows; row++)
        results[row] = state_value(self, hr_vector_row(&names, row));
    return hr_evaluator_results(self, node, results);
}

const hr_function hr_template_functions[] = {
    {"evaluateELString", "t()t", .evaluate = evaluate_text, .reads_attributes = true},
    {"getStateValue", "(t)t", .evaluate = evaluate_state, .varies = true, .reads_attributes = true},
    {0},
};
