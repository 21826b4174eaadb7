/* The parser for NiFi's syntax, which is native in flows.
 *
 *   template   = { text | expression }
 *   expression = "${" ( name | string | expression | call ) { ":" call } "}"
 *   call       = name "(" [ argument { "," argument } ] ")"
 *   argument   = string | number | "true" | "false" | "null" | expression
 *
 * A string is itself a template, once its escapes are undone. */
#include "expr/expr.h"

#include "base/arena.h"
#include "expr/tree.h"

#define BLANKS " \t\r\n"
#define NAME_ENDS BLANKS "${}()[],:;/*'\""

typedef struct parser {
    const char *at; /* after a failure, where it lies */
    unsigned depth;
    hr_workspace *work;
    hr_error *error;
    const char *source;
    const char *string; /* the outermost one being read, which stands for all positions in it */
} parser;

static const hr_node *parse_template(parser *p);
static const hr_node *parse_expression(parser *p);

static const hr_node *expected(parser *p, const char *what)
{
    size_t size = MAX(strcspn(p->at, NAME_ENDS), 1);
    if (*p->at)
        hr_fail(p->error, "expected %s, not '%.*s'", what, (int)MIN(size, 40), p->at);
    else
        hr_fail(p->error, "expected %s, but the expression ends", what);
    return NULL;
}

/* Skips blanks and comments, and returns the byte after them. */
static char peek(parser *p)
{
    for (p->at += strspn(p->at, BLANKS); *p->at == '#'; p->at += strspn(p->at, BLANKS))
        p->at += strcspn(p->at, "\n");
    return *p->at;
}

static bool take(parser *p, char byte)
{
    bool found = peek(p) == byte;
    p->at += found;
    return found;
}

static bool is_quote(char byte)
{
    return byte == '\'' || byte == '"';
}

static const hr_node *text_node(parser *p, const char *text, size_t size)
{
    return hr_node_constant(p->work, hr_text_value((hr_bytes){text, size}));
}

