#include "record/schema.h"

#include <glib.h>

static void describe(GString *out, const hr_field *field)
{
    static const char *const names[] = {
        "boolean", "tinyint", "smallint",  "int",    "bigint", "float", "double", "decimal",
        "date",    "time",    "timestamp", "string", "binary", "array", "map",    "struct",
    };
    g_string_append(out, names[field->type]);
    if (field->type == HR_FIELD_DECIMAL)
        g_string_append_printf(out, "(%d,%d)", field->precision, field->scale);
    if (field->type == HR_FIELD_TIMESTAMP && field->utc)
        g_string_append(out, " with local time zone");
    if (field->type < HR_FIELD_LIST)
        return;
    const hr_field *parent = field->type == HR_FIELD_MAP ? field->children : field;
    g_string_append_c(out, '<');
    for (size_t i = 0; i < parent->child_count; i++) {
        g_string_append(out, i ? "," : "");
        if (field->type == HR_FIELD_STRUCT)
            g_string_append_printf(out, "%s:", parent->children[i].name);
        describe(out, &parent->children[i]);
    }
    g_string_append_c(out, '>');
}

char *hr_field_describe(const hr_field *field)
{
    GString *out = g_string_new(NULL);
    describe(out, field);
    return g_string_free(out, false);
}

bool hr_field_equal(const hr_field *a, const hr_field *b)
{
    if (g_strcmp0(a->name, b->name) != 0 || a->type != b->type || a->nullable != b->nullable ||
        a->utc != b->utc || a->precision != b->precision || a->scale != b->scale ||
        a->child_count != b->child_count)
        return false;
    for (size_t i = 0; a->children != b->children && i < a->child_count; i++)
        if (!hr_field_equal(&a->children[i], &b->children[i]))
            return false;
    return true;
}

hr_field hr_field_copy(const hr_field *field, hr_arena *arena)
{
    hr_field copy = *field;
    hr_field *children = HR_ARENA_ARRAY(arena, hr_field, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = hr_field_copy(&field->children[i], arena);
    copy.name = hr_arena_copy(arena, hr_bytes_of(field->name)).data;
    copy.children = children;
    return copy;
}
