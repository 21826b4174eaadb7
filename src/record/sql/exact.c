#include "record/sql/exact.h"

#include "record/sql/collations.h"
#include "record/sql/tokens.h"
#include "record/text/number.h"

#include <float.h>

#define COMPARISONS "= == != <> < <= > >="
#define ARITHMETIC "+ - * / % & | << >> ~"

/* What is written around a token. */
typedef struct edit {
    const char *before, *after; /* or NULL */
    bool quoted;
} edit;

typedef struct reviewer {
    hr_sql_review *review;
    hr_arena *arena;
    const hr_sql_token *tokens;
    edit *edits;
    GHashTable *aliases; /* the tokens whose trait has been noted */
    bool learned;        /* something new, in this pass */
    hr_error *error;
} reviewer;

/* An expression, and what its values are. */
typedef struct operand {
    const hr_sql_token *first, *last;
    hr_sql_trait trait;
} operand;

static hr_bytes text_of(const operand *value)
{
    const char *start = value->first->text.data;
    return (hr_bytes){start, (size_t)(value->last->text.data - start) + value->last->text.size};
}

static bool refuse(const reviewer *self, const operand *value, const char *use)
{
    hr_bytes text = text_of(value);
    int size = (int)MIN(text.size, 100);
    const char *name = value->trait.column ? value->trait.column->name : "";
    if (value->trait.long_decimal)
        return hr_fail(
            self->error,
            "%.*s has too many digits for %s; round it with cast(%.*s as real), under a new name",
            size, text.data, use, size, text.data);
    return hr_fail(self->error,
                   "%s holds NaN, which %s would take for 0; make it null with nullif(%s, 'NaN'), "
                   "under a new name",
                   name, use, name);
}

static void wrap(reviewer *self, const operand *value, const char *before, const char *after)
{
    edit *start = &self->edits[value->first - self->tokens];
    edit *end = &self->edits[value->last - self->tokens];
    if (end->after)
        return;
    start->before =
        hr_arena_printf(self->arena, "%s%s", before, start->before ? start->before : "");
    end->after = after;
}

/* Has SQLite compare the expression as a decimal, or else as a time. */
static void collate(reviewer *self, const operand *value, bool decimal)
{
    wrap(self, value, decimal ? "(cast(" : "(",
         decimal ? " as text) collate decimal)" : " collate moment)");
}

static bool is_delicate(const hr_sql_trait *trait)
{
    return trait->long_decimal || trait->nan;
}

/* ---- Names ---- */

static void note_name(reviewer *self, const char *name, hr_sql_trait trait)
{
    hr_sql_trait *known = g_hash_table_lookup(self->review->traits, name);
    if (!known) {
        known = HR_ARENA_ARRAY(self->arena, hr_sql_trait, 1);
        *known = trait;
        g_hash_table_insert(self->review->traits, g_strdup(name), known);
        self->learned = true;
        return;
    }
    bool mixed = known->mixed || trait.mixed || known->moment != trait.moment ||
                 known->long_decimal != trait.long_decimal;
    bool typed = known->typed && trait.typed && known->field.type == trait.field.type;
    hr_sql_trait both = {known->field,
                         typed,
                         known->moment || trait.moment,
                         known->long_decimal || trait.long_decimal,
                         known->nan || trait.nan,
                         known->computed || trait.computed,
                         mixed,
                         is_delicate(&trait) || !known->column ? trait.column : known->column};
    self->learned |= both.nan != known->nan || both.mixed != known->mixed;
    *known = both;
}

static const hr_sql_trait *trait_of(const reviewer *self, const hr_sql_token *token)
{
    const char *name = hr_sql_name(token, self->arena);
    bool is_use = name && !token->partner && !hr_sql_is(token + 1, "( .") &&
                  !hr_sql_is(token - 1, "as collate") && !hr_sql_is(token, "from");
    return is_use ? g_hash_table_lookup(self->review->traits, name) : NULL;
}

static bool is_alias(const hr_sql_token *token)
{
    return token->kind == HR_SQL_QUOTED_NAME || token->kind == HR_SQL_STRING ||
           (token->kind == HR_SQL_WORD &&
            !hr_sql_is(token, "from where group having window order limit union except intersect "
                              "is isnull notnull not in between like glob match regexp and or"));
}

