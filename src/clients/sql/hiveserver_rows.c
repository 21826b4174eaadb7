#include "clients/sql/hiveserver_rows.h"

#include "base/arena.h"
#include "base/utf8.h"
#include "clients/thrift/idl.h"
#include "record/schema.h"
#include "record/text/scalar.h"

/* ---- The schema ---- */

HR_THRIFT_MESSAGE(qualifier, (1, number, OPTIONAL, I32));
HR_THRIFT_MESSAGE(named_qualifier, (1, name, REQUIRED, BINARY),
                  (2, value, REQUIRED, STRUCT, qualifier));
HR_THRIFT_MESSAGE(qualifiers, (1, all, MAP, STRUCT, named_qualifier));
HR_THRIFT_MESSAGE(primitive, (1, id, REQUIRED, I32), (2, qualifiers, OPTIONAL, STRUCT, qualifiers));
HR_THRIFT_MESSAGE(type_entry, (1, primitive, OPTIONAL, STRUCT, primitive));
HR_THRIFT_MESSAGE(column_type, (1, entries, LIST, STRUCT, type_entry));
HR_THRIFT_MESSAGE(heading, (1, name, REQUIRED, BINARY), (2, type, REQUIRED, STRUCT, column_type));
HR_THRIFT_MESSAGE(headings, (1, all, LIST, STRUCT, heading));
HR_THRIFT_MESSAGE(metadata, (2, headings, REQUIRED, STRUCT, headings));

static int64_t qualifier_of(const primitive *type, const char *name)
{
    for (size_t i = 0; type->qualifiers && i < type->qualifiers->all.count; i++)
        if (hr_bytes_equal(type->qualifiers->all.items[i].name, hr_bytes_of(name)))
            return type->qualifiers->all.items[i].value.number.value;
    return 0;
}

static hr_field field_of(const heading *column, hr_arena *arena)
{
    static const struct {
        int id;
        hr_field_type type;
    } types[] = {{0, HR_FIELD_BOOLEAN},  {1, HR_FIELD_INT8},      {2, HR_FIELD_INT16},
                 {3, HR_FIELD_INT32},    {4, HR_FIELD_INT64},     {5, HR_FIELD_FLOAT},
                 {6, HR_FIELD_DOUBLE},   {8, HR_FIELD_TIMESTAMP}, {9, HR_FIELD_BINARY},
                 {15, HR_FIELD_DECIMAL}, {17, HR_FIELD_DATE}};
    hr_field field = {hr_arena_copy(arena, column->name).data, HR_FIELD_STRING, .nullable = true};
    const primitive *type =
        column->type.entries.count ? column->type.entries.items->primitive : NULL;
    for (size_t i = 0; type && i < G_N_ELEMENTS(types); i++)
        if (types[i].id == type->id)
            field.type = types[i].type;
    if (field.type == HR_FIELD_TIMESTAMP)
        field.scale = 6; /* nanoseconds would not reach the year 9999 */
    if (field.type == HR_FIELD_DECIMAL) {
        int64_t precision = qualifier_of(type, "precision"), scale = qualifier_of(type, "scale");
        bool usable = precision >= 1 && precision <= HR_MAX_DECIMAL_DIGITS && scale >= 0 &&
                      scale <= precision;
        field.type = usable ? HR_FIELD_DECIMAL : HR_FIELD_STRING;
        field.precision = usable ? (uint8_t)precision : 0;
        field.scale = usable ? (uint8_t)scale : 0;
    }
    return field;
}

const hr_field *hr_hiveserver_schema(hr_bytes reply, hr_arena *arena, hr_error *error)
{
    metadata found;
    if (!hr_thrift_read_binary(&(hr_reader){reply}, &metadata_layout, &found, arena, error))
        return NULL;
    size_t count = found.headings.all.count;
    if (count >= HR_MAX_FIELDS) {
        hr_fail(error, "the result has more than %d columns", HR_MAX_FIELDS - 1);
        return NULL;
    }
    hr_field *fields = HR_ARENA_ARRAY(arena, hr_field, count + 1);
    fields[0] = (hr_field){"", HR_FIELD_STRUCT, .children = fields + 1, .child_count = count};
    for (size_t i = 0; i < count; i++)
        fields[i + 1] = field_of(&found.headings.all.items[i], arena);
    return fields;
}

/* ---- The rows ---- */

/* A column is a union of these, with a member for each kind of value. They differ only in the type
 * of their items, so one C struct holds them all. */
typedef struct cells {
    HR_THRIFT_LIST_OF(void) values;
    hr_bytes nulls; /* a set bit for each; it may stop short */
} cells;

typedef struct column {
    int64_t kind;
    cells cells;
} column;

enum {
    BOOLEANS = 1,
    BYTES,
    SHORTS,
    INTS,
    LONGS,
    DOUBLES,
    STRINGS,
    BINARIES
};

#define CELLS_OF(kind, type)                                                                     \
    HR_THRIFT_FIELD(                                                                             \
        kind, column, cells, REQUIRED, STRUCT,                                                   \
        (&(const hr_thrift_struct){                                                              \
            sizeof(cells),                                                                       \
            (const hr_thrift_field[]){HR_THRIFT_FIELD(1, cells, values, LIST, type, NULL),       \
                                      HR_THRIFT_FIELD(2, cells, nulls, OPTIONAL, BINARY, NULL)}, \
            2}))

