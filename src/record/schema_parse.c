#include "base/scalar.h"
#include "record/avro/avro.h"
#include "record/schema.h"

typedef struct parser {
    const char *start, *at;
    size_t fields;
    hr_arena *arena;
    hr_error *error;
} parser;

/* A longer name comes before any that it starts with. */
static const struct {
    const char *words;
    hr_field_type type;
} type_names[] = {
    {"boolean", HR_FIELD_BOOLEAN}, {"bool", HR_FIELD_BOOLEAN},
    {"tinyint", HR_FIELD_INT8},    {"smallint", HR_FIELD_INT16},
    {"int", HR_FIELD_INT32},       {"integer", HR_FIELD_INT32},
    {"bigint", HR_FIELD_INT64},    {"long", HR_FIELD_INT64},
    {"float", HR_FIELD_FLOAT},     {"double precision", HR_FIELD_DOUBLE},
    {"double", HR_FIELD_DOUBLE},   {"decimal", HR_FIELD_DECIMAL},
    {"numeric", HR_FIELD_DECIMAL}, {"date", HR_FIELD_DATE},
    {"time", HR_FIELD_TIME},       {"timestamp", HR_FIELD_TIMESTAMP},
    {"string", HR_FIELD_STRING},   {"varchar", HR_FIELD_STRING},
    {"char", HR_FIELD_STRING},     {"text", HR_FIELD_STRING},
    {"binary", HR_FIELD_BINARY},   {"array", HR_FIELD_LIST},
    {"map", HR_FIELD_MAP},         {"struct", HR_FIELD_STRUCT},
};

static char peek(parser *self)
{
    while (g_ascii_isspace(*self->at))
        self->at++;
    return *self->at;
}

static bool expected(parser *self, const char *what)
{
    if (!peek(self))
        return hr_fail(self->error, "expected %s at the end", what);
    g_autofree char *rest = g_utf8_substring(self->at, 0, MIN(g_utf8_strlen(self->at, 200), 20));
    return hr_fail(self->error, "expected %s at character %ld, before '%s'", what,
                   g_utf8_pointer_to_offset(self->start, self->at) + 1,
                   g_strdelimit(rest, "\r\n\t", ' '));
}

static bool take(parser *self, char mark)
{
    bool found = peek(self) == mark;
    self->at += found;
    return found;
}

static bool need(parser *self, char mark)
{
    return take(self, mark) || expected(self, (char[]){'\'', mark, '\'', 0});
}

/* Takes all of the words, or none. */
static bool take_words(parser *self, const char *words)
{
    const char *start = self->at;
    while (*words) {
        size_t size = strcspn(words, " ");
        peek(self);
        if (g_ascii_strncasecmp(self->at, words, size) != 0 || g_ascii_isalnum(self->at[size]) ||
            self->at[size] == '_') {
            self->at = start;
            return false;
        }
        self->at += size;
        words += size + (words[size] == ' ');
    }
    return true;
}

static bool take_number(parser *self, int least, int most, int *number)
{
    peek(self);
    size_t size = strspn(self->at, "0123456789");
    int64_t value = hr_bytes_integer((hr_bytes){self->at, size});
    if (value < least || value > most)
        return expected(self, hr_arena_printf(self->arena, "a number from %d to %d", least, most));
    self->at += size;
    *number = (int)value;
    return true;
}

/* In quotes, a doubled one stands for itself. */
static bool take_name(parser *self, const char **name)
{
    char quote = peek(self);
    g_autoptr(GString) text = g_string_new(NULL);
    if (quote == '`' || quote == '"') {
        for (self->at++; *self->at != quote || self->at[1] == quote; self->at++) {
            if (!*self->at)
                return need(self, quote);
            self->at += *self->at == quote;
            g_string_append_c(text, *self->at);
        }
        self->at++;
    } else {
        g_string_append_len(text, self->at, (gssize)strcspn(self->at, " \t\r\n:,<>()`"));
        self->at += text->len;
    }
    *name = hr_arena_copy(self->arena, (hr_bytes){text->str, text->len}).data;
    return text->len || expected(self, "a name");
}

static bool take_type(parser *self, hr_field *field, int depth);

static bool take_members(parser *self, hr_field *parent, int depth)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(hr_field));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    do {
        hr_field member = {.nullable = true};
        if (!take_name(self, &member.name))
            return false;
        if (!g_hash_table_add(names, (void *)member.name))
            return hr_fail(self->error, "the name '%.200s' is there twice", member.name);
        take(self, ':');
        if (!take_type(self, &member, depth + 1))
            return false;
        member.nullable = !take_words(self, "not null");
        g_array_append_val(members, member);
    } while (take(self, ',') && peek(self));
    size_t size = members->len * sizeof(hr_field);
    parent->children = memcpy(hr_arena_alloc(self->arena, size), members->data, size);
    parent->child_count = members->len;
    return true;
}

