#include "record/sql/functions.h"

#include "record/text/moment.h"

#include <glib.h>

static const char *text_of(sqlite3_value *value)
{
    return (const char *)sqlite3_value_text(value);
}

static void refuse(sqlite3_context *context, const char *text, const char *wanted)
{
    char *message = sqlite3_mprintf("'%!.40q' is not %s", text, wanted);
    sqlite3_result_error(context, message, -1);
    sqlite3_free(message);
}

static void as_boolean(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    int type = sqlite3_value_type(*values);
    const char *text = type == SQLITE_TEXT ? text_of(*values) : NULL;
    if (type == SQLITE_NULL)
        return;
    if (!text)
        sqlite3_result_int(context, sqlite3_value_double(*values) != 0);
    else if (g_ascii_strcasecmp(text, "true") == 0 || g_str_equal(text, "1"))
        sqlite3_result_int(context, 1);
    else if (g_ascii_strcasecmp(text, "false") == 0 || g_str_equal(text, "0"))
        sqlite3_result_int(context, 0);
    else
        refuse(context, text, "true or false");
}

static void as_timestamp(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    const char *text = text_of(*values);
    hr_moment moment;
    if (!text)
        return;
    if (!hr_moment_scan(hr_bytes_of(text), &moment) || moment.type == HR_FIELD_TIME)
        refuse(context, text, "a date such as '2024-03-01' or '2024-03-01 12:00'");
    else
        sqlite3_result_text(
            context, g_strconcat(text, moment.type == HR_FIELD_DATE ? "T00:00:00" : "", NULL), -1,
            g_free);
}

/* Letter by letter, so that the locale has no say. Bytes that are not UTF-8 stay. */
static void change_case(sqlite3_context *context, sqlite3_value *value, bool raise)
{
    const char *at = text_of(value);
    if (!at)
        return;
    const char *end = at + sqlite3_value_bytes(value);
    char *changed = g_malloc(2 * (size_t)(end - at) + 1), *out = changed; /* 2 bytes may become 3 */
    while (at < end) {
        gunichar letter = *at & 0x80 ? g_utf8_get_char_validated(at, end - at) : 0;
        if (letter && g_unichar_validate(letter)) {
            out += g_unichar_to_utf8(raise ? g_unichar_toupper(letter) : g_unichar_tolower(letter),
                                     out);
            at = g_utf8_next_char(at);
        } else {
            bool flips = (unsigned)(*at - (raise ? 'a' : 'A')) < 26;
            *out++ = (char)(*at++ ^ (flips ? 'a' - 'A' : 0));
        }
    }
    *out = '\0';
    sqlite3_result_text64(context, changed, (size_t)(out - changed), g_free, SQLITE_UTF8);
}

static void upper(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    change_case(context, *values, true);
}

static void lower(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    change_case(context, *values, false);
}

/* SQLite calls it for `text regexp pattern`, with the pattern first. */
static void regexp(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    const char *pattern = text_of(values[0]), *text = text_of(values[1]);
    if (!pattern || !text)
        return;
    if (!g_utf8_validate(pattern, -1, NULL) || !g_utf8_validate(text, -1, NULL)) {
        sqlite3_result_error(context, "regexp takes only text in UTF-8", -1);
        return;
    }
    g_autoptr(GError) error = NULL;
    GRegex *kept = sqlite3_get_auxdata(context, 0);
    GRegex *regex = kept ? kept : g_regex_new(pattern, 0, 0, &error);
    bool found = regex && g_regex_match_full(regex, text, -1, 0, 0, NULL, &error);
    if (error)
        sqlite3_result_error(context, error->message, -1);
    else
        sqlite3_result_int(context, found);
    if (regex && !kept)
        sqlite3_set_auxdata(context, 0, regex, (GDestroyNotify)g_regex_unref);
}

void hr_sql_add_functions(sqlite3 *database)
{
    static const struct {
        const char *name;
        int argument_count;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"as_boolean", 1, as_boolean}, {"as_timestamp", 1, as_timestamp},
        {"upper", 1, upper},           {"lower", 1, lower},
        {"regexp", 2, regexp},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        sqlite3_create_function(database, functions[i].name, functions[i].argument_count,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, functions[i].call, NULL,
                                NULL);
}

const char *hr_sql_advice(const char *message)
{
    static const struct {
        const char *pattern, *advice;
    } table[] = {
        {"function: (year|month|day|hour|minute|date_part|date_trunc|date_format|to_char)$",
         "use strftime, as in strftime('%Y-%m', d)"},
        {"function: (date_?diff|date_?add|date_sub)$|^near \"interval\"",
         "use date(d, '+1 day') or julianday(a) - julianday(b)"},
        {"function: now$", "use datetime('now')"},
        {"function: concat(_ws)?$", "use a || b"},
        {"function: (string_agg|listagg)$", "use group_concat"},
        {"function: (if|nvl)$", "use iif or coalesce"},
        {"function: (greatest|least)$", "use max(a, b) or min(a, b)"},
        {"^near \"ilike\"", "use like, which ignores ASCII case"},
        {"^near \"(in|to|index|table|default|check|transaction|values|set|order|group)\"",
         "if that is a column, put its name in double quotes"},
        {"^near \"rlike\"", "use regexp"},
        {"^near \"'\\d{4}-\\d\\d-",
         "write a date as plain text, with no date or timestamp before it"},
        {"^unrecognized token: \":\"", "use cast(x as type)"},
        {"^near \"(describe|desc|show)\"", "select * from 'a.csv' limit 5 shows a file's columns"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_regex_match_simple(table[i].pattern, message, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return table[i].advice;
    return NULL;
}
