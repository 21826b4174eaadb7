#include "record/sql/tokens.h"

enum {
    EDGES = 4
};

/* A group for each kind, in their order. Blanks and comments have none. */
static const char pattern[] = "\\s+|--[^\\n]*|/\\*.*?(?:\\*/|\\z)"
                              "|((?:'[^']*')++)"
                              "|(0[xX]\\w+|(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?)"
                              "|((?:\"[^\"]*\")++|(?:`[^`]*`)++|\\[[^]]*\\])"
                              "|([\\w$\\x80-\\xff]+)"
                              "|([?:@]\\w*|->>|->|\\|\\||<[<=>]|>[>=]|[!=]=|.)";

bool hr_sql_is(const hr_sql_token *token, const char *choices)
{
    while (token->kind >= HR_SQL_WORD && *choices) {
        size_t size = strcspn(choices, " ");
        if (size == token->text.size && g_ascii_strncasecmp(choices, token->text.data, size) == 0)
            return true;
        choices += size + (choices[size] == ' ');
    }
    return false;
}

size_t hr_sql_count(const hr_sql_token *tokens, const char *choices)
{
    size_t count = 0;
    for (; tokens->kind != HR_SQL_EDGE; tokens++)
        count += hr_sql_is(tokens, choices);
    return count;
}

char *hr_sql_name(const hr_sql_token *token, hr_arena *arena)
{
    bool quoted = token->kind == HR_SQL_QUOTED_NAME;
    if (!quoted && token->kind != HR_SQL_WORD)
        return NULL;
    const char *text = token->text.data;
    char *name = hr_arena_alloc(arena, token->text.size + 1), *out = name;
    for (size_t i = quoted; i < token->text.size - quoted; i++) {
        *out++ = g_ascii_tolower(text[i]);
        i += quoted && text[i] == *text && *text != '[';
    }
    *out = '\0';
    return name;
}

static void match_brackets(hr_sql_token *tokens)
{
    hr_sql_token *open = NULL;
    for (hr_sql_token *token = tokens; token->kind != HR_SQL_EDGE; token++) {
        /* A column may be called end. */
        bool ends = hr_sql_is(token, "end") &&
                    (token[-1].kind == HR_SQL_SYMBOL
                         ? hr_sql_is(token - 1, ")") || token[-1].text.data[0] == '?'
                         : !hr_sql_is(token - 1, "case when then else and or not is between"));
        if (open && (hr_sql_is(open, "(") ? hr_sql_is(token, ")") : ends)) {
            token->partner = open;
            open->partner = token;
            open = open->within;
        }
        token->within = open;
        if (hr_sql_is(token, "( case"))
            open = token;
    }
}

hr_sql_token *hr_sql_tokenize(const char *text, hr_arena *arena)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GArray) tokens = g_array_new(false, true, sizeof(hr_sql_token));
    g_array_set_size(tokens, EDGES);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0, end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        hr_sql_token token = {(hr_sql_token_kind)(g_match_info_get_match_count(match) - 1),
                              {text + start, (size_t)(end - start)}};
        if (token.kind != HR_SQL_EDGE)
            g_array_append_val(tokens, token);
    }
    g_array_set_size(tokens, tokens->len + EDGES);
    hr_sql_token *kept = HR_ARENA_ARRAY(arena, hr_sql_token, tokens->len);
    memcpy(kept, tokens->data, tokens->len * sizeof *kept);
    match_brackets(kept + EDGES);
    return kept + EDGES;
}
