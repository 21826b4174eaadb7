/* Escaping for XML and HTML. */
#include "base/utf8.h"
#include "expr/function.h"
#include "expr/functions/html_entities.h"

#include <stdlib.h>

/* Each is the last character that has a name in it. */
typedef enum dialect {
    XML = 0x7f,
    HTML3 = 0xff,
    HTML4 = 0xffff,
} dialect;

enum {
    LONGEST_REFERENCE = 16 /* between & and ; */
};

/* The first is only XML's. */
static const hr_entity basic_entities[] = {
    {'\'', "apos"}, {'"', "quot"}, {'&', "amp"}, {'<', "lt"}, {'>', "gt"},
};

static int compare_characters(const void *character, const void *entity)
{
    return (int)*(const gunichar *)character - ((const hr_entity *)entity)->character;
}

static const char *name_of(gunichar character, dialect language)
{
    for (size_t i = language != XML; i < G_N_ELEMENTS(basic_entities); i++)
        if (basic_entities[i].character == character)
            return basic_entities[i].name;
    if (character < 0x80 || character > language)
        return NULL;
    const hr_entity *entity = bsearch(&character, hr_html_entities, G_N_ELEMENTS(hr_html_entities),
                                      sizeof *entity, compare_characters);
    return entity ? entity->name : NULL;
}

static bool is_banned_from_xml(gunichar character)
{
    return character < ' ' ? character != '\t' && character != '\n' && character != '\r'
                           : character == 0xfffe || character == 0xffff;
}

static hr_value escape(const hr_call *call, dialect language)
{
    hr_bytes text = hr_argument_text(call, 0);
    size_t kept = 0;
    hr_workspace_begin(call->work);
    for (size_t size, at = 0; at < text.size; at += size) {
        size = hr_character_size(text, at);
        gunichar character = size > 1 ? g_utf8_get_char(text.data + at) : (guchar)text.data[at];
        if (size == 1 && character > '>' && character != 0x7f)
            continue;
        const char *name = name_of(character, language);
        char number[8];
        if (language == XML && character >= 0x7f && character <= 0x9f && character != 0x85) {
            g_snprintf(number, sizeof number, "#%u", character);
            name = number;
        }
        if (!name && !(language == XML && is_banned_from_xml(character)))
            continue;
        hr_workspace_add(call->work, (hr_bytes){text.data + kept, at - kept});
        kept = at + size;
        if (name) {
            hr_workspace_add_text(call->work, "&");
            hr_workspace_add_text(call->work, name);
            hr_workspace_add_text(call->work, ";");
        }
    }
    hr_workspace_add(call->work, (hr_bytes){text.data + kept, text.size - kept});
    return hr_workspace_finish(call->work);
}

/* Of what stands between & and ; or -1 if that names nothing. */
static int64_t character_of(const char *name, dialect language)
{
    if (*name == '#') {
        bool hex = g_ascii_tolower(name[1]) == 'x';
        guint64 number;
        bool fits =
            g_ascii_string_to_unsigned(name + 1 + hex, hex ? 16 : 10, 0, 0x10ffff, &number, NULL);
        return fits && g_unichar_validate((gunichar)number) ? (int64_t)number : -1;
    }
    for (size_t i = language != XML; i < G_N_ELEMENTS(basic_entities); i++)
        if (strcmp(name, basic_entities[i].name) == 0)
            return basic_entities[i].character;
    for (size_t i = 0;
         i < G_N_ELEMENTS(hr_html_entities) && hr_html_entities[i].character <= language; i++)
        if (*name == *hr_html_entities[i].name && strcmp(name, hr_html_entities[i].name) == 0)
            return hr_html_entities[i].character;
    return -1;
}

static hr_value unescape(const hr_call *call, dialect language)
{
    hr_bytes text = hr_argument_text(call, 0);
    const char *kept = text.data;
    const char *end = kept + text.size;
    hr_workspace_begin(call->work);
    for (const char *at = kept; (at = memchr(at, '&', (size_t)(end - at)));) {
        at++;
        const char *close = memchr(at, ';', MIN((size_t)(end - at), LONGEST_REFERENCE));
        if (!close || memchr(at, '\0', (size_t)(close - at)))
            continue;
        char name[LONGEST_REFERENCE] = "";
        memcpy(name, at, (size_t)(close - at));
        int64_t character = character_of(name, language);
        if (character < 0)
            continue;
        char bytes[6];
        hr_workspace_add(call->work, (hr_bytes){kept, (size_t)(at - 1 - kept)});
        hr_workspace_add(call->work,
                         (hr_bytes){bytes, (size_t)g_unichar_to_utf8((gunichar)character, bytes)});
        kept = at = close + 1;
    }
    hr_workspace_add(call->work, (hr_bytes){kept, (size_t)(end - kept)});
    return hr_workspace_finish(call->work);
}

static hr_value escape_xml(const hr_call *call)
{
    return escape(call, XML);
}

static hr_value escape_html3(const hr_call *call)
{
    return escape(call, HTML3);
}

static hr_value escape_html4(const hr_call *call)
{
    return escape(call, HTML4);
}

static hr_value unescape_xml(const hr_call *call)
{
    return unescape(call, XML);
}

static hr_value unescape_html3(const hr_call *call)
{
    return unescape(call, HTML3);
}

static hr_value unescape_html4(const hr_call *call)
{
    return unescape(call, HTML4);
}

const hr_function hr_markup_functions[] = {
    {"escapeXml", "t()t", escape_xml, HR_NULL_IS_PASSED},
    {"escapeHtml3", "t()t", escape_html3, HR_NULL_IS_PASSED},
    {"escapeHtml4", "t()t", escape_html4, HR_NULL_IS_PASSED},
    {"unescapeXml", "t()t", unescape_xml, HR_NULL_IS_PASSED, .recodes = true},
    {"unescapeHtml3", "t()t", unescape_html3, HR_NULL_IS_PASSED, .recodes = true},
    {"unescapeHtml4", "t()t", unescape_html4, HR_NULL_IS_PASSED, .recodes = true},
    {0},
};
