/* RecordPath's functions and comparisons, in terms of the expression language's. */
#include "processors/records/path/syntax.h"

typedef struct call {
    hr_workspace *work;
    const char *native;
    const hr_node *const *arguments;
    size_t count;
    hr_error *error;
} call;

/* `subject:name(argument)`. A NULL subject is an earlier failure, and is passed on. */
static const hr_node *chain(const call *self, const hr_node *subject, const char *name,
                            const hr_node *argument)
{
    return subject ? hr_node_call(self->work, hr_function_find(name, self->error), subject,
                                  &argument, argument != NULL, self->error)
                   : NULL;
}

static const hr_node *integer(const call *self, int64_t value)
{
    return hr_node_constant(self->work, hr_integer_value(value));
}

static const hr_node *text(const call *self, const char *value)
{
    return hr_node_constant(self->work, hr_text_value(hr_bytes_of(value)));
}

static const hr_node *same_arguments(const call *self)
{
    return hr_node_call(self->work, hr_function_find(self->native, self->error),
                        self->count ? self->arguments[0] : NULL, self->arguments + 1,
                        self->count - (self->count > 0), self->error);
}

static const hr_node *fold_arguments(const call *self)
{
    const hr_node *result = self->arguments[0];
    for (size_t i = 1; i < self->count; i++)
        result = chain(self, result, self->native, self->arguments[i]);
    return result;
}

static const hr_node *concat(const call *self)
{
    return hr_node_call(self->work, &hr_concatenate, NULL, self->arguments, self->count,
                        self->error);
}

static const hr_node *is_empty(const call *self)
{
    return chain(self, chain(self, self->arguments[0], "length", NULL), "equals", integer(self, 0));
}

/* NiFi pads with underscores. */
static const hr_node *pad(const call *self)
{
    const hr_node *arguments[] = {self->arguments[0], self->arguments[1],
                                  self->count > 2 ? self->arguments[2] : text(self, "_")};
    return same_arguments(&(call){self->work, self->native, arguments, 3, self->error});
}

/* An index of -1 is the end of the text, and so is any beyond it. */
static const hr_node *place_in(const call *self, const hr_node *index)
{
    const hr_node *length = chain(self, self->arguments[0], "length", NULL);
    if (index->kind == HR_NODE_CONSTANT && index->constant.kind == HR_VALUE_INTEGER &&
        index->constant.integer < 0)
        return chain(self, length, "plus", integer(self, index->constant.integer + 1));
    const hr_node *arguments[] = {length, text(self, "min"), index};
    return length ? same_arguments(&(call){self->work, "math", arguments, 3, self->error}) : NULL;
}

static const hr_node *substring(const call *self)
{
    const hr_node *arguments[] = {self->arguments[0], place_in(self, self->arguments[1]),
                                  place_in(self, self->arguments[2])};
    return arguments[1] && arguments[2]
               ? same_arguments(&(call){self->work, self->native, arguments, 3, self->error})
               : NULL;
}

static const struct {
    const char *name, *native;
    size_t least, most;
    const hr_node *(*build)(const call *self);
} functions[] = {
    {"base64Decode", "base64Decode", 1, 1, same_arguments},
    {"base64Encode", "base64Encode", 1, 1, same_arguments},
    {"coalesce", "replaceNull", 1, SIZE_MAX, fold_arguments},
    {"concat", NULL, 1, SIZE_MAX, concat},
    {"contains", "contains", 2, 2, same_arguments},
    {"containsRegex", "find", 2, 2, same_arguments},
    {"endsWith", "endsWith", 2, 2, same_arguments},
    {"escapeJson", "toString", 1, 1, same_arguments}, /* a nested value reads as JSON */
    {"format", "format", 2, 3, same_arguments},
    {"hash", "hash", 2, 2, same_arguments},
    {"isBlank", "isEmpty", 1, 1, same_arguments},
    {"isEmpty", NULL, 1, 1, is_empty},
    {"matchesRegex", "matches", 2, 2, same_arguments},
    {"not", "not", 1, 1, same_arguments},
    {"padLeft", "padLeft", 2, 3, pad},
    {"padRight", "padRight", 2, 3, pad},
    {"replace", "replace", 3, 3, same_arguments},
    {"replaceNull", "replaceNull", 2, 2, same_arguments},
    {"replaceRegex", "replaceAll", 3, 3, same_arguments},
    {"startsWith", "startsWith", 2, 2, same_arguments},
    {"substring", "substring", 3, 3, substring},
    {"substringAfter", "substringAfter", 2, 2, same_arguments},
    {"substringAfterLast", "substringAfterLast", 2, 2, same_arguments},
    {"substringBefore", "substringBefore", 2, 2, same_arguments},
    {"substringBeforeLast", "substringBeforeLast", 2, 2, same_arguments},
    {"toDate", "toDate", 2, 3, same_arguments},
    {"toLowerCase", "toLower", 1, 1, same_arguments},
    {"toUpperCase", "toUpper", 1, 1, same_arguments},
    {"trim", "trim", 1, 1, same_arguments},
};

const hr_node *hr_record_path_call(hr_workspace *work, const char *name,
                                   const hr_node *const *arguments, size_t count, hr_error *error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        g_string_append_printf(known, "%s%s", i ? ", " : "", functions[i].name);
        if (strcmp(functions[i].name, name) != 0)
            continue;
        if (count >= functions[i].least && count <= functions[i].most)
            return functions[i].build(&(call){work, functions[i].native, arguments, count, error});
        hr_fail(error, "%s has too %s arguments", name,
                count < functions[i].least ? "few" : "many");
        return NULL;
    }
    hr_fail(error, "the function '%.100s' is not supported; use an expression, or one of %s", name,
            known->str);
    return NULL;
}

static bool is_number(const hr_node *node)
{
    return node->type == HR_TYPE_INTEGER || node->type == HR_TYPE_NUMBER;
}

const hr_node *hr_record_path_compare(hr_workspace *work, const char *sign, const hr_node *left,
                                      const hr_node *right, hr_error *error)
{
    const call self = {.work = work, .error = error};
    if (*sign == '<')
        return chain(&self, left, sign[1] ? "le" : "lt", right);
    if (*sign == '>')
        return chain(&self, left, sign[1] ? "ge" : "gt", right);
    const hr_node *equal;
    if (is_number(left) || is_number(right)) {
        /* As text, 5 and 5.0 would differ. */
        const hr_node *at_most = chain(&self, left, "le", right);
        equal = at_most ? chain(&self, chain(&self, left, "ge", right), "and", at_most) : NULL;
    } else {
        equal = chain(&self, left, "equals", right);
    }
    return *sign == '!' ? chain(&self, equal, "not", NULL) : equal;
}
