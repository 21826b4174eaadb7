/* From fields to schema elements. */
#include "record/parquet/schema.h"

/* The fewest bytes that hold so many digits and a sign. */
static int64_t decimal_size(unsigned precision)
{
    hr_decimal limit = 1;
    while (precision--)
        limit *= 10;
    int64_t size = 1;
    while ((limit - 1) >> (8 * size - 1))
        size++;
    return size;
}

static hr_parquet_element element_of(const hr_field *field, const char *name, hr_arena *arena)
{
    static const struct {
        int stored, kind;
    } forms[] = {
        [HR_FIELD_BOOLEAN] = {HR_PARQUET_BOOLEAN},
        [HR_FIELD_INT8] = {HR_PARQUET_INT32, HR_PARQUET_INTEGER},
        [HR_FIELD_INT16] = {HR_PARQUET_INT32, HR_PARQUET_INTEGER},
        [HR_FIELD_INT32] = {HR_PARQUET_INT32},
        [HR_FIELD_INT64] = {HR_PARQUET_INT64},
        [HR_FIELD_FLOAT] = {HR_PARQUET_FLOAT},
        [HR_FIELD_DOUBLE] = {HR_PARQUET_DOUBLE},
        /* Of the four forms of a decimal, this is the one that every version of Hive reads. */
        [HR_FIELD_DECIMAL] = {HR_PARQUET_FIXED_BYTES, HR_PARQUET_DECIMAL},
        [HR_FIELD_DATE] = {HR_PARQUET_INT32, HR_PARQUET_DATE},
        [HR_FIELD_TIME] = {HR_PARQUET_INT64, HR_PARQUET_TIME},
        [HR_FIELD_TIMESTAMP] = {HR_PARQUET_INT64, HR_PARQUET_TIMESTAMP},
        [HR_FIELD_STRING] = {HR_PARQUET_BYTE_ARRAY, HR_PARQUET_STRING},
        [HR_FIELD_BINARY] = {HR_PARQUET_BYTE_ARRAY},
        [HR_FIELD_LIST] = {.kind = HR_PARQUET_LIST},
        [HR_FIELD_MAP] = {.kind = HR_PARQUET_MAP},
        [HR_FIELD_STRUCT] = {0},
    };
    hr_parquet_element element = {
        .name = hr_bytes_of(name),
        .repetition = hr_thrift_some(field->nullable ? HR_PARQUET_OPTIONAL : HR_PARQUET_REQUIRED),
    };
    if (field->type >= HR_FIELD_LIST)
        element.child_count = hr_thrift_some((int64_t)field->child_count);
    else if (field->type == HR_FIELD_TIME && field->scale == 3)
        element.type = hr_thrift_some(HR_PARQUET_INT32);
    else
        element.type = hr_thrift_some(forms[field->type].stored);
    if (forms[field->type].kind == HR_PARQUET_UNANNOTATED)
        return element;

    hr_parquet_logical_type *logical = HR_ARENA_ARRAY(arena, hr_parquet_logical_type, 1);
    *logical = (hr_parquet_logical_type){forms[field->type].kind};
    if (logical->kind == HR_PARQUET_INTEGER) {
        logical->integer = (hr_parquet_integer_type){8 * (int)hr_field_width(field->type), true};
    } else if (logical->kind == HR_PARQUET_DECIMAL) {
        logical->decimal = (hr_parquet_decimal_type){field->scale, field->precision};
        element.type_length = hr_thrift_some(decimal_size(field->precision));
    } else if (logical->kind == HR_PARQUET_TIME || logical->kind == HR_PARQUET_TIMESTAMP) {
        logical->time = (hr_parquet_time_type){field->utc, field->scale / 3};
    }
    hr_parquet_annotate(&element, logical);
    return element;
}

static void add_repeated_group(hr_buffer *out, const char *name, int64_t child_count)
{
    hr_parquet_element element = {.name = hr_bytes_of(name),
                                  .repetition = hr_thrift_some(HR_PARQUET_REPEATED),
                                  .child_count = hr_thrift_some(child_count)};
    hr_put_raw(out, &element, sizeof element);
}

static bool add_field(hr_buffer *out, const hr_field *field, const char *name, hr_arena *arena,
                      hr_error *error)
{
    if (field->type == HR_FIELD_STRUCT && field->child_count == 0)
        return hr_fail(error,
                       "\"%s\" is a struct with no fields, which Parquet cannot hold; "
                       "drop it or use another format",
                       name);
    hr_parquet_element element = element_of(field, name, arena);
    element.repetition.set = out->size > 0; /* the root has none */
    hr_put_raw(out, &element, sizeof element);
    if (field->type == HR_FIELD_LIST) {
        add_repeated_group(out, "list", 1);
        return add_field(out, field->children, "element", arena, error);
    }
    if (field->type == HR_FIELD_MAP) {
        hr_field key = field->children->children[0];
        key.nullable = false;
        add_repeated_group(out, "key_value", 2);
        return add_field(out, &key, "key", arena, error) &&
               add_field(out, &field->children->children[1], "value", arena, error);
    }
    for (size_t i = 0; i < field->child_count; i++)
        if (!add_field(out, &field->children[i], field->children[i].name, arena, error))
            return false;
    return true;
}

bool hr_parquet_describe(const hr_field *schema, hr_parquet_footer *footer, hr_arena *arena,
                         hr_error *error)
{
    if (schema->child_count == 0)
        return hr_fail(error, "the input has no columns, and a Parquet file needs at least one; "
                              "give a schema, or write another format");
    hr_buffer elements = {0};
    bool described = add_field(&elements, schema, "schema", arena, error);
    hr_arena_adopt(arena, elements.data, elements.capacity);
    footer->schema.items = (const hr_parquet_element *)elements.data;
    footer->schema.count = elements.size / sizeof(hr_parquet_element);
    return described;
}
