#include "record/times_as_text.h"

#include "record/builder.h"
#include "record/text/scalar.h"

hr_field hr_times_as_text_field(const hr_field *field, hr_arena *arena)
{
    if (field->type == HR_FIELD_TIME)
        return (hr_field){field->name, HR_FIELD_STRING, field->nullable};
    hr_field *children = HR_ARENA_ARRAY(arena, hr_field, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = hr_times_as_text_field(&field->children[i], arena);
    hr_field result = *field;
    result.children = children;
    return result;
}

static hr_array format_times(const hr_field *field, const hr_array *times, hr_arena *arena)
{
    hr_field text = hr_times_as_text_field(field, arena);
    g_autoptr(hr_builder) builder = hr_builder_new(&text);
    for (size_t row = 0; row < times->length; row++) {
        if (hr_array_is_null(times, row)) {
            hr_builder_add_null(builder);
        } else {
            hr_scalar_append(&builder->values, field, times, row);
            hr_builder_end_bytes(builder);
        }
    }
    return hr_builder_finish(builder, arena);
}

hr_array hr_times_as_text_array(const hr_field *field, const hr_array *array, hr_arena *arena)
{
    if (field->type == HR_FIELD_TIME)
        return format_times(field, array, arena);
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = hr_times_as_text_array(&field->children[i], &array->children[i], arena);
    hr_array result = *array;
    result.children = children;
    return result;
}