static const hr_thrift_field column_fields[] = {
    CELLS_OF(BOOLEANS, BOOL),  CELLS_OF(BYTES, I8),        CELLS_OF(SHORTS, I16),
    CELLS_OF(INTS, I32),       CELLS_OF(LONGS, I64),       CELLS_OF(DOUBLES, DOUBLE),
    CELLS_OF(STRINGS, BINARY), CELLS_OF(BINARIES, BINARY),
};
static const hr_thrift_struct column_layout = HR_THRIFT_UNION(column, column_fields);

HR_THRIFT_MESSAGE(row_set, (3, columns, LIST, STRUCT, column), (4, packed, OPTIONAL, BINARY));
HR_THRIFT_MESSAGE(fetched, (3, rows, OPTIONAL, STRUCT, row_set));

static int64_t kind_for(hr_field_type type)
{
    static const uint8_t kinds[] = {
        [HR_FIELD_BOOLEAN] = BOOLEANS, [HR_FIELD_INT8] = BYTES,  [HR_FIELD_INT16] = SHORTS,
        [HR_FIELD_INT32] = INTS,       [HR_FIELD_INT64] = LONGS, [HR_FIELD_FLOAT] = DOUBLES,
        [HR_FIELD_DOUBLE] = DOUBLES};
    return type < G_N_ELEMENTS(kinds) ? kinds[type] : type == HR_FIELD_BINARY ? BINARIES : STRINGS;
}

static bool add_cell(hr_builder *builder, const cells *from, size_t row)
{
    const int64_t *integers = from->values.items;
    const double *doubles = from->values.items;
    const hr_bytes *texts = from->values.items;
    hr_field_type type = builder->field->type;
    if (row / 8 < from->nulls.size && hr_bit((const uint8_t *)from->nulls.data, row))
        hr_builder_add_null(builder);
    else if (type == HR_FIELD_BOOLEAN)
        hr_builder_add_boolean(builder, integers[row]);
    else if (type <= HR_FIELD_INT64)
        hr_builder_add_integer(builder, integers[row]);
    else if (type == HR_FIELD_FLOAT)
        hr_builder_add_fixed(builder, &(float){(float)doubles[row]}, sizeof(float));
    else if (type == HR_FIELD_DOUBLE)
        hr_builder_add_fixed(builder, &doubles[row], sizeof(double));
    else if (type == HR_FIELD_BINARY || (type == HR_FIELD_STRING && hr_is_utf8(texts[row])))
        hr_builder_add_bytes(builder, texts[row]);
    else
        return type != HR_FIELD_STRING && hr_scalar_parse(builder, texts[row]);
    return true;
}

static bool build(const hr_field *field, const cells *from, hr_arena *arena, hr_array *array)
{
    g_autoptr(hr_builder) builder = hr_builder_new(field);
    for (size_t row = 0; row < from->values.count; row++)
        if (!add_cell(builder, from, row))
            return false;
    *array = hr_builder_finish(builder, arena);
    return true;
}

bool hr_hiveserver_rows(hr_bytes reply, const hr_field *schema, hr_arena *arena, hr_db_rows *rows,
                        hr_error *error)
{
    g_autoptr(hr_arena) scratch = hr_arena_new(NULL);
    fetched found;
    if (!hr_thrift_read_binary(&(hr_reader){reply}, &fetched_layout, &found, scratch, error))
        return false;
    if (found.rows && found.rows->packed.size)
        return hr_fail(error, "the rows came packed; set "
                              "hive.server2.thrift.resultset.serialize.in.tasks=false");
    *rows = (hr_db_rows){schema};
    if (!found.rows || !found.rows->columns.count)
        return true;
    if (found.rows->columns.count != schema->child_count)
        return hr_fail(error, "the server sent %zu columns, not %zu", found.rows->columns.count,
                       schema->child_count);

    const column *columns = found.rows->columns.items;
    hr_field *copy = HR_ARENA_ARRAY(arena, hr_field, 1);
    *copy = hr_field_copy(schema, arena);
    hr_array *arrays = HR_ARENA_ARRAY(arena, hr_array, schema->child_count);
    *rows = (hr_db_rows){copy, {columns->cells.values.count, .children = arrays}};
    for (size_t i = 0; rows->array.length && i < schema->child_count; i++) {
        hr_field *field = (hr_field *)&copy->children[i];
        if (columns[i].kind != kind_for(field->type) ||
            columns[i].cells.values.count != rows->array.length)
            return hr_fail(error, "the server's column %s is not as it announced", field->name);
        if (build(field, &columns[i].cells, arena, &arrays[i]))
            continue;
        *field = (hr_field){field->name, HR_FIELD_STRING, .nullable = true};
        if (!build(field, &columns[i].cells, arena, &arrays[i]))
            return hr_fail(error, "the column %s is not UTF-8; cast it to binary", field->name);
    }
    return true;
}
