#include "expr/json/document.h"

#include "expr/json/string.h"

#include <errno.h>
#include <math.h>

typedef struct reader {
    const char *at, *end;
    hr_arena *arena;
    unsigned depth, elements;
} reader;

hr_element *hr_element_new(hr_arena *arena, hr_element value)
{
    hr_element *element = HR_ARENA_ARRAY(arena, hr_element, 1);
    *element = value;
    return element;
}

void hr_element_append(hr_element *parent, hr_element *child)
{
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    child->next = NULL;
}

static bool take_byte(reader *in, char byte)
{
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

static void skip_blanks(reader *in)
{
    while (in->at < in->end &&
           (*in->at == ' ' || *in->at == '\n' || *in->at == '\t' || *in->at == '\r'))
        in->at++;
}

static bool take(reader *in, char byte)
{
    skip_blanks(in);
    return take_byte(in, byte);
}

static bool take_word(reader *in, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(in->end - in->at) >= size && memcmp(in->at, word, size) == 0;
    in->at += found ? size : 0;
    return found;
}

static bool take_digits(reader *in)
{
    const char *start = in->at;
    while (in->at < in->end && g_ascii_isdigit(*in->at))
        in->at++;
    return in->at > start;
}

static bool take_number(reader *in)
{
    take_byte(in, '-');
    if (!take_byte(in, '0') && !take_digits(in))
        return false;
    if (take_byte(in, '.') && !take_digits(in))
        return false;
    if (!take_byte(in, 'e') && !take_byte(in, 'E'))
        return true;
    if (!take_byte(in, '+'))
        take_byte(in, '-');
    return take_digits(in);
}

/* After its opening quote. */
static bool take_string(reader *in, hr_token *token)
{
    const char *at = in->at;
    bool has_escapes = false;
    for (; at < in->end && *at != '"' && (unsigned char)*at >= ' '; at++) {
        if (*at != '\\')
            continue;
        if (at + 1 == in->end || !at[1] || !strchr("bfnrtu\"\\/", at[1]))
            break;
        has_escapes = true;
        at++;
    }
    token->text = token->spelling = (hr_bytes){in->at, (size_t)(at - in->at)};
    if (has_escapes)
        token->text = hr_json_unescaped(token->text, hr_arena_alloc(in->arena, token->text.size));
    in->at = at;
    return token->text.data && take_byte(in, '"');
}

static bool take_value(reader *in, hr_element *element);

static bool take_children(reader *in, hr_element *parent, hr_element_kind kind, char close)
{
    parent->kind = kind;
    if (++in->depth > HR_DOCUMENT_MAX_DEPTH)
        return false;
    while (!take(in, close)) {
        if (++in->elements > HR_DOCUMENT_MAX_ELEMENTS || (parent->count > 0 && !take(in, ',')))
            return false;
        hr_element *child = hr_element_new(in->arena, (hr_element){0});
        hr_element_append(parent, child);
        if (kind == HR_ELEMENT_OBJECT &&
            !(take(in, '"') && take_string(in, &child->key) && take(in, ':')))
            return false;
        if (!take_value(in, child))
            return false;
    }
    in->depth--;
    return true;
}

static bool take_value(reader *in, hr_element *element)
{
    if (take(in, '"')) {
        element->kind = HR_ELEMENT_STRING;
        return take_string(in, &element->scalar);
    }
    if (take_byte(in, '{'))
        return take_children(in, element, HR_ELEMENT_OBJECT, '}');
    if (take_byte(in, '['))
        return take_children(in, element, HR_ELEMENT_ARRAY, ']');
    const char *start = in->at;
    if (take_word(in, "null"))
        element->kind = HR_ELEMENT_NULL;
    else if (take_word(in, "true") || take_word(in, "false"))
        element->kind = HR_ELEMENT_BOOLEAN;
    else if (take_number(in))
        element->kind = HR_ELEMENT_NUMBER;
    else
        return false;
    element->scalar.text = element->scalar.spelling = (hr_bytes){start, (size_t)(in->at - start)};
    return true;
}

hr_element *hr_document_parse(hr_bytes text, hr_arena *arena, hr_error *error)
{
    reader in = {text.data, text.data + text.size, arena};
    hr_element *root = hr_element_new(arena, (hr_element){0});
    bool fits = take_value(&in, root);
    skip_blanks(&in);
    if (fits && in.at == in.end)
        return root;
    if (in.depth > HR_DOCUMENT_MAX_DEPTH || in.elements > HR_DOCUMENT_MAX_ELEMENTS) {
        hr_fail(error, "the JSON nests more than %d deep or has more than %d values",
                HR_DOCUMENT_MAX_DEPTH, HR_DOCUMENT_MAX_ELEMENTS);
        error->code = E2BIG;
    } else {
        hr_fail(error, "the subject is not JSON, at byte %td; test it first with isJson()",
                in.at - text.data + 1);
    }
    return NULL;
}

hr_element hr_element_of_value(hr_workspace *work, hr_value value)
{
    if (value.kind == HR_VALUE_NULL)
        return (hr_element){HR_ELEMENT_NULL};
    hr_bytes text = hr_value_bytes(hr_value_to_text(value, work->arena));
    hr_element element = {HR_ELEMENT_STRING, .scalar = {.text = text}};
    if (value.kind == HR_VALUE_BOOLEAN)
        element.kind = HR_ELEMENT_BOOLEAN;
    else if (value.kind == HR_VALUE_INTEGER ||
             (value.kind == HR_VALUE_DECIMAL && isfinite(value.decimal)))
        element.kind = HR_ELEMENT_NUMBER;
    return element;
}

/* A string that did not come from a document has no spelling yet. */
static void write_string(hr_workspace *work, hr_token token)
{
    hr_workspace_add_text(work, "\"");
    if (token.spelling.data)
        hr_workspace_add(work, token.spelling);
    else
        hr_json_add_escaped(work, token.text, false);
    hr_workspace_add_text(work, "\"");
}

static void write_children(hr_workspace *work, const hr_element *parent)
{
    bool is_object = parent->kind == HR_ELEMENT_OBJECT;
    const char *separator = "";
    hr_workspace_add_text(work, is_object ? "{" : "[");
    for (const hr_element *it = parent->first; it && !hr_workspace_is_full(work); it = it->next) {
        if (it->deleted)
            continue;
        hr_workspace_add_text(work, separator);
        separator = ",";
        if (is_object) {
            write_string(work, it->key);
            hr_workspace_add_text(work, ":");
        }
        hr_element_write(work, it);
    }
    hr_workspace_add_text(work, is_object ? "}" : "]");
}

void hr_element_write(hr_workspace *work, const hr_element *element)
{
    if (element->kind >= HR_ELEMENT_ARRAY)
        write_children(work, element);
    else if (element->kind == HR_ELEMENT_STRING)
        write_string(work, element->scalar);
    else if (element->kind == HR_ELEMENT_NULL)
        hr_workspace_add_text(work, "null");
    else
        hr_workspace_add(work, element->scalar.text);
}
