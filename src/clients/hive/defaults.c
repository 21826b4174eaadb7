#include "clients/hive/defaults.h"

#include "base/arena.h"

#include <glib.h>
#include <headrace/processor.h>

/* The first group of `pattern`, if that matches all of `sql`; or NULL. */
static const char *match(const char *pattern, const char *sql, hr_arena *arena)
{
    g_autofree char *whole = g_strdup_printf("^\\s*(?:%s)\\s*$", pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    if (!g_regex_match(regex, sql, 0, &found))
        return NULL;
    g_autofree char *group = g_match_info_fetch(found, 1);
    return hr_arena_printf(arena, "%s", group);
}

static const char *now(const char *format, hr_arena *arena)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) time = g_date_time_add(epoch, hr_clock_wall_ms() * 1000);
    g_autofree char *text = g_date_time_format(time, format);
    return hr_arena_printf(arena, "%s", text);
}

/* Only the escapes that mean the same to Hive and to GLib. */
static const char *unquote(const char *sql, hr_arena *arena)
{
    const char *body = match("(?:date|timestamp)?\\s*(?|'((?:[^'\\\\]|\\\\(?-i:['\"\\\\nrt]))*)'|"
                             "\"((?:[^\"\\\\]|\\\\(?-i:['\"\\\\nrt]))*)\")",
                             sql, arena);
    g_autofree char *text = body ? g_strcompress(body) : NULL;
    return text ? hr_arena_printf(arena, "%s", text) : NULL;
}

bool hr_hive_default(const char *sql, hr_arena *arena, hr_bytes *value)
{
    /* Hive demands the column's very type, so a cast can only be to that. */
    const char *operand = match("cast\\s*\\((.+)\\sas\\s[\\w\\s(),]+\\)", sql, arena);
    sql = operand ? operand : sql;
    const char *text =
        match("(?|([-+]?[\\d.]+(?:e[-+]?\\d+)?)(?:[ysldf]|bd)?|(true|false))", sql, arena);
    if (!text && match("(current_date)\\s*(?:\\(\\s*\\))?", sql, arena))
        text = now("%F", arena);
    if (!text && match("(current_timestamp)\\s*(?:\\(\\s*\\))?", sql, arena))
        text = now("%F %T.%f", arena);
    *value = hr_bytes_of(text ? text : unquote(sql, arena));
    return value->data || match("(null)", sql, arena);
}
