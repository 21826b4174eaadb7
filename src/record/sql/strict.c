#include "record/sql/strict.h"

#include "base/arena.h"
#include "record/sql/tokens.h"

#define SIGNS "+ - ~"
#define JOINERS "|| -> ->>" /* which bind more tightly than arithmetic */

enum {
    MOST_OPERATORS = 100 /* in one call, which SQLite limits to 127 arguments */
};

/* Each function that takes one writes the tokens from `at` on, and moves past them. */
typedef struct writer {
    const hr_sql_token *at;
    GString *out;
    const hr_sql_token *unknown_type;
} writer;

typedef struct cast {
    const char *types, *before, *after;
} cast;

static const cast casts[] = {
    {"int integer bigint smallint tinyint long int2 int4 int8", "cast(as_number(", ") as integer)"},
    {"real double float float4 float8 decimal", "cast(as_number(", ") as real)"},
    {"numeric", "cast(as_number(", ") as numeric)"},
    {"text string varchar nvarchar char character clob", "cast(", " as text)"},
    {"blob binary", "cast(", " as blob)"},
    {"boolean bool", "as_boolean(", ")"},
    {"date", "(date(as_timestamp(", ")) collate moment)"},
    {"timestamp datetime", "(as_timestamp(", ") collate moment)"},
};

static void write_until(writer *self, const hr_sql_token *end);

static bool is_parameter(const hr_sql_token *token)
{
    return token->kind == HR_SQL_SYMBOL && strchr("?:@", *token->text.data);
}

static bool is_reserved(const hr_sql_token *token)
{
    return hr_sql_is(token, "select distinct all from where group having order limit union except "
                            "intersect join on using values as and or not is in between escape "
                            "case when then else collate");
}

static bool ends_operand(const hr_sql_token *token)
{
    if (token->kind == HR_SQL_SYMBOL)
        return hr_sql_is(token, ")") || is_parameter(token);
    if (hr_sql_is(token, "by"))
        return !hr_sql_is(token - 1, "group order partition");
    /* These are names too. */
    if (hr_sql_is(token, "like glob regexp match offset"))
        return !ends_operand(token - 1 - hr_sql_is(token - 1, "not"));
    return token->kind != HR_SQL_EDGE && !is_reserved(token);
}

static bool begins_operand(const hr_sql_token *token)
{
    return token->partner ? token->partner > token : hr_sql_is(token, SIGNS) || ends_operand(token);
}

static void copy(writer *self)
{
    const hr_sql_token *token = self->at;
    if (token->kind == HR_SQL_EDGE)
        return;
    self->at++;
    size_t size = self->at->kind == HR_SQL_EDGE ? token->text.size
                                                : (size_t)(self->at->text.data - token->text.data);
    g_string_append_len(self->out, token->text.data, (gssize)size);
}

/* One token, or all that is in its brackets. */
static void write_group(writer *self)
{
    const hr_sql_token *close = self->at->partner;
    copy(self);
    if (close >= self->at) {
        write_until(self, close);
        copy(self);
    }
}

static void write_cast(writer *self)
{
    const hr_sql_token *close = self->at[1].partner, *as = close;
    while (as > self->at && !hr_sql_is(as, "as"))
        as--;
    const hr_sql_token *type = as + 1;
    bool rounds = hr_sql_is(type, "decimal numeric") && hr_sql_is(type + 1, "(");
    const cast *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(casts); i++)
        found = hr_sql_is(type, casts[i].types) ? &casts[i] : found;
    self->unknown_type = found ? self->unknown_type : type;
    self->at += 2;
    g_string_append_printf(self->out, " %s",
                           rounds  ? "round(as_number("
                           : found ? found->before
                                   : "");
    write_until(self, as);
    hr_bytes scale = rounds && hr_sql_is(type + 3, ",") ? type[4].text : hr_bytes_of("0");
    if (rounds)
        g_string_append_printf(self->out, "), %.*s) ", (int)scale.size, scale.data);
    else if (found)
        g_string_append_printf(self->out, "%s ", found->after);
    self->at = close + 1;
}

/* For a function that would take a word for 0. */
static void write_numeric_arguments(writer *self)
{
    const hr_sql_token *close = self->at->partner, *end = self->at + 1;
    while (end < close && !hr_sql_is(end, ","))
        end = (end->partner > end ? end->partner : end) + 1;
    copy(self);
    if (hr_sql_is(self->at, "distinct all"))
        copy(self);
    g_string_append(self->out, " as_number(");
    write_until(self, end);
    g_string_append_c(self->out, ')');
    write_until(self, close);
    copy(self);
}

