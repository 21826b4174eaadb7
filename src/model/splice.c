#include "model/splice.h"

#include "expr/expr.h"

enum {
    MAX_QUOTES = 4 /* within each other; each can double the text */
};

static int innermost(const hr_splicer *self)
{
    return self->open->len ? self->open->str[self->open->len - 1] : 0;
}

/* Returns how many bytes it has followed. */
static size_t follow(hr_splicer *self, const char *at, size_t left)
{
    int inside = innermost(self);
    if (*at == '$') {
        size_t dollars = strspn(at, "$");
        if (dollars % 2 == 1 && dollars < left && at[dollars] == '{')
            g_string_append_c(self->open, '{');
        return dollars;
    }
    if (inside == '{' && (*at == '\'' || *at == '"'))
        g_string_append_c(self->open, *at);
    else if (*at == (inside == '{' ? '}' : inside))
        g_string_truncate(self->open, self->open->len - 1);
    else if (inside == '{')
        self->lost |= *at == '#' || *at == '\\'; /* a comment, or a quote inside its own kind */
    else if (inside && *at == '\\')
        self->lost |= left == 1 || self->open->len > 2;
    return inside && *at == '\\' && left > 1 && at[1] != '$' ? 2 : 1;
}

void hr_splice_source(hr_splicer *splicer, const char *source, size_t size)
{
    g_string_append_len(splicer->source, source, (gssize)size);
    for (size_t at = 0; at < size;)
        at += follow(splicer, source + at, size - at);
}

static void escape_for_quotes(GString *text)
{
    g_autofree char *plain = g_strdup(text->str);
    g_string_truncate(text, 0);
    for (const char *at = plain; *at; at++) {
        if (strchr("\\'\"", *at))
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at);
    }
}

static bool awaits_subject(const GString *source)
{
    size_t size = source->len;
    while (size > 0 && g_ascii_isspace(source->str[size - 1]))
        size--;
    return size > 0 && source->str[size - 1] == '{';
}

bool hr_splice_text(hr_splicer *splicer, const char *text)
{
    GString *source = splicer->source;
    size_t quotes = 0;
    for (size_t i = 0; i < splicer->open->len && quotes <= MAX_QUOTES; i++)
        quotes += splicer->open->str[i] != '{';
    if (splicer->lost || quotes > MAX_QUOTES || splicer->open->len > 4 * MAX_QUOTES)
        return false;

    /* A dollar just before could join the text to open an expression, so it is quoted with it. */
    size_t kept = source->len;
    while (kept > 0 && source->str[kept - 1] == '$')
        kept--;
    g_autofree char *joined = g_strconcat(source->str + kept, text, NULL);
    g_string_truncate(source, kept);
    g_autofree char *quoted = hr_expr_quote(joined);
    g_autoptr(GString) piece = g_string_new(quoted);
    if (innermost(splicer) == '{') {
        bool subject = awaits_subject(source);
        escape_for_quotes(piece);
        g_string_prepend(piece, subject ? "literal('" : "'");
        g_string_append(piece, subject ? "')" : "'");
    }
    for (; quotes > 0; quotes--)
        escape_for_quotes(piece);
    g_string_append(source, piece->str);
    return true;
}
