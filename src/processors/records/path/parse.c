#include "base/scalar.h"
#include "processors/records/path/syntax.h"

enum {
    MAX_DEPTH = 16, /* of calls and filters */
    MAX_STEPS = 128,
};

typedef struct parser {
    const char *start, *at;
    unsigned depth;
    hr_workspace *work;
    hr_error *error;
} parser;

static char peek(parser *self)
{
    while (g_ascii_isspace(*self->at))
        self->at++;
    return *self->at;
}

static bool take(parser *self, const char *mark)
{
    peek(self);
    bool found = g_str_has_prefix(self->at, mark);
    self->at += found ? strlen(mark) : 0;
    return found;
}

static bool expected(parser *self, const char *what)
{
    return hr_fail(self->error, "expected %s at character %ld", what,
                   g_utf8_pointer_to_offset(self->start, self->at) + 1);
}

static bool need(parser *self, const char *mark)
{
    return take(self, mark) || expected(self, mark);
}

static bool at_quote(parser *self)
{
    return peek(self) == '\'' || *self->at == '"';
}

static bool at_number(parser *self)
{
    return g_ascii_isdigit(peek(self)) || *self->at == '-';
}

static const void *keep(parser *self, const GArray *items)
{
    size_t size = (size_t)items->len * g_array_get_element_size((GArray *)items);
    return hr_arena_copy(self->work->arena, (hr_bytes){size ? items->data : "", size}).data;
}

/* A backslash before anything else stays, for the sake of regular expressions. */
static const char *take_quoted(parser *self)
{
    static const char letters[] = "nrt\\'\"", meanings[] = "\n\r\t\\'\"";
    g_autoptr(GString) text = g_string_new(NULL);
    char quote = *self->at++;
    for (; *self->at != quote; self->at++) {
        if (!*self->at) {
            expected(self, "a closing quote");
            return NULL;
        }
        const char *letter = *self->at == '\\' && self->at[1] ? strchr(letters, self->at[1]) : NULL;
        self->at += letter != NULL;
        g_string_append_c(text, letter ? meanings[letter - letters] : *self->at);
    }
    self->at++;
    return hr_arena_copy(self->work->arena, (hr_bytes){text->str, text->len}).data;
}

static const char *take_name(parser *self)
{
    if (at_quote(self))
        return take_quoted(self);
    hr_bytes name = {self->at, strcspn(self->at, " \t\r\n/[](),=!<>*'\"")};
    self->at += name.size;
    return name.size || expected(self, "a name") ? hr_arena_copy(self->work->arena, name).data
                                                 : NULL;
}

static bool take_integer(parser *self, int64_t *value)
{
    size_t size = peek(self) == '-';
    size += strspn(self->at + size, "0123456789");
    *value = hr_bytes_integer((hr_bytes){self->at, size});
    if (*value == HR_NO_INTEGER)
        return expected(self, "a whole number");
    self->at += size;
    return true;
}

static bool take_names(parser *self, bool several, hr_step *step)
{
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(const char *));
    do {
        const char *name = take_name(self);
        if (!name)
            return false;
        g_array_append_val(names, name);
    } while (several && take(self, ","));
    *step = (hr_step){HR_STEP_NAMES, names->len, .names = keep(self, names)};
    return true;
}

static bool take_indexes(parser *self, hr_step *step)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(hr_index_range));
    do {
        hr_index_range range;
        if (!take_integer(self, &range.first))
            return false;
        range.last = range.first;
        if (take(self, "..") && !take_integer(self, &range.last))
            return false;
        g_array_append_val(ranges, range);
    } while (take(self, ","));
    *step = (hr_step){HR_STEP_INDEXES, ranges->len, .ranges = keep(self, ranges)};
    return true;
}

static const hr_node *take_formula(parser *self);

static bool take_bracket(parser *self, hr_step *step)
{
    if (take(self, "*")) {
        *step = (hr_step){HR_STEP_ALL};
        return true;
    }
    if (at_quote(self))
        return take_names(self, true, step);
    if (at_number(self))
        return take_indexes(self, step);
    *step = (hr_step){HR_STEP_FILTER, .filter = take_formula(self)};
    return step->filter &&
           (step->filter->type == HR_TYPE_BOOLEAN || expected(self, "a comparison"));
}

/* What follows a slash, or starts a relative path. */
static bool take_segment(parser *self, GArray *steps)
{
    hr_step step;
    if (take(self, ".."))
        step = (hr_step){HR_STEP_PARENT};
    else if (take(self, "."))
        return true;
    else if (take(self, "*"))
        step = (hr_step){HR_STEP_ALL};
    else if (!take_names(self, false, &step))
        return false;
    g_array_append_val(steps, step);
    return true;
}