static void write_call(writer *self)
{
    if (hr_sql_is(self->at, "cast")) {
        write_cast(self);
        return;
    }
    bool numeric = hr_sql_is(self->at, "total abs round");
    copy(self);
    (numeric ? write_numeric_arguments : write_group)(self);
    while (hr_sql_is(self->at, "filter over") && begins_operand(self->at + 1)) {
        copy(self);
        write_group(self);
    }
}

static void write_operand(writer *self)
{
    for (;; copy(self)) {
        bool negated = false;
        for (; hr_sql_is(self->at, SIGNS); copy(self))
            negated |= hr_sql_is(self->at, "-");
        const hr_sql_token *first = self->at;
        negated &= first->kind != HR_SQL_NUMBER;
        g_string_append(self->out, negated ? "as_number(" : "");
        if (!first->partner && hr_sql_is(first + 1, "(") && first[1].partner)
            write_call(self);
        else
            write_group(self);
        if (hr_sql_is(first, "x") && self->at->kind == HR_SQL_STRING) /* a blob */
            copy(self);
        while (hr_sql_is(self->at, ". collate")) {
            copy(self);
            copy(self);
        }
        g_string_append(self->out, negated ? ") " : "");
        if (!hr_sql_is(self->at, JOINERS) || !begins_operand(self->at + 1))
            return;
    }
}

/* The bound of a window may be 60 * 60, but may not call a function. */
static bool is_whole_constant(const hr_sql_token *token, const hr_sql_token *end)
{
    for (; token < end; token++)
        if (token->kind != HR_SQL_SYMBOL &&
            (token->kind != HR_SQL_NUMBER || memchr(token->text.data, '.', token->text.size)))
            return false;
    return true;
}

/* Makes a + b - c into arithmetic('+-', a, b, c). */
static void write_chain(writer *self, const char *operators, void (*write_link)(writer *))
{
    const hr_sql_token *first = self->at;
    size_t start = self->out->len, count;
    write_link(self);
    do {
        size_t places[MOST_OPERATORS];
        for (count = 0; count < MOST_OPERATORS && hr_sql_is(self->at, operators) &&
                        begins_operand(self->at + 1);
             count++) {
            places[count] = self->out->len;
            copy(self);
            write_link(self);
        }
        if (!count || is_whole_constant(first, self->at))
            continue;
        g_autoptr(GString) call = g_string_new(" arithmetic('");
        for (size_t i = 0; i < count; i++) {
            g_string_append_c(call, self->out->str[places[i]]);
            self->out->str[places[i]] = ',';
        }
        g_string_insert(self->out, (gssize)start, g_string_append(call, "',")->str);
        g_string_append(self->out, ") ");
    } while (count == MOST_OPERATORS);
}

static void write_product(writer *self)
{
    write_chain(self, "* / %", write_operand);
}

/* What follows an operator here has something before it that is no operand, as in `a isnull - b`,
 * and is left to SQLite. */
static void write_until(writer *self, const hr_sql_token *end)
{
    while (self->at < end) {
        const hr_sql_token *before = self->at - 1;
        if (!begins_operand(self->at) || ends_operand(before) || hr_sql_is(before, "in"))
            write_group(self);
        else if (hr_sql_is(before, "+ - * / % " JOINERS))
            write_operand(self);
        else
            write_chain(self, "+ -", write_product);
    }
}

const char *hr_sql_make_strict(const char *text, hr_arena *arena, hr_error *error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    writer self = {hr_sql_tokenize(text, arena), out};
    const hr_sql_token *end = self.at;
    for (; end->kind != HR_SQL_EDGE; end++)
        if (hr_sql_is(end, "+ - * / % ~ " JOINERS) && hr_sql_is(end + 1, "not")) {
            hr_fail(error, "put the not and what it applies to in parentheses");
            return NULL;
        }
    write_until(&self, end);
    if (!self.unknown_type)
        return hr_arena_printf(arena, "%s", out->str);
    hr_fail(error,
            "there is no cast to %.*s; there are integer, real, decimal(p,s), text, blob, boolean, "
            "date and timestamp",
            (int)MIN(self.unknown_type->text.size, 100), self.unknown_type->text.data);
    return NULL;
}
