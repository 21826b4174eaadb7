/* Subjects with many values, and the functions that reduce them to one.
 *
 * The values of all rows become the rows of a longer batch. The chain up to the reducing function
 * is evaluated once for that batch, like any other. */
#include "base/regex.h"
#include "expr/evaluate.h"

#include <stdlib.h>

enum {
    ITEM_COST = 32 /* bytes, roughly, for each node that is evaluated for it */
};

typedef struct hr_items {
    const hr_evaluator *outer;
    size_t cost;      /* of one item */
    GArray *texts;    /* of hr_bytes */
    size_t *starts;   /* each outer row's first item, and then the end */
    hr_value *errors; /* for each outer row; null if it has none */
} hr_items;

static void add_item(hr_items *items, size_t row, hr_value value)
{
    value = hr_value_to_text(value, items->outer->work->arena);
    hr_bytes text = value.kind == HR_VALUE_TEXT ? hr_value_bytes(value) : (hr_bytes){0};
    if (value.kind == HR_VALUE_ERROR)
        items->errors[row] = value;
    else
        g_array_append_val(items->texts, text);
}

/* As in NiFi, a row without values has one that is null. */
static void end_row(hr_items *items, size_t row)
{
    size_t count = items->texts->len - items->starts[row];
    if (items->errors[row].kind == HR_VALUE_NULL && count > 1)
        items->errors[row] = hr_workspace_spend(items->outer->work, count * items->cost);
    if (items->errors[row].kind == HR_VALUE_ERROR)
        g_array_set_size(items->texts, (guint)items->starts[row]);
    if (items->texts->len == items->starts[row])
        add_item(items, row, HR_NULL_VALUE);
    items->starts[row + 1] = items->texts->len;
}

static hr_vector *evaluate_each(const hr_evaluator *self, const hr_node *node,
                                hr_vector (*evaluate)(const hr_evaluator *, hr_argument))
{
    hr_vector *vectors = HR_ARENA_ARRAY(self->work->arena, hr_vector, node->count);
    for (size_t i = 0; i < node->count; i++)
        vectors[i] = evaluate(self, node->arguments[i]);
    return vectors;
}