/* The keyword that begins the clause or list that `token` is in. */
static const hr_sql_token *clause_of(const hr_sql_token *token)
{
    for (token--; token->kind != HR_SQL_EDGE; token--) {
        if (hr_sql_is(token, "( case select from where by having limit"))
            break;
        token = token->partner ? token->partner : token;
    }
    return token;
}

static bool ends_value(const hr_sql_token *token)
{
    return hr_sql_is(token, ")") || token->kind == HR_SQL_NUMBER ||
           (is_alias(token) && !hr_sql_is(token, "select distinct all on by case when then else"));
}

static bool lists_columns(const hr_sql_token *close)
{
    return close && hr_sql_is(close, ")") && hr_sql_is(close + 1, "as") &&
           hr_sql_is(close + 2, "( not materialized");
}

/* Whether it is an alias of a select's column, or is in the list of a with clause. */
static bool is_new_name(const hr_sql_token *token)
{
    if (token->within && lists_columns(token->within->partner))
        return true;
    return (hr_sql_is(token - 1, "as") || ends_value(token - 1)) &&
           hr_sql_is(clause_of(token), "select");
}

/* ---- Comparisons ---- */

/* Whether it is a number that SQLite may round, at once or when it compares it with text. */
static bool is_long_number(hr_bytes text, hr_numeral *number)
{
    hr_decimal whole;
    return hr_numeral_scan(text, number) && number->count > DBL_DIG &&
           (number->point || number->scientific ||
            !hr_numeral_to_decimal(number, HR_MAX_DECIMAL_DIGITS, 0, &whole) || whole > INT64_MAX);
}

static bool is_numeric(const hr_sql_trait *trait)
{
    return trait && trait->typed && !trait->mixed && trait->field.type > HR_FIELD_BOOLEAN &&
           trait->field.type < HR_FIELD_DATE;
}

/* SQLite would hold that '9' > 10, and that true is not 'true'. */
static void match_kinds(reviewer *self, const operand *value, const hr_sql_token *relation,
                        const hr_sql_token *other)
{
    const hr_sql_trait *trait = &value->trait;
    if (!trait->typed || trait->mixed)
        return;
    if (trait->field.type == HR_FIELD_BOOLEAN && other->kind == HR_SQL_STRING)
        wrap(self, &(operand){other, other}, " as_boolean(", ")");
    bool by_value =
        hr_sql_is(relation, "< <= > >= between") || !trait->column || trait->column->spells_numbers;
    if (trait->field.type == HR_FIELD_STRING && by_value &&
        (other->kind == HR_SQL_NUMBER || is_numeric(trait_of(self, other))))
        wrap(self, value, " as_number(", ")");
}

/* `other` is the whole of the other side, but for a sign or a table's name. */
static bool compare(reviewer *self, const operand *value, const hr_sql_token *relation,
                    const hr_sql_token *other)
{
    match_kinds(self, value, relation, other);
    const hr_sql_trait *trait = &value->trait, *others = trait_of(self, other);
    bool quoted = other->kind == HR_SQL_STRING;
    hr_bytes text = quoted ? (hr_bytes){other->text.data + 1, other->text.size - 2} : other->text;
    bool is_no_moment =
        quoted ? text.size && !hr_sql_is_moment(text) : other->kind == HR_SQL_NUMBER;
    if (trait->moment && !trait->mixed && is_no_moment)
        return hr_fail(self->error,
                       "%.*s is compared with a date or time; write it in quotes, as '2024-03-01', "
                       "'2024-03-01 12:00:00+01:00' or '12:00'",
                       (int)MIN(other->text.size, 100), other->text.data);
    bool long_literal = is_long_number(text, &(hr_numeral){0});
    bool long_column = others && others->long_decimal && !others->mixed;
    hr_field_type type = trait->typed && !trait->mixed ? trait->field.type : HR_FIELD_STRING;
    if (trait->long_decimal)
        self->edits[other - self->tokens].quoted |= long_literal && !quoted;
    else if (type == HR_FIELD_DECIMAL && !trait->column->long_decimal &&
             (long_literal || long_column))
        self->review->redeclare = trait->column->long_decimal = true;
    else if (type <= HR_FIELD_INT64 && long_column && others->field.scale)
        collate(self, value, true);
    return true;
}

