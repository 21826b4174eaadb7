#include "record/sql/template.h"

#include "base/arena.h"
#include "expr/expr.h"
#include "record/sql/tokens.h"

/* Stands for an expression while the text is divided: one word, wherever it is. */
#define MARK "\xff"

static void clear_hole(void *hole)
{
    hr_expr_free(((hr_sql_hole *)hole)->expr);
}

/* Returns what follows the expression, which ends at the first brace at which it compiles. */
static const char *take_expression(hr_sql_template *self, const char *start, hr_error *error)
{
    hr_fail(error, "a ${ has no }");
    for (const char *end = start; (end = strchr(end, '}'));) {
        g_autofree char *text = g_strndup(start, (size_t)(++end - start));
        hr_sql_hole hole = {hr_expr_compile(text, error)};
        if (hole.expr) {
            g_array_append_val(self->holes, hole);
            return end;
        }
    }
    return NULL;
}

/* As in any expression, $$ before a brace is one dollar sign. */
static bool mark_expressions(hr_sql_template *self, const char *at, GString *out, hr_error *error)
{
    while (at && *at) {
        size_t dollars = strspn(at, "$");
        if (!dollars || at[dollars] != '{') {
            g_string_append_c(out, *at++);
            continue;
        }
        g_string_append_len(out, at, (gssize)dollars / 2);
        g_string_append(out, dollars % 2 ? MARK : "");
        at = dollars % 2 ? take_expression(self, at + dollars - 1, error) : at + dollars;
    }
    return at;
}

static size_t count_marks(const char *start, const char *end)
{
    size_t count = 0;
    for (; start < end; start++)
        count += *start == *MARK;
    return count;
}

static void fill_string(hr_sql_template *self, hr_bytes text, size_t *next, GString *out)
{
    g_string_append_c(out, '(');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != *MARK) {
            g_string_append_c(out, text.data[i]);
            continue;
        }
        g_array_index(self->holes, hr_sql_hole, *next).quoted = true;
        g_string_append_printf(out, "' || ?%zu || '", ++*next);
    }
    g_string_append_c(out, ')');
}

static bool fill_marks(hr_sql_template *self, const char *marked, GString *out, hr_error *error)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    const char *copied = marked;
    size_t next = 0;
    for (const hr_sql_token *token = hr_sql_tokenize(marked, arena); token->kind != HR_SQL_EDGE;
         token++) {
        hr_bytes text = token->text;
        if (token->kind >= HR_SQL_WORD && strchr("?:@$", *text.data))
            return hr_fail(error, "the query has a parameter, which nothing sets; write ${name}");
        if (!memchr(text.data, *MARK, text.size))
            continue;
        g_string_append_len(out, copied, text.data - copied);
        next += count_marks(copied, text.data); /* in comments */
        copied = text.data + text.size;
        if (token->kind == HR_SQL_STRING)
            fill_string(self, text, &next, out);
        else if (text.size == 1 && !hr_sql_is(token - 1, "from join by ."))
            g_string_append_printf(out, "(?%zu)", ++next);
        else
            return hr_fail(error, "${...} can be a value, but not a name or a part of one");
    }
    g_string_append(out, copied);
    return true;
}

bool hr_sql_template_init(hr_sql_template *self, const char *source, hr_error *error)
{
    *self = (hr_sql_template){.holes = g_array_new(false, false, sizeof(hr_sql_hole))};
    g_array_set_clear_func(self->holes, clear_hole);
    g_autoptr(GString) marked = g_string_new(NULL);
    GString *text = g_string_new(NULL);
    bool filled =
        mark_expressions(self, source, marked, error) && fill_marks(self, marked->str, text, error);
    self->text = g_string_free(text, false);
    return filled;
}

void hr_sql_template_clear(hr_sql_template *self)
{
    g_clear_pointer(&self->text, g_free);
    g_clear_pointer(&self->holes, g_array_unref);
}