static bool take_children(parser *self, hr_field *field, int depth)
{
    if (field->type == HR_FIELD_STRUCT)
        return peek(self) == '>' || take_members(self, field, depth);
    hr_field *inner = HR_ARENA_ARRAY(self->arena, hr_field, 3);
    field->children = inner;
    field->child_count = 1;
    if (field->type == HR_FIELD_LIST) {
        *inner = (hr_field){"item", .nullable = true};
        return take_type(self, inner, depth + 1);
    }
    inner[0] = (hr_field){"entries", HR_FIELD_STRUCT, .children = inner + 1, .child_count = 2};
    inner[1] = (hr_field){"key"};
    inner[2] = (hr_field){"value", .nullable = true};
    self->fields++;
    return take_type(self, &inner[1], depth + 2) && need(self, ',') &&
           take_type(self, &inner[2], depth + 2);
}

static bool take_parameters(parser *self, hr_field *field)
{
    int size = 10, scale = 0;
    if (field->type == HR_FIELD_DECIMAL) {
        if (take(self, '(') &&
            !(take_number(self, 1, HR_MAX_DECIMAL_DIGITS, &size) &&
              (!take(self, ',') || take_number(self, 0, size, &scale)) && need(self, ')')))
            return false;
        field->precision = size;
        field->scale = scale;
    } else if (field->type == HR_FIELD_TIME || field->type == HR_FIELD_TIMESTAMP) {
        scale = 6;
        if (take(self, '(') && !(take_number(self, 0, 9, &scale) && need(self, ')')))
            return false;
        field->scale = MAX((scale + 2) / 3 * 3, 3);
        field->utc =
            field->type == HR_FIELD_TIMESTAMP &&
            (take_words(self, "with local time zone") || take_words(self, "with time zone"));
    } else if (field->type == HR_FIELD_STRING && take(self, '(')) {
        return take_number(self, 1, INT_MAX, &size) && need(self, ')');
    }
    return true;
}

static bool take_type(parser *self, hr_field *field, int depth)
{
    if (depth > HR_MAX_NESTING)
        return hr_fail(self->error, "types nest more than %d deep", HR_MAX_NESTING);
    if (++self->fields > HR_MAX_FIELDS)
        return hr_fail(self->error, "there are more than %d fields", HR_MAX_FIELDS);
    for (size_t i = 0; i < G_N_ELEMENTS(type_names); i++) {
        if (!take_words(self, type_names[i].words))
            continue;
        field->type = type_names[i].type;
        if (field->type < HR_FIELD_LIST)
            return take_parameters(self, field);
        return need(self, '<') && take_children(self, field, depth) && need(self, '>');
    }
    return expected(self, "a type, such as bigint, double, string or timestamp,");
}

static const hr_field *parse(hr_bytes text, bool columns, hr_arena *arena, hr_error *error)
{
    if (!g_utf8_validate_len(text.data, text.size, NULL)) {
        hr_fail(error, "the text is not UTF-8");
        return NULL;
    }
    g_autofree char *copy = g_strndup(text.data, text.size);
    parser self = {copy, copy, .arena = arena, .error = error};
    hr_field *field = HR_ARENA_ARRAY(arena, hr_field, 1);
    *field = (hr_field){"", HR_FIELD_STRUCT, .nullable = !columns};
    bool enclosed = columns && take(&self, '(');
    bool parsed = (columns ? take_members(&self, field, 1) : take_type(&self, field, 1)) &&
                  (!enclosed || need(&self, ')')) &&
                  (!peek(&self) || expected(&self, columns ? "a comma" : "nothing more"));
    return parsed ? field : NULL;
}

const hr_field *hr_field_parse(const char *text, hr_arena *arena, hr_error *error)
{
    return parse(hr_bytes_of(text), false, arena, error);
}

const hr_field *hr_schema_parse(hr_bytes text, hr_arena *arena, hr_error *error)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (hr_bytes){text.data + 3, text.size - 3};
    text = hr_bytes_trim(text.data ? text : hr_bytes_of(""));
    if (text.size && *text.data == '{')
        return hr_avro_schema_from_json(text, arena, error);
    return parse(text, true, arena, error);
}
