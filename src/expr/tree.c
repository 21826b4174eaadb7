#include "expr/tree.h"

typedef struct signature {
    char types[8]; /* of the subject, if any, and then the parameters */
    size_t count;
    size_t required;
    bool has_subject;
    bool repeats;
    hr_type result;
} signature;

static signature read_signature(const char *text)
{
    signature read = {.has_subject = *text != '('};
    bool optional = false;
    for (; *text != ')'; text++) {
        optional |= *text == '|';
        read.repeats |= *text == '*';
        if (g_ascii_isalpha(*text)) {
            g_assert(read.count < sizeof read.types);
            read.types[read.count++] = *text;
            read.required += !optional;
        }
    }
    read.result = (hr_type)text[1];
    return read;
}

static hr_node *new_node(hr_workspace *work, hr_node_kind kind, hr_type type, size_t count)
{
    hr_node *node = hr_arena_alloc(work->arena, sizeof *node + count * sizeof(hr_argument));
    *node = (hr_node){.kind = kind, .type = type, .position = work->position};
    return node;
}

const hr_node *hr_node_constant(hr_workspace *work, hr_value value)
{
    static const hr_type types[HR_VALUE_ERROR] = {
        [HR_VALUE_NULL] = HR_TYPE_ANY,        [HR_VALUE_TEXT] = HR_TYPE_TEXT,
        [HR_VALUE_INTEGER] = HR_TYPE_INTEGER, [HR_VALUE_DECIMAL] = HR_TYPE_NUMBER,
        [HR_VALUE_BOOLEAN] = HR_TYPE_BOOLEAN, [HR_VALUE_DATE] = HR_TYPE_DATE,
        [HR_VALUE_INSTANT] = HR_TYPE_INSTANT, [HR_VALUE_OBJECT] = HR_TYPE_ANY,
    };
    hr_node *node = new_node(work, HR_NODE_CONSTANT, types[value.kind], 0);
    if (value.kind == HR_VALUE_TEXT)
        value.text = hr_arena_copy(work->arena, hr_value_bytes(value)).data;
    node->constant = value;
    return node;
}

static const hr_node *constant_or_error(hr_workspace *work, hr_value value, hr_error *error)
{
    hr_value problem =
        value.kind == HR_VALUE_ERROR ? value : hr_workspace_spend(work, hr_value_bytes(value).size);
    if (problem.kind != HR_VALUE_ERROR)
        return hr_node_constant(work, value);
    hr_fail(error, "%s", problem.text);
    return NULL;
}

static bool is_numeric(hr_type type)
{
    return type == HR_TYPE_NUMBER || type == HR_TYPE_INTEGER || type == HR_TYPE_DATE ||
           type == HR_TYPE_INSTANT;
}

static bool add_argument(hr_workspace *work, hr_node *node, const hr_node *argument, hr_type type,
                         hr_error *error)
{
    if (type == HR_TYPE_BOOLEAN && is_numeric(argument->type))
        return hr_fail(error, "%s needs true or false, not a number; compare it first, as in gt(0)",
                       node->function->name);
    if (is_numeric(type) && argument->type == HR_TYPE_BOOLEAN)
        return hr_fail(error, "%s needs a number, not true or false; choose one with ifElse",
                       node->function->name);
    if (argument->depth >= HR_MAX_EXPR_DEPTH)
        return hr_fail(error,
                       "more than %d calls are nested or chained; keep a part in an attribute",
                       HR_MAX_EXPR_DEPTH);
    if (argument->kind == HR_NODE_CONSTANT && type != HR_TYPE_ANY && type != argument->type) {
        argument = constant_or_error(work, hr_convert(work, argument->constant, type), error);
        if (!argument)
            return false;
    }
    node->arguments[node->count++] = (hr_argument){argument, type};
    node->depth = MAX(node->depth, argument->depth + 1);
    node->descendants += argument->descendants + 1;
    node->reads_attributes |= argument->reads_attributes;
    node->shows_attributes |= argument->shows_attributes && !is_numeric(type);
    return true;
}

static bool count_node(hr_workspace *work, hr_error *error)
{
    return !work->confined || ++work->nodes <= HR_MAX_CONFINED_NODES ||
           hr_fail(error, "it has more than %d calls and attributes", HR_MAX_CONFINED_NODES);
}

const hr_node *hr_node_attribute(hr_workspace *work, const hr_node *name, hr_error *error)
{
    static const hr_function lookup = {.name = "an attribute's name"};
    hr_node *node = new_node(work, HR_NODE_ATTRIBUTE, HR_TYPE_TEXT, 1);
    node->function = &lookup;
    node->reads_attributes = node->shows_attributes = true;
    return count_node(work, error) && add_argument(work, node, name, HR_TYPE_TEXT, error) ? node
                                                                                          : NULL;
}

