#include "values.h"

#include "record/cast.h"
#include "record/rows.h"
#include "record/schema.h"
#include "records.h"

static const hr_field text_field = {"", HR_FIELD_STRING, true};

hr_values values_of(const char *type, const char *texts, hr_arena *arena)
{
    const hr_field *field = hr_field_parse(type, arena, &(hr_error){0});
    g_assert(field);
    g_autoptr(hr_builder) builder = hr_builder_new(&text_field);
    g_auto(GStrv) rows = g_strsplit(texts, "|", -1);
    for (char **row = rows; *row; row++) {
        if (g_str_equal(*row, "null"))
            hr_builder_add_null(builder);
        else
            hr_builder_add_bytes(builder, hr_bytes_of(*row));
    }
    hr_array strings = hr_builder_finish(builder, arena);
    hr_cast cast = hr_array_cast(&text_field, &strings, field, arena);
    g_assert(!cast.causes);
    return (hr_values){*field, cast.array};
}

const char *values_text(hr_values values, const char *const *causes, hr_arena *arena)
{
    check_values(values, causes, arena);
    hr_array strings = hr_array_cast(&values.field, &values.array, &text_field, arena).array;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t row = 0; row < strings.length; row++) {
        g_string_append(text, row ? "|" : "");
        hr_bytes value = hr_array_bytes(&strings, row);
        if (causes && causes[row])
            g_string_append_printf(text, "!%s", causes[row]);
        else if (hr_array_is_null(&strings, row))
            g_string_append(text, "null");
        else
            g_string_append_len(text, value.data, (gssize)value.size);
    }
    return hr_arena_printf(arena, "%s", text->str);
}

void check_values(hr_values values, const char *const *causes, hr_arena *arena)
{
    if (causes) {
        uint32_t *good = HR_ARENA_ARRAY(arena, uint32_t, values.array.length);
        size_t count = 0;
        for (uint32_t row = 0; row < values.array.length; row++)
            if (!causes[row])
                good[count++] = row;
        values.array = hr_array_take(&values.field, &values.array, good, count, arena);
    }
    append_records_text(NULL, &values.field, &values.array);
}
