#include "model/habits.h"

#include "expr/flume.h"

#include <glib.h>

/* Neither matches "100%done", nor a URL's "%20" or "%d0". */
#define UNMISTAKABLE "%[YH](?![a-z])|%y\\W?%m|%\\{[\\w.-]+\\}|%\\[(?i:localhost|IP|FQDN)\\]"
#define LIKELY UNMISTAKABLE "|%[aAbBcdDeIjklmMnpsStyz](?![A-Za-z0-9])"

/* The size of the dollars at `start`, with the ${...} that they open. */
static size_t native_size(const char *start)
{
    size_t dollars = strspn(start, "$");
    const char *at = start + dollars;
    if (dollars % 2 == 0 || *at != '{')
        return dollars;
    char quote = 0;
    int depth = 0;
    do {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote && *at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (!quote)
            depth += (*at == '{') - (*at == '}');
    } while (*++at && depth > 0);
    return (size_t)(at - start);
}

char *hr_without_flume_escapes(const char *source, bool location)
{
    g_autoptr(GString) native = g_string_new(NULL);
    bool found = false;
    while (*source) {
        size_t size = *source == '$' ? native_size(source) : strcspn(source, "$");
        g_autofree char *part = g_strndup(source, size);
        g_autofree char *translated = NULL;
        if (*part != '$' && strchr(part, '%') &&
            g_regex_match_simple(location ? LIKELY : UNMISTAKABLE, part, G_REGEX_RAW, 0))
            translated = hr_expr_from_flume(part, &(hr_flume_escapes){0}, &(hr_error){0});
        found |= translated != NULL;
        g_string_append(native, translated ? translated : part);
        source += size;
    }
    return found ? g_strdup(native->str) : NULL;
}