static bool check_shape(const char *name, const signature *shape, bool has_subject, size_t count,
                        hr_error *error)
{
    if (shape->has_subject && !has_subject)
        return hr_fail(error, "%s needs a subject; write it as in ${name:%s(...)}", name, name);
    if (!shape->has_subject && has_subject)
        return hr_fail(error, "%s takes no subject; write it first, as in ${%s(...)}", name, name);
    size_t least = shape->required - has_subject;
    size_t most = shape->count - has_subject;
    if (count >= least && (count <= most || shape->repeats))
        return true;
    if (least < most)
        return hr_fail(error, "%s takes %zu to %zu arguments, not %zu", name, least, most, count);
    return hr_fail(error, "%s takes %s%zu argument%s, not %zu", name,
                   shape->repeats ? "at least " : "", least, least == 1 ? "" : "s", count);
}

static const hr_node *fold(hr_workspace *work, const hr_node *node, hr_error *error)
{
    if (node->function->varies || node->function->per_row || !node->function->call)
        return node;
    g_autofree hr_value *arguments = g_new(hr_value, node->count);
    for (size_t i = 0; i < node->count; i++) {
        if (node->arguments[i].node->kind != HR_NODE_CONSTANT)
            return node;
        arguments[i] = node->arguments[i].node->constant;
    }
    return constant_or_error(work, hr_node_apply(node, arguments, work), error);
}

const hr_node *hr_node_call(hr_workspace *work, const hr_function *function, const hr_node *subject,
                            const hr_node *const *arguments, size_t count, hr_error *error)
{
    signature shape = read_signature(function->signature);
    if (!check_shape(function->name, &shape, subject != NULL, count, error))
        return function->overloaded
                   ? hr_node_call(work, function + 1, subject, arguments, count, error)
                   : NULL;
    if (!count_node(work, error))
        return NULL;
    hr_node *node = new_node(work, HR_NODE_CALL, shape.result, count + 2);
    node->function = function;
    node->reads_attributes = node->shows_attributes = function->reads_attributes;
    if (function->list)
        node->many = node;
    else if (subject && !function->reduces)
        node->many = subject->many;
    if (subject && !add_argument(work, node, subject, (hr_type)shape.types[0], error))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        hr_type type = (hr_type)shape.types[MIN(node->count, shape.count - 1)];
        if (!add_argument(work, node, arguments[i], type, error))
            return NULL;
    }
    if (node->count < shape.count && shape.types[node->count] == HR_TYPE_ZONE &&
        !add_argument(work, node, hr_node_constant(work, HR_NULL_VALUE), HR_TYPE_ZONE, error))
        return NULL;
    if (node->type == HR_TYPE_ANY && node->count > 0)
        node->type = node->arguments[0].node->type;
    node->shows_attributes |= function->recodes && node->reads_attributes;
    node->shows_attributes &= !is_numeric(node->type) && node->type != HR_TYPE_BOOLEAN;
    return fold(work, node, error);
}

const hr_node *hr_node_end_chain(hr_workspace *work, const hr_node *last, hr_error *error)
{
    if (!last->many)
        return last;
    if (last->type == HR_TYPE_BOOLEAN)
        return hr_node_call(work, last->many->function->verdict, last, NULL, 0, error);
    hr_fail(error, "%s gives many values; end with a test such as equals, or with join or count",
            last->many->function->name);
    return NULL;
}

const char *hr_node_source(const hr_node *node)
{
    while (node->kind == HR_NODE_CALL && node->count > 0)
        node = node->arguments[0].node;
    if (node->kind != HR_NODE_ATTRIBUTE || node->arguments[0].node->kind != HR_NODE_CONSTANT)
        return NULL;
    return hr_value_bytes(node->arguments[0].node->constant).data;
}

hr_value hr_node_apply(const hr_node *node, const hr_value *arguments, hr_workspace *work)
{
    hr_null_rule rule = node->function->nulls;
    bool has_null = false;
    for (size_t i = 0; i < node->count && rule != HR_ALL_IS_PASSED; i++) {
        if (arguments[i].kind == HR_VALUE_ERROR)
            return arguments[i];
        has_null |= arguments[i].kind == HR_VALUE_NULL;
    }
    if (has_null && rule != HR_NULL_IS_PASSED)
        return rule == HR_NULL_GIVES_FALSE ? hr_boolean_value(false) : HR_NULL_VALUE;
    return node->function->call(&(hr_call){arguments, node->count, work, node});
}
