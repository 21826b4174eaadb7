/* Following a JSON path through a document. Every look at an element costs a step. */
#include "expr/json/path.h"

#include "base/scalar.h"
#include "expr/functions/units.h"

#include <math.h>

enum {
    MATCH_STEPS = 32 /* for keeping one, so that steps bound memory too */
};

typedef struct walk {
    hr_json_search *search;
    GPtrArray *matches; /* NULL if only the last is wanted */
    const hr_element *last;
    bool merges; /* several names at the end of the path give one object */
} walk;

static const hr_element *read_from(hr_json_search *search, const hr_json_path *path,
                                   const hr_element *current);
static void follow(walk *self, const hr_path_step *step, const hr_element *element);

static bool spend(hr_json_search *search, int64_t steps)
{
    search->steps_left -= steps;
    if (search->steps_left < 0)
        search->failure = "the JSON path needs too many steps for this text; use fewer .. and *";
    return !search->failure;
}

static bool visit(hr_json_search *search, const hr_element *element)
{
    return element && spend(search, 1);
}

static hr_element *new_element(hr_json_search *search, hr_element value)
{
    spend(search, MATCH_STEPS);
    return hr_element_new(search->work->arena, value);
}

static hr_value number_of(hr_json_search *search, const hr_element *element)
{
    return hr_value_to_number(hr_text_value(element->scalar.text), search->work->arena);
}

/* ---- Filters ---- */

/* Negative, zero or positive; NAN unless both are strings or both are numbers. */
static double order_of(hr_json_search *search, const hr_element *a, const hr_element *b)
{
    hr_bytes x = a->scalar.text;
    hr_bytes y = b->scalar.text;
    if (a->kind == HR_ELEMENT_STRING && b->kind == HR_ELEMENT_STRING) {
        int order = memcmp(x.data, y.data, MIN(x.size, y.size));
        return order ? order : (double)x.size - (double)y.size;
    }
    if (a->kind != HR_ELEMENT_NUMBER || b->kind != HR_ELEMENT_NUMBER ||
        !spend(search, (int64_t)(x.size + y.size) / 8))
        return NAN;
    hr_value m = number_of(search, a);
    hr_value n = number_of(search, b);
    if (m.kind == HR_VALUE_INTEGER && n.kind == HR_VALUE_INTEGER)
        return (m.integer > n.integer) - (m.integer < n.integer);
    return hr_value_double(m) - hr_value_double(n);
}

static const hr_element *member(hr_json_search *search, const hr_element *object, hr_bytes name)
{
    for (const hr_element *child = object->first; visit(search, child); child = child->next)
        if (hr_bytes_equal(child->key.text, name))
            return child;
    return NULL;
}

/* A number equals the string that spells it. */
static bool are_equal(hr_json_search *search, const hr_element *a, const hr_element *b)
{
    if (!a || !b)
        return false;
    if (a->kind != b->kind)
        return MIN(a->kind, b->kind) == HR_ELEMENT_NUMBER &&
               MAX(a->kind, b->kind) == HR_ELEMENT_STRING &&
               hr_bytes_equal(a->scalar.text, b->scalar.text);
    if (a->kind < HR_ELEMENT_ARRAY)
        return a->kind == HR_ELEMENT_NULL || hr_bytes_equal(a->scalar.text, b->scalar.text) ||
               order_of(search, a, b) == 0;
    if (a->count != b->count)
        return false;
    const hr_element *other = b->first;
    for (const hr_element *child = a->first; visit(search, child); child = child->next) {
        if (!are_equal(search, child,
                       a->kind == HR_ELEMENT_ARRAY ? other : member(search, b, child->key.text)))
            return false;
        other = other->next;
    }
    return true;
}

static bool holds(hr_json_search *search, const hr_element *array, const hr_element *item)
{
    for (const hr_element *child = array->first; visit(search, child); child = child->next)
        if (array->kind == HR_ELEMENT_ARRAY && are_equal(search, child, item))
            return true;
    return false;
}

static size_t count_held(hr_json_search *search, const hr_element *array, const hr_element *items)
{
    size_t count = 0;
    for (const hr_element *item = items->first; visit(search, item); item = item->next)
        count += holds(search, array, item);
    return count;
}

/* Negative for what has none. */
static int64_t size_of(const hr_element *element)
{
    if (element->kind == HR_ELEMENT_STRING)
        return hr_count_units(element->scalar.text);
    return element->kind >= HR_ELEMENT_ARRAY ? (int64_t)element->count : -1;
}

