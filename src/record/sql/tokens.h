/* A query's text as SQLite divides it, with its brackets matched. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

typedef enum hr_sql_token_kind {
    HR_SQL_EDGE, /* before the first and after the last */
    HR_SQL_STRING,
    HR_SQL_NUMBER,
    HR_SQL_QUOTED_NAME,
    HR_SQL_WORD,
    HR_SQL_SYMBOL,
} hr_sql_token_kind;

typedef struct hr_sql_token {
    hr_sql_token_kind kind;
    hr_bytes text;
    struct hr_sql_token *partner; /* of a parenthesis, `case` or `end`; or NULL */
    struct hr_sql_token *within;  /* the innermost ( or `case` around it; or NULL */
} hr_sql_token;

/* The first of them. Four edges lie at either end, so that neighbours can be looked at freely. */
hr_sql_token *hr_sql_tokenize(const char *text, hr_arena *arena);
/* Whether it is one of the words or symbols, which have a blank between them, in any case. */
bool hr_sql_is(const hr_sql_token *token, const char *choices);
size_t hr_sql_count(const hr_sql_token *tokens, const char *choices);
/* A word or a quoted name, in lower case and without quotes; NULL for any other token. */
char *hr_sql_name(const hr_sql_token *token, hr_arena *arena);