/* Compares with the operand at `*at`, if it is a lone literal or name, and moves past that. */
static bool compare_next(reviewer *self, const operand *value, const hr_sql_token *relation,
                         const hr_sql_token **at)
{
    const hr_sql_token *other = *at + hr_sql_is(*at, "+ -");
    other += hr_sql_is(other + 1, ".") ? 2 : 0;
    *at = other + (other->kind != HR_SQL_EDGE);
    /* Without quotes, 2024-03-01 is a subtraction. */
    bool counts =
        other->kind == HR_SQL_NUMBER && hr_sql_is(*at, ARITHMETIC) && !value->trait.long_decimal;
    return (hr_sql_is(*at, ARITHMETIC " || (") && !counts) || compare(self, value, relation, other);
}

/* Whether nothing but a sign or a table's name joins it to what comes before. */
static bool stands_alone(const hr_sql_token *token)
{
    const hr_sql_token *before = token - (hr_sql_is(token - 1, ".") ? 3 : 1);
    before -= hr_sql_is(before, "+ -") && !ends_value(before - 1);
    return !hr_sql_is(before, ARITHMETIC " || -> ->>");
}

static bool check_comparisons(reviewer *self, const operand *value)
{
    const hr_sql_token *before = value->first - 1, *at = value->last + 1;
    if (hr_sql_is(before, "|| -> ->>") || hr_sql_is(at, "|| -> ->>"))
        return true;
    if (hr_sql_is(before, COMPARISONS) && stands_alone(before - 1) &&
        !compare(self, value, before, before - 1))
        return false;
    at += hr_sql_is(at, "not");
    const hr_sql_token *relation = at++;
    if (hr_sql_is(relation, COMPARISONS " is")) {
        at += hr_sql_is(at, "not");
        return compare_next(self, value, relation, &at);
    }
    if (hr_sql_is(relation, "between"))
        return compare_next(self, value, relation, &at) &&
               (!hr_sql_is(at++, "and") || compare_next(self, value, relation, &at));
    while (hr_sql_is(relation, "in") && hr_sql_is(at++, "( ,"))
        if (!compare_next(self, value, relation, &at))
            return false;
    return true;
}

/* ---- Following a value outwards ---- */

/* Makes `value` the expression from `first` to `last`, which hands it on as plain text. */
static bool hand_on(reviewer *self, operand *value, const hr_sql_token *first,
                    const hr_sql_token *last)
{
    const hr_sql_trait *trait = &value->trait;
    hr_bytes text = text_of(value);
    if (trait->long_decimal && trait->mixed)
        return hr_fail(self->error,
                       "%.*s names both a decimal with too many digits and something else; give "
                       "each a name of its own",
                       (int)MIN(text.size, 100), text.data);
    value->first = first;
    value->last = last;
    if (trait->moment || trait->long_decimal)
        collate(self, value, trait->long_decimal);
    return true;
}

static const hr_sql_token *end_of_call(const hr_sql_token *open)
{
    const hr_sql_token *last = open->partner;
    while (hr_sql_is(last + 1, "filter over") && (last[2].partner || hr_sql_is(last + 1, "over")))
        last = last[2].partner > last ? last[2].partner : last + 2;
    return last;
}

/* What one step outwards comes to. */
typedef enum step {
    REFUSED,
    ENDED,
    GOES_ON,
} step;

