#include "record/text/names.h"

static GHashTable *new_folded_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool claim(GHashTable *taken, const char *name)
{
    return g_hash_table_add(taken, g_utf8_casefold(name, -1));
}

void hr_names_assign(hr_text_column *columns, const GPtrArray *names)
{
    g_autoptr(GHashTable) taken = new_folded_table();
    g_autoptr(GHashTable) suffixes = new_folded_table(); /* the last that was tried for a name */
    for (size_t i = 0; i < names->len; i++)
        if (*(char *)names->pdata[i] && claim(taken, names->pdata[i]))
            columns[i].name = g_strdup(names->pdata[i]);
    for (size_t i = 0; i < names->len; i++) {
        if (columns[i].name)
            continue;
        const char *written = names->pdata[i];
        g_autofree char *base = *written ? g_strdup(written) : g_strdup_printf("column_%zu", i + 1);
        char *key = g_utf8_casefold(base, -1), *name = g_strdup(base);
        size_t suffix = GPOINTER_TO_SIZE(g_hash_table_lookup(suffixes, key));
        while (!claim(taken, name)) {
            g_free(name);
            name = g_strdup_printf("%s_%zu", base, ++suffix + 1);
        }
        g_hash_table_insert(suffixes, key, GSIZE_TO_POINTER(suffix));
        columns[i].name = name;
    }
}

static bool match_names(hr_text_column *columns, size_t count, const hr_field *schema,
                        hr_error *error)
{
    g_autoptr(GHashTable) by_name = new_folded_table();
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(by_name, g_utf8_casefold(columns[i].name, -1), &columns[i]);
    size_t matched = 0;
    const char *lacking = NULL;
    for (size_t i = 0; i < schema->child_count; i++) {
        const hr_field *field = &schema->children[i];
        g_autofree char *key = g_utf8_casefold(field->name, -1);
        hr_text_column *column = g_hash_table_lookup(by_name, key);
        if (column && column->given)
            return hr_fail(error, "the schema's '%s' and '%s' are the same column; rename one",
                           column->given->name, field->name);
        if (column)
            column->given = field;
        else if (!field->nullable)
            lacking = field->name;
        matched += column != NULL;
    }
    if (!matched)
        return hr_fail(error, "the header has none of the schema's columns; give --header no if "
                              "there is no header, or --skip-lines if it is further down");
    return !lacking || hr_fail(error, "the header lacks '%s', which the schema requires", lacking);
}

bool hr_names_match(hr_text_column *columns, size_t count, const hr_field *schema, bool by_position,
                    hr_error *error)
{
    if (!count)
        return true;
    if (!by_position)
        return match_names(columns, count, schema, error);
    for (size_t i = 0; i < count; i++)
        columns[i].given = &schema->children[i];
    return true;
}
