#include "clients/hive/names.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_NAME = 128,
    MAX_ID_DIGITS = 15,
};

static bool take_name(hr_bytes text, hr_arena *arena, const char **name)
{
    g_autofree char *lower = g_ascii_strdown(text.data, (gssize)text.size);
    *name = hr_arena_printf(arena, "%s", lower);
    return text.size > 0 && text.size <= MAX_NAME &&
           strspn(lower, G_CSET_a_2_z G_CSET_DIGITS "_") == text.size;
}

bool hr_hive_split_name(const char *text, hr_arena *arena, const char **database,
                        const char **table, hr_error *error)
{
    const char *dot = strchr(text, '.');
    hr_bytes before = dot ? (hr_bytes){text, (size_t)(dot - text)} : hr_bytes_of("default");
    return (take_name(before, arena, database) &&
            take_name(hr_bytes_of(dot ? dot + 1 : text), arena, table)) ||
           hr_fail(error,
                   "\"%.200s\" is not a table's name; write TABLE or DATABASE.TABLE, each of up to "
                   "%d letters, digits and underscores",
                   text, MAX_NAME);
}

void hr_hive_escape(hr_buffer *out, hr_bytes text)
{
    static const bool special[256] = {
        ['"'] = 1, ['#'] = 1, ['%'] = 1,  ['\''] = 1, ['*'] = 1, ['/'] = 1, [':'] = 1, ['='] = 1,
        ['?'] = 1, ['['] = 1, ['\\'] = 1, [']'] = 1,  ['^'] = 1, ['{'] = 1, [127] = 1,
    };
    char *start = hr_buffer_reserve(out, 3 * text.size), *at = start;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= ' ' && !special[byte]) {
            *at++ = (char)byte;
            continue;
        }
        *at++ = '%';
        *at++ = "0123456789ABCDEF"[byte / 16];
        *at++ = "0123456789ABCDEF"[byte % 16];
    }
    out->size += (size_t)(at - start);
}

char *hr_delta_path(const char *partition, hr_delta delta)
{
    GString *path = g_string_new(partition);
    g_string_append_printf(path, "%sdelta_%07" PRId64 "_%07" PRId64,
                           g_str_has_suffix(partition, "/") ? "" : "/", delta.low, delta.high);
    if (delta.statement != HR_HIVE_NO_STATEMENT)
        g_string_append_printf(path, "_%04d", delta.statement);
    return g_string_free(path, false);
}

char *hr_bucket_path(const char *delta, unsigned bucket)
{
    return g_strdup_printf("%s/bucket_%05u", delta, bucket);
}

static bool take_number(const char **at, int64_t *number)
{
    size_t digits = **at == '_' ? strspn(*at + 1, G_CSET_DIGITS) : 0;
    if (digits == 0 || digits > MAX_ID_DIGITS)
        return false;
    *number = strtoll(*at + 1, NULL, 10);
    *at += 1 + digits;
    return true;
}

bool hr_delta_parse(const char *name, hr_delta *delta)
{
    if (!g_str_has_prefix(name, "delta"))
        return false;
    const char *at = name + strlen("delta");
    int64_t statement = HR_HIVE_NO_STATEMENT;
    if (!take_number(&at, &delta->low) || !take_number(&at, &delta->high) ||
        (*at && !take_number(&at, &statement)) || statement >= HR_HIVE_MAX_STATEMENTS)
        return false;
    delta->statement = (int)statement;
    return !*at && delta->low <= delta->high;
}