static step enter_call(reviewer *self, operand *value, const hr_sql_token *open)
{
    const hr_sql_token *function = open - 1;
    hr_sql_trait *trait = &value->trait;
    bool leads = value->first - 1 == open || hr_sql_is(value->first - 1, "distinct all");
    bool alone = leads && value->last + 1 == open->partner;
    const char *use = hr_arena_printf(self->arena, "%s()", hr_sql_name(function, self->arena));
    if (hr_sql_is(function, "sum")) {
        self->review->sums_decimals |= trait->typed && trait->field.type == HR_FIELD_DECIMAL;
        trait->typed &= trait->field.type == HR_FIELD_DECIMAL;
        trait->field.precision = HR_MAX_DECIMAL_DIGITS;
        trait->moment = trait->long_decimal = false;
    } else if (hr_sql_is(function, "nullif") && leads && value->last[2].text.size == 5 &&
               memcmp(value->last[2].text.data, "'NaN'", 5) == 0) {
        trait->nan = false;
    } else if (hr_sql_is(function, "min max nullif")) {
        if (trait->long_decimal && !alone)
            return refuse(self, value, use);
    } else if (hr_sql_is(function, "lag lead first_value last_value nth_value iif")) {
        if (leads == hr_sql_is(function, "iif"))
            return ENDED;
    } else if (!hr_sql_is(function, "coalesce ifnull")) {
        bool as_text = hr_sql_is(function, "count typeof length quote hex group_concat lower upper "
                                           "json_array json_object json_group_array");
        bool rounds = hr_sql_is(function, "abs round ceil ceiling floor trunc mod");
        return (trait->nan && !as_text) || (trait->long_decimal && rounds)
                   ? refuse(self, value, use)
                   : ENDED;
    }
    return hand_on(self, value, function, end_of_call(open)) ? GOES_ON : REFUSED;
}

/* `value` is all of a column of a select. */
static step enter_result(reviewer *self, operand *value, const hr_sql_token *select)
{
    const hr_sql_token *alias = value->last + 1 + hr_sql_is(value->last + 1, "as");
    hr_bytes name = alias->text;
    if (!is_alias(alias))
        name = text_of(value);
    else if (alias->kind == HR_SQL_STRING)
        name = (hr_bytes){name.data + 1, name.size - 2};
    else
        name = hr_bytes_of(hr_sql_name(alias, self->arena));
    g_autofree char *lower = g_ascii_strdown(name.data, (gssize)name.size);
    hr_sql_trait trait = value->trait;
    trait.computed = true;
    note_name(self, lower, trait);
    g_hash_table_add(self->aliases, (void *)alias);

    const hr_sql_token *open = select->within;
    if (!open || hr_sql_is(open - 1, "from join as materialized in exists") ||
        (hr_sql_is(open - 1, ",") && hr_sql_is(clause_of(open), "from")))
        return ENDED;
    return hand_on(self, value, open, open->partner) ? GOES_ON : REFUSED;
}

static step enter_parentheses(reviewer *self, operand *value, const hr_sql_token *open)
{
    const hr_sql_token *before = open - 1;
    if (hr_sql_is(before, "using values"))
        return ENDED;
    if (hr_sql_is(before, "in"))
        return value->trait.long_decimal ? refuse(self, value, "a list after in") : ENDED;
    if (before->kind == HR_SQL_WORD &&
        !hr_sql_is(before, "select distinct all where on by having and or not is between case "
                           "when then else"))
        return enter_call(self, value, open);
    if (value->first - 1 != open || value->last + 1 != open->partner)
        return ENDED;
    value->first = open;
    value->last = open->partner;
    return GOES_ON;
}

static step step_out(reviewer *self, operand *value)
{
    const hr_sql_token *before = value->first - 1, *after = value->last + 1;
    const hr_sql_token *open = value->first->within;
    const hr_sql_trait *trait = &value->trait;
    if (hr_sql_is(before, ARITHMETIC) || hr_sql_is(after, ARITHMETIC)) {
        /* Nobody expects every digit of a quotient. */
        bool divides =
            hr_sql_is(before, "/") || (hr_sql_is(after, "/") && !hr_sql_is(before, "* %"));
        return trait->nan || (trait->long_decimal && !divides) ? refuse(self, value, "arithmetic")
                                                               : ENDED;
    }
    if (!check_comparisons(self, value))
        return REFUSED;
    if (hr_sql_is(before, "then else") && hr_sql_is(after, "when else end") && open &&
        open->partner)
        return hand_on(self, value, open, open->partner) ? GOES_ON : REFUSED;
    if (!hr_sql_is(before, "( , select distinct all"))
        return ENDED;
    const hr_sql_token *clause = clause_of(value->first);
    if (hr_sql_is(clause, "select"))
        return hr_sql_is(after,
                         "is isnull notnull not in between like glob and or || -> ->> " COMPARISONS)
                   ? ENDED
                   : enter_result(self, value, clause);
    if (!open || clause != open || !open->partner)
        return ENDED;
    if (hr_sql_is(after, "as")) {
        bool harms = (trait->nan && !hr_sql_is(after + 1, "text string varchar")) ||
                     (trait->long_decimal && hr_sql_is(after + 1, "decimal numeric"));
        return harms ? refuse(self, value, "a cast") : ENDED;
    }
    return hr_sql_is(after, ", )") ? enter_parentheses(self, value, open) : ENDED;
}