static void list_named(hr_items *items, const hr_node *node)
{
    const hr_vector *attributes = evaluate_each(items->outer, node, hr_evaluate_attribute);
    for (size_t row = 0; row < items->outer->rows; row++) {
        for (size_t i = 0; i < node->count; i++)
            add_item(items, row, hr_vector_row(&attributes[i], row));
        end_row(items, row);
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted, so that a row's result does not depend on the batch that it is in. */
static GPtrArray *attribute_names(const hr_expr_input *input)
{
    GPtrArray *names = g_ptr_array_new();
    for (const char *name;
         input->attribute_name && (name = input->attribute_name(input->owner, names->len));)
        g_ptr_array_add(names, (char *)name);
    g_ptr_array_sort(names, compare_names);
    for (guint i = names->len; i-- > 1;)
        if (compare_names(&names->pdata[i], &names->pdata[i - 1]) == 0)
            g_ptr_array_remove_index(names, i);
    return names;
}

/* Appends a vector for each attribute whose name matches, or for the error. */
static void find_matching(const hr_evaluator *self, const GPtrArray *names, hr_value pattern,
                          GArray *found)
{
    for (guint i = 0; i < names->len && pattern.kind == HR_VALUE_OBJECT; i++) {
        hr_bytes name = hr_bytes_of(names->pdata[i]);
        hr_regex_search search = hr_regex_begin(pattern.object, name, self->work->arena);
        if (hr_regex_next(&search))
            g_array_append_vals(found,
                                (hr_vector[]){hr_evaluator_look_up(self, hr_text_value(name))}, 1);
        else if (search.failure)
            pattern = hr_error_value(search.failure);
    }
    if (pattern.kind == HR_VALUE_ERROR)
        g_array_append_vals(found, (hr_vector[]){hr_vector_constant(self->work->arena, pattern)},
                            1);
}

static bool repeats_last_row(const hr_vector *vectors, size_t count, size_t row)
{
    for (size_t i = 0; row > 0 && i < count; i++)
        if (!hr_value_same(hr_vector_row(&vectors[i], row), hr_vector_row(&vectors[i], row - 1)))
            return false;
    return row > 0;
}

static void list_matching(hr_items *items, const hr_node *node)
{
    const hr_evaluator *self = items->outer;
    const hr_vector *patterns = evaluate_each(self, node, hr_evaluate_argument);
    g_autoptr(GPtrArray) names = attribute_names(self->input);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(hr_vector));
    for (size_t row = 0; row < self->rows; row++) {
        if (!repeats_last_row(patterns, node->count, row)) {
            g_array_set_size(found, 0);
            for (size_t i = 0; i < node->count; i++)
                find_matching(self, names, hr_vector_row(&patterns[i], row), found);
        }
        for (guint i = 0; i < found->len; i++) {
            hr_value value = hr_vector_row(&g_array_index(found, hr_vector, i),
                                           hr_evaluator_input_row(self, row));
            if (value.kind != HR_VALUE_NULL)
                add_item(items, row, value);
        }
        end_row(items, row);
    }
}

/* As Java splits: an empty match at the start cuts nothing, and empty pieces at the end go. */
static void split(hr_items *items, size_t row, hr_bytes text, const hr_regex *delimiter)
{
    hr_regex_search search = hr_regex_begin(delimiter, text, items->outer->work->arena);
    const char *start = text.data;
    while (!search.failure && hr_regex_next(&search)) {
        if (items->texts->len - items->starts[row] >= HR_MAX_LIST_VALUES - 1)
            search.failure = "the text has more than a million delineated values";
        hr_bytes match = hr_regex_group(&search, 0);
        if (match.data + match.size > text.data)
            add_item(items, row, hr_text_value((hr_bytes){start, (size_t)(match.data - start)}));
        start = match.data + match.size;
    }
    if (search.failure)
        add_item(items, row, hr_error_value(search.failure));
    add_item(items, row, hr_text_value((hr_bytes){start, text.size - (size_t)(start - text.data)}));
    guint end = items->texts->len;
    while (text.size && end > items->starts[row] &&
           g_array_index(items->texts, hr_bytes, end - 1).size == 0)
        end--;
    g_array_set_size(items->texts, end);
}

static void list_delineated(hr_items *items, const hr_node *node)
{
    const hr_vector *arguments = evaluate_each(items->outer, node, hr_evaluate_argument);
    for (size_t row = 0; row < items->outer->rows; row++) {
        hr_value text = hr_vector_row(&arguments[0], row);
        hr_value delimiter = hr_vector_row(&arguments[1], row);
        if (text.kind != HR_VALUE_TEXT)
            add_item(items, row, text);
        else if (delimiter.kind != HR_VALUE_OBJECT)
            add_item(items, row, delimiter);
        else
            split(items, row, hr_value_bytes(text), delimiter.object);
        end_row(items, row);
    }
}

/* An ordinary subject counts as a list of one, whose value is already in the outer row. */
static void list_single(hr_items *items)
{
    for (size_t row = 0; row < items->outer->rows; row++)
        end_row(items, row);
}

static hr_vector current_item(const hr_evaluator *self, const hr_node *node)
{
    (void)node;
    return *self->item;
}

/* What the chain gave for the items of one row. */
typedef struct row_results {
    const hr_vector *all;
    size_t start, end;
    hr_value argument; /* of the reducing function, if it has one */
    hr_workspace *work;
} row_results;

static hr_vector evaluate_chain(const hr_items *items, hr_argument chain)
{
    const hr_evaluator *outer = items->outer;
    hr_arena *scratch = outer->work->arena;
    size_t count = items->texts->len;
    uint32_t *input_rows = HR_ARENA_ARRAY(scratch, uint32_t, count);
    for (size_t row = 0; row < outer->rows; row++)
        for (size_t item = items->starts[row]; item < items->starts[row + 1]; item++)
            input_rows[item] = hr_evaluator_input_row(outer, row);
    hr_column texts = hr_column_texts(&g_array_index(items->texts, hr_bytes, 0));
    hr_vector item = hr_vector_list(scratch, hr_vector_of_column(scratch, texts, count));
    return hr_evaluate_argument(
        &(hr_evaluator){outer->input, input_rows, count, outer->work, &item}, chain);
}

static hr_vector reduce(const hr_evaluator *self, const hr_node *node,
                        hr_value (*combine)(const row_results *results))
{
    hr_arena *scratch = self->work->arena;
    g_autoptr(GArray) texts = g_array_new(false, false, sizeof(hr_bytes));
    hr_value *values = HR_ARENA_ARRAY(scratch, hr_value, self->rows);
    for (size_t row = 0; row < self->rows; row++)
        values[row] = HR_NULL_VALUE;
    hr_items items = {self, ITEM_COST * node->descendants, texts,
                      HR_ARENA_ARRAY(scratch, size_t, self->rows + 1), values};
    items.starts[0] = 0;
    const hr_node *subject = node->arguments[0].node->many;
    if (subject)
        subject->function->list(&items, subject);
    else
        list_single(&items);

    hr_vector results = evaluate_chain(&items, node->arguments[0]);
    hr_vector argument = node->count > 1 ? hr_evaluate_argument(self, node->arguments[1])
                                         : hr_vector_constant(scratch, HR_NULL_VALUE);
    for (size_t row = 0; row < self->rows; row++)
        if (values[row].kind != HR_VALUE_ERROR)
            values[row] = combine(&(row_results){&results, items.starts[row], items.starts[row + 1],
                                                 hr_vector_row(&argument, row), self->work});
    return hr_evaluator_results(self, node, values);
}

/* The first result that settles the question ends it, so a later error does no harm. */
static hr_value seek_truth(const row_results *results, bool sought)
{
    for (size_t item = results->start; item < results->end; item++) {
        hr_value result = hr_vector_row(results->all, item);
        if (result.kind == HR_VALUE_ERROR)
            return result;
        if ((result.kind == HR_VALUE_BOOLEAN && result.integer) == sought)
            return hr_boolean_value(sought);
    }
    return hr_boolean_value(!sought);
}

static hr_value any_is_true(const row_results *results)
{
    return seek_truth(results, true);
}

static hr_value all_are_true(const row_results *results)
{
    return seek_truth(results, false);
}

static hr_value count_results(const row_results *results)
{
    int64_t count = 0;
    for (size_t item = results->start; item < results->end; item++) {
        hr_value result = hr_vector_row(results->all, item);
        if (result.kind == HR_VALUE_ERROR)
            return result;
        count += result.kind == HR_VALUE_BOOLEAN ? result.integer : result.kind != HR_VALUE_NULL;
    }
    return hr_integer_value(count);
}

static hr_value join_results(const row_results *results)
{
    if (results->argument.kind == HR_VALUE_ERROR)
        return results->argument;
    hr_workspace_begin(results->work);
    for (size_t item = results->start; item < results->end; item++) {
        hr_value result = hr_vector_row(results->all, item);
        if (result.kind == HR_VALUE_ERROR)
            return result;
        if (item > results->start)
            hr_workspace_add(results->work, hr_value_bytes(results->argument));
        hr_workspace_add(results->work, hr_value_bytes(result));
    }
    return hr_workspace_finish(results->work);
}

static hr_vector reduce_any(const hr_evaluator *self, const hr_node *node)
{
    return reduce(self, node, any_is_true);
}

static hr_vector reduce_all(const hr_evaluator *self, const hr_node *node)
{
    return reduce(self, node, all_are_true);
}

static hr_vector reduce_count(const hr_evaluator *self, const hr_node *node)
{
    return reduce(self, node, count_results);
}

static hr_vector reduce_join(const hr_evaluator *self, const hr_node *node)
{
    return reduce(self, node, join_results);
}

static const hr_function any = {"any", "b()b", .evaluate = reduce_any, .reduces = true};
static const hr_function all = {"all", "b()b", .evaluate = reduce_all, .reduces = true};

#define SUBJECT(lister, reducer) .evaluate = current_item, .list = (lister), .verdict = &(reducer)

const hr_function hr_many_functions[] = {
    {"anyAttribute", "(t*)t", SUBJECT(list_named, any), .reads_attributes = true},
    {"allAttributes", "(t*)t", SUBJECT(list_named, all), .reads_attributes = true},
    {"anyMatchingAttribute", "(R*)t", SUBJECT(list_matching, any), .reads_attributes = true},
    {"allMatchingAttributes", "(R*)t", SUBJECT(list_matching, all), .reads_attributes = true},
    {"anyDelineatedValue", "(tr)t", SUBJECT(list_delineated, any)},
    {"allDelineatedValues", "(tr)t", SUBJECT(list_delineated, all)},
    {"count", "v()i", .evaluate = reduce_count, .reduces = true},
    {"join", "t(t)t", .evaluate = reduce_join, .reduces = true},
    {0},
};
