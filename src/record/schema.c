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
