#include "cli/table.h"

#include "base/text.h"
#include "base/units.h"

#include <stdio.h>

struct hr_table {
    const char *alignment;
    size_t column_count;
    GPtrArray *cells;
    int widths[];
};

hr_table *hr_table_new(const char *alignment)
{
    size_t column_count = strlen(alignment);
    hr_table *table = g_malloc0(sizeof *table + column_count * sizeof *table->widths);
    table->alignment = alignment;
    table->column_count = column_count;
    table->cells = g_ptr_array_new_with_free_func(g_free);
    return table;
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iswide(character) ? 2 : !g_unichar_iszerowidth(character);
    }
    return width;
}

void hr_table_add_bytes(hr_table *table, hr_bytes bytes)
{
    GString *cell = g_string_new(NULL);
    hr_append_printable(cell, bytes);
    int width = width_of(cell->str);
    int *widest = &table->widths[table->cells->len % table->column_count];
    *widest = MAX(*widest, width);
    g_ptr_array_add(table->cells, g_string_free(cell, false));
}

void hr_table_add_text(hr_table *table, const char *text)
{
    hr_table_add_bytes(table, hr_bytes_of(text));
}

void hr_table_add_texts(hr_table *table, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    for (const char *text = first; text; text = va_arg(rest, const char *))
        hr_table_add_text(table, text);
    va_end(rest);
}

void hr_table_add_number(hr_table *table, long long number)
{
    g_autofree char *text = g_strdup_printf("%lld", number);
    hr_table_add_text(table, text);
}

void hr_table_add_size(hr_table *table, long long bytes)
{
    g_autofree char *text = hr_format_size((uint64_t)bytes);
    hr_table_add_text(table, text);
}

void hr_table_finish(hr_table *table)
{
    int owed = 0; /* spaces that are printed only if something follows them */
    for (size_t i = 0; i < table->cells->len; i++) {
        const char *cell = table->cells->pdata[i];
        size_t column = i % table->column_count;
        int padding = table->widths[column] - width_of(cell);
        int before = table->alignment[column] == 'r' ? padding : 0;
        owed += before;
        if (*cell) {
            printf("%*s%s", owed, "", cell);
            owed = 0;
        }
        owed += padding - before + 2;
        if (column + 1 == table->column_count) {
            putchar('\n');
            owed = 0;
        }
    }
    g_ptr_array_unref(table->cells);
    g_free(table);
}