static bool compare(hr_json_search *search, hr_filter_kind kind, const hr_element *a,
                    const hr_element *b)
{
    bool are_arrays = a->kind == HR_ELEMENT_ARRAY && b->kind == HR_ELEMENT_ARRAY;
    switch (kind) {
    case HR_FILTER_EQUAL:
        return are_equal(search, a, b);
    case HR_FILTER_UNEQUAL:
        return !are_equal(search, a, b);
    case HR_FILTER_LESS:
        return order_of(search, a, b) < 0;
    case HR_FILTER_AT_MOST:
        return order_of(search, a, b) <= 0;
    case HR_FILTER_GREATER:
        return order_of(search, a, b) > 0;
    case HR_FILTER_AT_LEAST:
        return order_of(search, a, b) >= 0;
    case HR_FILTER_IN:
        return holds(search, b, a);
    case HR_FILTER_NOT_IN:
        return !holds(search, b, a);
    case HR_FILTER_CONTAINS:
        if (a->kind != HR_ELEMENT_STRING || b->kind != HR_ELEMENT_STRING)
            return holds(search, a, b);
        return memmem(a->scalar.text.data, a->scalar.text.size, b->scalar.text.data,
                      b->scalar.text.size);
    case HR_FILTER_SUBSET:
        return are_arrays && count_held(search, b, a) == a->count;
    case HR_FILTER_ANY_OF:
        return are_arrays && count_held(search, b, a) > 0;
    case HR_FILTER_NONE_OF:
        return are_arrays && count_held(search, b, a) == 0;
    case HR_FILTER_SIZE:
        return size_of(a) >= 0 && size_of(a) == hr_bytes_integer(b->scalar.text);
    default:
        return size_of(a) >= 0 && (size_of(a) == 0) == hr_bytes_is_true(b->scalar.text);
    }
}

static bool fits_regex(hr_json_search *search, const hr_regex *regex, const hr_element *element)
{
    if (element->kind == HR_ELEMENT_NULL || element->kind >= HR_ELEMENT_ARRAY)
        return false;
    hr_regex_search match = hr_regex_begin(regex, element->scalar.text, search->work->arena);
    bool found = hr_regex_next(&match);
    if (match.failure)
        search->failure = match.failure;
    return found;
}

static const hr_element *operand_value(hr_json_search *search, hr_filter_operand operand,
                                       const hr_element *current)
{
    const hr_element *value =
        operand.path ? read_from(search, operand.path, current) : operand.literal;
    return value && spend(search, 1 + (int64_t)value->scalar.text.size / 16) ? value : NULL;
}

static bool passes(hr_json_search *search, const hr_filter *filter, const hr_element *current)
{
    if (filter->kind == HR_FILTER_NOT)
        return !passes(search, filter->parts[0], current);
    if (filter->kind == HR_FILTER_AND)
        return passes(search, filter->parts[0], current) &&
               passes(search, filter->parts[1], current);
    if (filter->kind == HR_FILTER_OR)
        return passes(search, filter->parts[0], current) ||
               passes(search, filter->parts[1], current);
    const hr_element *a = operand_value(search, filter->operands[0], current);
    const hr_json_path *path = filter->operands[0].path;
    if (filter->kind == HR_FILTER_EXISTS)
        return a && (!path || path->is_definite || a->count > 0);
    if (filter->kind == HR_FILTER_MATCHES)
        return a && fits_regex(search, filter->regex, a);
    const hr_element *b = operand_value(search, filter->operands[1], current);
    if (a && b)
        return compare(search, filter->kind, a, b);
    return filter->kind == HR_FILTER_UNEQUAL || filter->kind == HR_FILTER_NOT_IN;
}

/* ---- Steps ---- */

static void follow_items(walk *self, const hr_path_step *step, const hr_element *array,
                         int64_t from, int64_t to)
{
    int64_t index = 0;
    for (const hr_element *child = array->first; visit(self->search, child); child = child->next) {
        if (array->kind != HR_ELEMENT_ARRAY || index >= to)
            break;
        if (index++ >= from)
            follow(self, step->next, child);
    }
}

static int64_t from_start(int64_t index, const hr_element *array)
{
    return index < 0 ? index + (int64_t)array->count : index;
}

static void follow_picks(walk *self, const hr_path_step *step, const hr_element *parent)
{
    hr_element *merged = NULL;
    if (self->merges && !step->next && step->picks->count > 1 && parent->kind == HR_ELEMENT_OBJECT)
        merged = new_element(self->search, (hr_element){HR_ELEMENT_OBJECT});
    for (const hr_element *pick = step->picks->first; visit(self->search, pick);
         pick = pick->next) {
        if (pick->kind != HR_ELEMENT_STRING) {
            int64_t index = from_start(hr_bytes_integer(pick->scalar.text), parent);
            follow_items(self, step, parent, index, MIN(index, INT64_MAX - 1) + 1);
        } else if (parent->kind == HR_ELEMENT_OBJECT) {
            for (const hr_element *child = parent->first; visit(self->search, child);
                 child = child->next) {
                if (!hr_bytes_equal(child->key.text, pick->scalar.text))
                    continue;
                if (merged)
                    hr_element_append(merged, new_element(self->search, *child));
                else
                    follow(self, step->next, child);
            }
        }
    }
    if (merged && (merged->count > 0 || !step->at_any_depth))
        follow(self, NULL, merged);
}