static bool follow(reviewer *self, operand value)
{
    step next = GOES_ON;
    while (next == GOES_ON)
        next = step_out(self, &value);
    return next == ENDED;
}

/* Goes on after a refusal, to learn all the aliases. */
static bool follow_all(reviewer *self, bool long_sums)
{
    bool sound = true;
    self->learned = false;
    for (const hr_sql_token *token = self->tokens; token->kind != HR_SQL_EDGE; token++)
        self->edits[token - self->tokens] = (edit){0};
    for (const hr_sql_token *token = self->tokens; token->kind != HR_SQL_EDGE; token++) {
        const hr_sql_trait *trait = trait_of(self, token);
        operand value = {token, token, {.long_decimal = true}};
        if (long_sums && hr_sql_is(token, "sum") && token[1].partner > token) {
            hand_on(self, &value, token, end_of_call(token + 1));
        } else if (hr_sql_is(token, "strftime substr substring") && token[1].partner > token) {
            /* Their digits are text, which SQLite holds unequal to any number. */
            value = (operand){token, token[1].partner, {{.type = HR_FIELD_STRING}, .typed = true}};
        } else if (trait && !is_new_name(token)) {
            value.trait = *trait;
            while (hr_sql_is(value.first - 1, "."))
                value.first -= 2;
        } else {
            continue;
        }
        sound &= follow(self, value);
    }
    return sound;
}

/* A name that is also given to something that was not followed means two things. */
static void note_other_names(reviewer *self)
{
    for (const hr_sql_token *token = self->tokens; token->kind != HR_SQL_EDGE; token++) {
        const char *name = hr_sql_name(token, self->arena);
        hr_sql_trait *known = name ? g_hash_table_lookup(self->review->traits, name) : NULL;
        if (known && is_new_name(token) && !g_hash_table_contains(self->aliases, token)) {
            known->mixed = true;
            known->typed = false;
        }
    }
}

static bool follow_until_settled(reviewer *self, bool long_sums)
{
    bool sound;
    do
        sound = follow_all(self, long_sums);
    while (self->learned);
    return sound;
}

/* ---- The query as a whole ---- */

/* Columns that are named by their position cannot be followed, and a union that sorts or merges
 * would mix text with numbers. Returns the construct, or NULL. */
static const char *find_blind_spot(const hr_sql_token *tokens)
{
    bool united = false;
    for (const hr_sql_token *token = tokens; token->kind != HR_SQL_EDGE; token++) {
        if (lists_columns(token))
            return "a with clause that lists its columns";
        if (hr_sql_is(token, "union except intersect")) {
            if (token->within || !hr_sql_is(token + 1, "all"))
                return "union, except or intersect";
            united = true;
        }
        if (united && !token->within && hr_sql_is(token, "order"))
            return "a sorted union";
    }
    return NULL;
}

