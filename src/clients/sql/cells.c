#include "clients/sql/cells.h"

#include "base/utf8.h"
#include "record/schema.h"
#include "record/text/scalar.h"

hr_field *hr_db_new_schema(size_t count, hr_field **children, hr_arena *arena)
{
    hr_field *schema = HR_ARENA_ARRAY(arena, hr_field, count + 1);
    *children = schema + 1;
    *schema = (hr_field){"", HR_FIELD_STRUCT, .children = *children, .child_count = count};
    for (size_t i = 0; i < count; i++)
        (*children)[i] = (hr_field){"", HR_FIELD_STRING, true};
    return schema;
}

hr_field hr_db_decimal_field(int64_t precision, int64_t scale)
{
    if (precision < 1 || precision > HR_MAX_DECIMAL_DIGITS || scale < 0 || scale > precision)
        return (hr_field){"", HR_FIELD_STRING, true};
    return (hr_field){"", HR_FIELD_DECIMAL, true, .precision = (uint8_t)precision,
                      .scale = (uint8_t)scale};
}

hr_db_cells hr_db_cells_begin(const hr_field *schema, hr_arena *arena)
{
    hr_field *children;
    return (hr_db_cells){hr_builder_new(hr_db_new_schema(schema->child_count, &children, arena))};
}

void hr_db_cells_clear(hr_db_cells *cells)
{
    hr_builder_free(cells->builder);
}

void hr_db_cells_add(hr_db_cells *cells, size_t column, hr_bytes text)
{
    cells->bytes += text.size + sizeof(int32_t);
    if (text.data)
        hr_builder_add_bytes(&cells->builder->children[column], text);
    else
        hr_builder_add_null(&cells->builder->children[column]);
}

void hr_db_cells_add_double(hr_db_cells *cells, size_t column, double value, hr_field_type type)
{
    char text[HR_SCALAR_TEXT_BYTES];
    char *end = type == HR_FIELD_FLOAT ? hr_format_float(text, (float)value)
                                       : hr_format_double(text, value);
    hr_db_cells_add(cells, column, (hr_bytes){text, (size_t)(end - text)});
}

bool hr_db_cells_end_row(hr_db_cells *cells)
{
    hr_builder_end_struct(cells->builder);
    return cells->builder->length < HR_BATCH_ROWS && cells->bytes < HR_BATCH_BYTES;
}

bool hr_db_parse_plain(hr_builder *builder, hr_bytes text)
{
    if (builder->field->type != HR_FIELD_BOOLEAN || text.size != 1 || !*text.data ||
        !strchr("1t0f", *text.data))
        return hr_scalar_parse(builder, text);
    hr_builder_add_boolean(builder, *text.data == '1' || *text.data == 't');
    return true;
}

/* Replaces the strings in `array`, if all of them fit. */
static bool parse_column(const hr_field *field, hr_db_parse *parse, hr_array *array,
                         hr_arena *arena)
{
    g_autoptr(hr_builder) builder = hr_builder_new(field);
    for (size_t row = 0; row < array->length; row++) {
        if (hr_array_is_null(array, row))
            hr_builder_add_null(builder);
        else if (!parse(builder, hr_array_bytes(array, row)))
            return false;
    }
    *array = hr_builder_finish(builder, arena);
    return true;
}

hr_read_result hr_db_cells_finish(hr_db_cells *cells, const hr_field *schema, hr_db_parse *parse,
                                  hr_arena *arena, hr_db_rows *rows, hr_error *error)
{
    if (!cells->builder->length)
        return HR_READ_END;
    hr_field *fields;
    *rows = (hr_db_rows){hr_db_new_schema(schema->child_count, &fields, arena),
                         hr_builder_finish(cells->builder, arena)};
    hr_array *arrays = HR_ARENA_ARRAY(arena, hr_array, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        hr_field *field = &fields[i];
        hr_array *array = &arrays[i];
        *field = hr_field_copy(&schema->children[i], arena);
        *array = rows->array.children[i];
        bool ready = field->type == HR_FIELD_STRING || (field->type == HR_FIELD_BINARY && !parse);
        if (!ready && !parse_column(field, parse ? parse : hr_db_parse_plain, array, arena))
            *field = (hr_field){field->name, HR_FIELD_STRING, true};
        if (field->type == HR_FIELD_STRING &&
            hr_first_not_utf8(array->values, array->offsets, array->length) < array->length) {
            hr_fail(error, "column '%s' has text that is not UTF-8; select it as binary",
                    field->name);
            error->code = HR_DB_BAD_ROW;
            return HR_READ_FAILED;
        }
    }
    rows->array.children = arrays;
    return HR_READ_RECORDS;
}
