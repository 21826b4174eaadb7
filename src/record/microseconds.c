#include "record/microseconds.h"

#include "base/arena.h"
#include "record/schema.h"

/* Returns how many fields it changed. */
static size_t coarsen(hr_field *field)
{
    size_t count =
        (field->type == HR_FIELD_TIME || field->type == HR_FIELD_TIMESTAMP) && field->scale == 9;
    if (count)
        field->scale = 6;
    for (size_t i = 0; i < field->child_count; i++)
        count += coarsen((hr_field *)&field->children[i]);
    return count;
}

/* Changes back the fields that would lose a digit, and returns how many. */
static size_t restore(const hr_field *from, const hr_array *array, hr_field *to)
{
    size_t count = 0;
    for (size_t row = 0; to->scale != from->scale && row < array->length; row++) {
        if (((const int64_t *)array->values)[row] % 1000) {
            to->scale = from->scale;
            count++;
        }
    }
    for (size_t i = 0; i < from->child_count; i++)
        count += restore(&from->children[i], &array->children[i], (hr_field *)&to->children[i]);
    return count;
}

/* An error is left for the reading that follows to meet and report. */
hr_field hr_microseconds_field(const hr_field *schema, const hr_record_format *format,
                               const hr_record_input *input, hr_read_options options,
                               hr_arena *arena)
{
    hr_field coarse = hr_field_copy(schema, arena);
    size_t left = coarsen(&coarse);
    options.bad_row = NULL; /* or each would be reported twice */
    hr_error error;
    void *reader = left ? format->open_reader(input, &options, &error) : NULL;
    if (!reader)
        return *schema;
    hr_read_result result =
        hr_field_equal(format->schema(reader), schema) ? HR_READ_RECORDS : HR_READ_FAILED;
    while (left && result == HR_READ_RECORDS) {
        g_autoptr(hr_arena) batch = hr_arena_new(NULL);
        hr_array records;
        if ((result = format->read(reader, batch, &records, &error)) == HR_READ_RECORDS)
            left -= restore(schema, &records, &coarse);
    }
    format->close_reader(reader);
    return result == HR_READ_END ? coarse : *schema;
}

hr_array hr_microseconds_array(const hr_field *from, const hr_array *array, const hr_field *to,
                               hr_arena *arena)
{
    hr_array result = *array;
    if (to->scale != from->scale) {
        int64_t *values = HR_ARENA_ARRAY(arena, int64_t, array->length);
        for (size_t row = 0; row < array->length; row++)
            values[row] = ((const int64_t *)array->values)[row] / 1000;
        result.values = values;
    }
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, from->child_count);
    for (size_t i = 0; i < from->child_count; i++)
        children[i] =
            hr_microseconds_array(&from->children[i], &array->children[i], &to->children[i], arena);
    result.children = children;
    return result;
}