static bool check_blind_spots(const reviewer *self, const GPtrArray *columns, bool long_sums)
{
    const char *spot = find_blind_spot(self->tokens);
    if (spot && long_sums)
        return hr_fail(self->error, "a sum has too many digits for %s; total() gives it rounded",
                       spot);
    for (unsigned i = 0; spot && i < columns->len; i++) {
        const hr_sql_column *column = columns->pdata[i];
        self->review->sums_decimals |= column->field->type == HR_FIELD_DECIMAL;
        bool used = false;
        for (const hr_sql_token *token = self->tokens; token->kind != HR_SQL_EDGE; token++) {
            const hr_sql_trait *trait = trait_of(self, token);
            bool tamed = hr_sql_is(token - 1, "(") && hr_sql_is(token - 2, "cast nullif count");
            used |= (trait && trait->column == column && !tamed) ||
                    (hr_sql_is(token, "*") && hr_sql_is(token - 1, "select distinct all , ."));
        }
        if (used && column->long_decimal)
            return hr_fail(self->error,
                           "%s has too many digits for %s; use cast(%s as text), or round it with "
                           "cast(%s as real)",
                           column->name, spot, column->name, column->name);
        if (used && column->has_nan)
            return hr_fail(self->error,
                           "%s holds NaN, which %s would lose track of; make it null with "
                           "nullif(%s, 'NaN')",
                           column->name, spot, column->name);
    }
    return true;
}

static bool is_least_integer(const hr_sql_token *token)
{
    return hr_sql_is(token - 1, "-") &&
           hr_bytes_equal(token->text, hr_bytes_of("9223372036854775808"));
}

static bool check_literals(const reviewer *self)
{
    for (const hr_sql_token *token = self->tokens; token->kind != HR_SQL_EDGE; token++) {
        hr_numeral number;
        if (is_long_number(token->text, &number) && !self->edits[token - self->tokens].quoted &&
            !hr_sql_is(token - 2, "cast") && !is_least_integer(token) &&
            !hr_numeral_to_shortest(&number, &(double){0}))
            return hr_fail(self->error,
                           "%.*s has too many digits, except to compare with a decimal column; "
                           "round it to 15, or put it in quotes if it is text",
                           (int)MIN(token->text.size, 100), token->text.data);
    }
    return true;
}

static const char *rewrite(const reviewer *self)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const hr_sql_token *token = self->tokens; token->kind != HR_SQL_EDGE; token++) {
        const edit *around = &self->edits[token - self->tokens];
        bool negative = around->quoted && hr_sql_is(token - 1, "-");
        if (negative)
            g_string_truncate(text, text->len - 1);
        /* Keeping the blanks keeps the names of columns. */
        const char *gap = token > self->tokens ? token[-1].text.data + token[-1].text.size : NULL;
        if (gap)
            g_string_append_len(text, gap, token->text.data - gap);
        g_string_append(text, around->before ? around->before : "");
        g_string_append(text, negative ? "'-" : around->quoted ? "'" : "");
        g_string_append_len(text, token->text.data, (gssize)token->text.size);
        g_string_append(text, around->quoted ? "'" : "");
        g_string_append(text, around->after ? around->after : "");
    }
    return hr_arena_printf(self->arena, "%s", text->str);
}

bool hr_sql_review_query(const char *text, const GPtrArray *columns, bool long_sums,
                         hr_arena *arena, hr_sql_review *review, hr_error *error)
{
    *review =
        (hr_sql_review){.traits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autoptr(GHashTable) aliases = g_hash_table_new(NULL, NULL);
    g_autofree edit *edits = g_new0(edit, strlen(text) + 1);
    reviewer self = {review, arena, hr_sql_tokenize(text, arena), edits, aliases, .error = error};
    for (unsigned i = 0; i < columns->len; i++) {
        hr_sql_column *column = columns->pdata[i];
        hr_field_type type = column->field->type;
        g_autofree char *name = g_ascii_strdown(column->name, -1);
        note_name(&self, name,
                  (hr_sql_trait){*column->field, true,
                                 type >= HR_FIELD_DATE && type <= HR_FIELD_TIMESTAMP,
                                 column->long_decimal, column->has_nan, .column = column});
    }
    follow_until_settled(&self, long_sums);
    note_other_names(&self);
    bool sound = follow_until_settled(&self, long_sums);
    if (review->redeclare || !sound)
        return review->redeclare;
    review->text = rewrite(&self);
    return check_blind_spots(&self, columns, long_sums) && check_literals(&self);
}