static bool take_path(parser *self, hr_record_path *path)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(hr_step));
    if (peek(self) == '/')
        g_array_append_val(steps, (hr_step){HR_STEP_ROOT});
    else if (!take_segment(self, steps))
        return false;
    bool descends = false;
    while (steps->len <= MAX_STEPS) {
        hr_step step = {HR_STEP_DESCENDANTS};
        if (take(self, "[")) {
            if (!take_bracket(self, &step) || !need(self, "]"))
                return false;
            g_array_append_val(steps, step);
            continue;
        }
        if (take(self, "//")) {
            if (descends)
                return hr_fail(self->error, "a path can have only one double slash");
            descends = true;
            g_array_append_val(steps, step);
        } else if (!take(self, "/") || (steps->len == 1 && strchr(",)", peek(self)))) {
            *path = (hr_record_path){keep(self, steps), steps->len};
            return true;
        }
        if (!take_segment(self, steps))
            return false;
    }
    return hr_fail(self->error, "the path has more than %d steps", MAX_STEPS);
}

static const hr_node *reference(parser *self, hr_bytes path)
{
    hr_value name = hr_text_value(hr_arena_copy(self->work->arena, hr_bytes_trim(path)));
    return hr_node_attribute(self->work, hr_node_constant(self->work, name), self->error);
}

static const hr_node *take_number(parser *self)
{
    const char *start = self->at;
    int64_t whole;
    if (!take_integer(self, &whole))
        return NULL;
    if (*self->at != '.')
        return hr_node_constant(self->work, hr_integer_value(whole));
    return hr_node_constant(self->work,
                            hr_decimal_value(g_ascii_strtod(start, (char **)&self->at)));
}

static const hr_node *take_call(parser *self)
{
    const char *name = take_name(self);
    if (!name || !need(self, "("))
        return NULL;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    if (peek(self) != ')') {
        do {
            const hr_node *argument = take_formula(self);
            if (!argument)
                return NULL;
            g_ptr_array_add(arguments, (void *)argument);
        } while (take(self, ","));
    }
    return need(self, ")") ? hr_record_path_call(self->work, name, (const void *)arguments->pdata,
                                                 arguments->len, self->error)
                           : NULL;
}

static const hr_node *take_operand(parser *self)
{
    if (at_quote(self)) {
        const char *text = take_quoted(self);
        return text ? hr_node_constant(self->work, hr_text_value(hr_bytes_of(text))) : NULL;
    }
    if (at_number(self))
        return take_number(self);
    const char *start = self->at;
    if (*start != '/' && *start != '.')
        return take_call(self);
    return take_path(self, &(hr_record_path){0})
               ? reference(self, (hr_bytes){start, (size_t)(self->at - start)})
               : NULL;
}

static const hr_node *take_formula(parser *self)
{
    static const char *const signs[] = {"!=", "<=", ">=", "=", "<", ">"};
    if (++self->depth > MAX_DEPTH) {
        hr_fail(self->error, "calls and filters nest more than %d deep", MAX_DEPTH);
        return NULL;
    }
    const hr_node *node = take_operand(self);
    for (size_t i = 0; node && i < G_N_ELEMENTS(signs); i++) {
        if (take(self, signs[i])) {
            const hr_node *right = take_operand(self);
            node = right ? hr_record_path_compare(self->work, signs[i], node, right, self->error)
                         : NULL;
            break;
        }
    }
    self->depth--;
    return node;
}

static bool finish(parser *self, bool parsed)
{
    return (parsed && (!peek(self) || expected(self, "nothing more"))) ||
           hr_fail(self->error, "'%.200s': %s", self->start, self->error->message);
}

static parser begin(hr_workspace *work, const char *text, bool is_name, hr_error *error)
{
    if (is_name) {
        g_autoptr(GString) quoted = g_string_new(text);
        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "'", "\\'", 0);
        text = hr_arena_printf(work->arena, "/'%s'", quoted->str);
    }
    return (parser){text, text, .work = work, .error = error};
}

bool hr_record_path_compile(hr_workspace *work, const char *text, hr_record_path *path,
                            hr_error *error)
{
    parser self = begin(work, text, !hr_is_record_path(text), error);
    return finish(&self, take_path(&self, path));
}

bool hr_record_path_compile_target(hr_workspace *work, const char *text, hr_record_path *path,
                                   hr_error *error)
{
    if (!hr_record_path_compile(work, text, path, error))
        return false;
    for (size_t i = 0; i < path->count; i++)
        if (path->steps[i].kind == HR_STEP_PARENT)
            return hr_fail(error,
                           "'%.200s': the path of a field to change cannot climb; move the .. into "
                           "a filter, as in /a[../b = 1]",
                           text);
    return true;
}

const hr_node *hr_record_formula_compile(hr_workspace *work, const char *text, hr_error *error)
{
    /* A column may well be called `price (net)`, but a call has a path or a quote in it. */
    const char *inside = strchr(text, '(');
    bool is_call = inside && strpbrk(inside, "/.'\"");
    parser self = begin(work, text, !is_call && !hr_is_record_path(text), error);
    const hr_node *node = take_formula(&self);
    return finish(&self, node != NULL) ? node : NULL;
}