/* The quote that closes the one at `open`, or the NUL. */
static const char *closing_quote(const char *open)
{
    const char *at = open + 1;
    while (*at && *at != *open)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

static const hr_node *parse_string(parser *p)
{
    static const char escapes[] = "nrt\\'\"";
    static const char meanings[] = "\n\r\t\\'\"";
    const char *end = closing_quote(p->at);
    if (!*end) {
        hr_fail(p->error, "this quote is never closed");
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = p->at + 1; at < end; at++) {
        /* Any other escape keeps its backslash, which suits regular expressions. */
        const char *escape = *at == '\\' ? strchr(escapes, at[1]) : NULL;
        g_string_append_c(text, escape ? meanings[escape - escapes] : *at);
        at += escape != NULL;
    }
    parser inner = {text->str, p->depth,  p->work,
                    p->error,  p->source, p->string ? p->string : p->at};
    const hr_node *node = parse_template(&inner);
    if (node)
        p->at = end + 1;
    return node;
}

static const hr_node *parse_argument(parser *p)
{
    if (is_quote(peek(p)))
        return parse_string(p);
    if (g_str_has_prefix(p->at, "${"))
        return parse_expression(p);
    hr_bytes word = {p->at, strcspn(p->at, NAME_ENDS "#")};
    hr_value value = hr_value_to_number(hr_text_value(word), p->work->arena);
    if (hr_bytes_equal(word, hr_bytes_of("true")) || hr_bytes_equal(word, hr_bytes_of("false")))
        value = hr_boolean_value(*p->at == 't');
    if (value.kind == HR_VALUE_NULL && !hr_bytes_equal(word, hr_bytes_of("null")))
        return expected(p, "text in quotes, a number, true, false, null or ${...}");
    p->at += word.size;
    return hr_node_constant(p->work, value);
}

static bool parse_arguments(parser *p, GPtrArray *arguments)
{
    if (!take(p, '('))
        return expected(p, "'(' after the function's name");
    if (take(p, ')'))
        return true;
    do {
        const hr_node *argument = parse_argument(p);
        if (!argument)
            return false;
        g_ptr_array_add(arguments, (void *)argument);
    } while (take(p, ','));
    return take(p, ')') || expected(p, "',' or ')'");
}

static const hr_node *call_with(parser *p, const hr_function *function, const hr_node *subject,
                                const GPtrArray *arguments)
{
    return hr_node_call(p->work, function, subject, (const hr_node *const *)arguments->pdata,
                        arguments->len, p->error);
}

static const hr_node *parse_call(parser *p, const hr_node *subject)
{
    if (!g_ascii_isalpha(peek(p)))
        return expected(p, "the name of a function");
    const char *start = p->at;
    g_autofree char *name = g_strndup(start, strcspn(start, NAME_ENDS "#"));
    const hr_function *function = hr_function_find(name, p->error);
    if (!function)
        return NULL;
    p->at += strlen(name);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    if (!parse_arguments(p, arguments))
        return NULL;
    p->work->position = (uint32_t)((p->string ? p->string : start) - p->source) + 1;
    const hr_node *call = call_with(p, function, subject, arguments);
    if (!call)
        p->at = start;
    return call;
}

static const hr_node *parse_subject(parser *p)
{
    const hr_node *name;
    if (is_quote(peek(p))) {
        name = parse_string(p);
    } else if (g_str_has_prefix(p->at, "${")) {
        name = parse_expression(p);
    } else {
        size_t size = strcspn(p->at, NAME_ENDS);
        if (size == 0 || g_ascii_isdigit(*p->at))
            return expected(p, "an attribute's name (in quotes, if it starts with a digit)");
        if (p->at[size + strspn(p->at + size, BLANKS)] == '(')
            return parse_call(p, NULL);
        name = text_node(p, p->at, size);
        p->at += size;
    }
    return name ? hr_node_attribute(p->work, name, p->error) : NULL;
}

static const hr_node *parse_expression(parser *p)
{
    if (p->depth >= HR_MAX_EXPR_DEPTH) {
        hr_fail(p->error, "more than %d expressions are nested; keep a part in an attribute",
                HR_MAX_EXPR_DEPTH);
        return NULL;
    }
    p->depth++;
    p->at += strlen("${");
    const hr_node *node = parse_subject(p);
    while (node && take(p, ':'))
        node = parse_call(p, node);
    p->depth--;
    if (!node)
        return NULL;
    if (peek(p) != '}')
        return expected(p, "':' or '}'");
    node = hr_node_end_chain(p->work, node, p->error);
    p->at += node != NULL;
    return node;
}

static bool is_closed(const char *brace)
{
    unsigned depth = 0;
    for (const char *at = brace; *at && depth <= HR_MAX_EXPR_DEPTH; at++) {
        if (is_quote(*at) && !*(at = closing_quote(at)))
            break;
        depth += *at == '{';
        if (*at == '}' && --depth == 0)
            return true;
    }
    return false;
}

/* Whether a run of dollars is special. NiFi asks only that braces follow and close. Here what
 * starts like an expression is one too, so that a forgotten brace or quote is reported. */
static bool is_special(const char *dollars, size_t count)
{
    const char *brace = dollars + count;
    if (*brace != '{')
        return false;
    return (count == 1 && g_ascii_isalpha(brace[1])) || is_closed(brace);
}

static void end_text(parser *p, GString *text, GPtrArray *parts)
{
    if (text->len > 0)
        g_ptr_array_add(parts, (void *)text_node(p, text->str, text->len));
    g_string_truncate(text, 0);
}

static const hr_node *parse_template(parser *p)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    while (*p->at) {
        size_t dollars = strspn(p->at, "$");
        if (dollars == 0 || !is_special(p->at, dollars)) {
            size_t size = dollars + strcspn(p->at + dollars, "$");
            g_string_append_len(text, p->at, (gssize)size);
            p->at += size;
            continue;
        }
        /* Pairs fold to one, and one left over starts an expression. */
        g_string_append_len(text, p->at, (gssize)(dollars / 2));
        p->at += dollars / 2 * 2;
        if (dollars % 2 == 0)
            continue;
        const hr_node *part = parse_expression(p);
        if (!part)
            return NULL;
        if (part->kind == HR_NODE_CONSTANT) {
            hr_bytes bytes = hr_value_bytes(hr_value_to_text(part->constant, p->work->arena));
            g_string_append_len(text, bytes.data, (gssize)bytes.size);
        } else {
            end_text(p, text, parts);
            g_ptr_array_add(parts, (void *)part);
        }
    }
    if (parts->len == 0)
        return text_node(p, text->str, text->len);
    end_text(p, text, parts);
    return call_with(p, &hr_concatenate, NULL, parts);
}

static hr_expr *compile(const char *text, bool confined, hr_error *error)
{
    hr_expr *expr = g_new0(hr_expr, 1);
    expr->constants = (hr_workspace){.arena = hr_arena_new(NULL), .confined = confined};
    expr->source = hr_arena_copy(expr->constants.arena, (hr_bytes){text, strlen(text)}).data;
    parser p = {.at = text, .work = &expr->constants, .error = error, .source = text};
    expr->root = parse_template(&p);
    if (expr->root)
        return expr;
    hr_expr_add_position(error, text, (size_t)(p.at - text) + 1);
    hr_expr_free(expr);
    return NULL;
}

hr_expr *hr_expr_compile(const char *text, hr_error *error)
{
    return compile(text, false, error);
}

hr_expr *hr_expr_compile_confined(const char *text, hr_error *error)
{
    return compile(text, true, error);
}

char *hr_expr_quote(const char *text)
{
    GString *source = g_string_new(NULL);
    while (*text) {
        size_t plain = strcspn(text, "$");
        g_string_append_len(source, text, (gssize)plain);
        const char *dollars = text + plain;
        int count = (int)strspn(dollars, "$");
        text = dollars + count;
        /* Doubling works only before braces that close, and the caller may append anything. */
        if (count == 0 || (*text && *text != '{'))
            g_string_append_len(source, dollars, count);
        else if (*text && text[1 + strcspn(text + 1, "{}'\"$")] == '}')
            g_string_append_printf(source, "%.*s%.*s", count, dollars, count, dollars);
        else
            g_string_append_printf(source, "${literal('%.*s')}", count, dollars);
    }
    return g_string_free(source, false);
}