/* A filter tests the items of an array, but an object itself. */
static void follow_filter(walk *self, const hr_path_step *step, const hr_element *element)
{
    if (element->kind == HR_ELEMENT_OBJECT && passes(self->search, step->filter, element))
        follow(self, step->next, element);
    if (element->kind != HR_ELEMENT_ARRAY)
        return;
    for (const hr_element *child = element->first; visit(self->search, child);
         child = child->next) {
        bool is_visited_anyway = step->at_any_depth && child->kind == HR_ELEMENT_OBJECT;
        if (!is_visited_anyway && passes(self->search, step->filter, child))
            follow(self, step->next, child);
    }
}

static void follow(walk *self, const hr_path_step *step, const hr_element *element)
{
    if (!step) {
        self->last = element;
        if (self->matches && spend(self->search, MATCH_STEPS))
            g_ptr_array_add(self->matches, (hr_element *)element);
        return;
    }
    if (step->kind == HR_STEP_PICK) {
        follow_picks(self, step, element);
    } else if (step->kind == HR_STEP_SLICE) {
        follow_items(self, step, element, from_start(step->from, element),
                     from_start(step->to, element));
    } else if (step->kind == HR_STEP_FILTER) {
        follow_filter(self, step, element);
    } else {
        for (const hr_element *child = element->first; visit(self->search, child);
             child = child->next)
            follow(self, step->next, child);
    }
    if (step->at_any_depth) {
        for (const hr_element *child = element->first; visit(self->search, child);
             child = child->next)
            follow(self, step, child);
    }
}

/* ---- Functions ---- */

static hr_value summarise(hr_json_search *search, hr_path_function function,
                          const hr_element *array)
{
    double count = 0;
    double sum = 0;
    double squares = 0;
    double least = INFINITY;
    double most = -INFINITY;
    for (const hr_element *child = array->first; visit(search, child); child = child->next) {
        if (child->kind != HR_ELEMENT_NUMBER)
            continue;
        double number = hr_value_double(number_of(search, child));
        count++;
        sum += number;
        squares += number * number;
        least = fmin(least, number);
        most = fmax(most, number);
    }
    if (count == 0)
        return HR_NULL_VALUE;
    double mean = sum / count;
    const double results[] = {
        [HR_PATH_MIN] = least,
        [HR_PATH_MAX] = most,
        [HR_PATH_SUM] = sum,
        [HR_PATH_AVERAGE] = mean,
        [HR_PATH_DEVIATION] = sqrt(fmax(squares / count - mean * mean, 0)),
    };
    return hr_decimal_value(results[function]);
}

static const hr_element *apply(hr_json_search *search, hr_path_function function,
                               const hr_element *subject)
{
    if (subject->kind < HR_ELEMENT_ARRAY)
        return NULL;
    if (function == HR_PATH_FIRST || function == HR_PATH_LAST)
        return function == HR_PATH_FIRST ? subject->first : subject->last;
    if (function == HR_PATH_KEYS) {
        hr_element *keys = new_element(search, (hr_element){HR_ELEMENT_ARRAY});
        for (const hr_element *child = subject->first; visit(search, child); child = child->next)
            hr_element_append(
                keys, new_element(search, (hr_element){HR_ELEMENT_STRING, .scalar = child->key}));
        return subject->kind == HR_ELEMENT_OBJECT ? keys : NULL;
    }
    hr_value result = function == HR_PATH_LENGTH ? hr_integer_value((int64_t)subject->count)
                                                 : summarise(search, function, subject);
    return new_element(search, hr_element_of_value(search->work, result));
}

static const hr_element *read_from(hr_json_search *search, const hr_json_path *path,
                                   const hr_element *current)
{
    g_autoptr(GPtrArray) found = path->is_definite ? NULL : g_ptr_array_new();
    walk self = {search, found, .merges = true};
    follow(&self, path->steps, path->is_relative ? current : search->root);
    if (!found)
        return self.last && path->function ? apply(search, path->function, self.last) : self.last;

    /* A function is of each match, except that matches which are numbers are summed up together. */
    bool summarises =
        path->function >= HR_PATH_MIN && self.last && self.last->kind < HR_ELEMENT_ARRAY;
    hr_element *list = new_element(search, (hr_element){HR_ELEMENT_ARRAY});
    for (guint i = 0; i < found->len && !search->failure; i++) {
        const hr_element *match = found->pdata[i];
        if (path->function && !summarises)
            match = apply(search, path->function, match);
        hr_element_append(list, new_element(search, match ? *match : (hr_element){0}));
    }
    return summarises ? apply(search, path->function, list) : list;
}

const hr_element *hr_json_path_read(hr_json_search *search, const hr_json_path *path)
{
    return read_from(search, path, search->root);
}

void hr_json_path_find(hr_json_search *search, const hr_json_path *path, GPtrArray *matches)
{
    follow(&(walk){search, matches}, path->steps, search->root);
}
