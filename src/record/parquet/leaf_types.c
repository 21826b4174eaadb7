/* Which field holds the values of each stored type, under each annotation. */
#include "record/parquet/schema.h"

#include "record/format.h"

static bool choose(hr_parquet_node *node, hr_field *field, hr_field_type type,
                   hr_parquet_conversion conversion)
{
    field->type = type;
    node->conversion = conversion;
    return true;
}

/* An unsigned integer gets the next wider type. */
static bool choose_integer(hr_parquet_integer_type integer, hr_parquet_node *node, hr_field *field)
{
    int rank = 0;
    while (rank < 3 && 8 << rank != integer.bits)
        rank++;
    if (8 << rank != integer.bits ||
        node->type != (integer.bits == 64 ? HR_PARQUET_INT64 : HR_PARQUET_INT32))
        return false;
    if (integer.is_signed)
        return choose(node, field, HR_FIELD_INT8 + rank,
                      integer.bits < 32 ? HR_PARQUET_FROM_SIGNED : HR_PARQUET_AS_IS);
    if (integer.bits < 64)
        return choose(node, field, HR_FIELD_INT16 + rank, HR_PARQUET_FROM_UNSIGNED);
    field->precision = sizeof "18446744073709551615" - 1;
    return choose(node, field, HR_FIELD_DECIMAL, HR_PARQUET_FROM_UNSIGNED);
}

static bool choose_decimal(hr_parquet_decimal_type decimal, hr_parquet_node *node, hr_field *field)
{
    if (decimal.precision < 1 || decimal.scale < 0 || decimal.scale > decimal.precision)
        return false;
    field->precision = (uint8_t)decimal.precision;
    field->scale = (uint8_t)decimal.scale;
    if (node->type == HR_PARQUET_INT32 || node->type == HR_PARQUET_INT64)
        return choose(node, field, HR_FIELD_DECIMAL, HR_PARQUET_FROM_SIGNED);
    return node->type >= HR_PARQUET_BYTE_ARRAY &&
           choose(node, field, HR_FIELD_DECIMAL, HR_PARQUET_FROM_BIG_ENDIAN);
}

static bool choose_time(const hr_parquet_logical_type *logical, hr_parquet_node *node,
                        hr_field *field)
{
    if (logical->time.unit < 1 || logical->time.unit > 3)
        return false;
    field->scale = (uint8_t)(3 * logical->time.unit);
    if (logical->kind == HR_PARQUET_TIME)
        return node->type == (field->scale == 3 ? HR_PARQUET_INT32 : HR_PARQUET_INT64) &&
               choose(node, field, HR_FIELD_TIME, HR_PARQUET_FROM_SIGNED);
    field->utc = logical->time.utc;
    return node->type == HR_PARQUET_INT64 &&
           choose(node, field, HR_FIELD_TIMESTAMP, HR_PARQUET_AS_IS);
}

static bool choose_unannotated(hr_parquet_node *node, hr_field *field)
{
    static const hr_field_type types[] = {HR_FIELD_BOOLEAN,   HR_FIELD_INT32, HR_FIELD_INT64,
                                          HR_FIELD_TIMESTAMP, HR_FIELD_FLOAT, HR_FIELD_DOUBLE,
                                          HR_FIELD_BINARY,    HR_FIELD_BINARY};
    if (node->type == HR_PARQUET_INT96) {
        field->scale = 9;
        return choose(node, field, HR_FIELD_TIMESTAMP, HR_PARQUET_FROM_INT96);
    }
    return choose(node, field, types[node->type],
                  node->type == HR_PARQUET_FIXED_BYTES ? HR_PARQUET_FROM_FIXED_BYTES
                                                       : HR_PARQUET_AS_IS);
}

static bool choose_type(const hr_parquet_logical_type *logical, hr_parquet_node *node,
                        hr_field *field)
{
    size_t fixed = node->type == HR_PARQUET_FIXED_BYTES ? node->width : 0;
    switch (logical->kind) {
    case HR_PARQUET_UNANNOTATED:
    case HR_PARQUET_BSON:
        return choose_unannotated(node, field);
    case HR_PARQUET_STRING:
    case HR_PARQUET_ENUM:
    case HR_PARQUET_JSON:
        return node->type == HR_PARQUET_BYTE_ARRAY &&
               choose(node, field, HR_FIELD_STRING, HR_PARQUET_AS_IS);
    case HR_PARQUET_DECIMAL:
        return choose_decimal(logical->decimal, node, field);
    case HR_PARQUET_DATE:
        return node->type == HR_PARQUET_INT32 &&
               choose(node, field, HR_FIELD_DATE, HR_PARQUET_AS_IS);
    case HR_PARQUET_TIME:
    case HR_PARQUET_TIMESTAMP:
        return choose_time(logical, node, field);
    case HR_PARQUET_INTEGER:
        return choose_integer(logical->integer, node, field);
    case HR_PARQUET_NULL:
        return choose(node, field, HR_FIELD_STRING, HR_PARQUET_FROM_NOTHING);
    case HR_PARQUET_UUID:
        return fixed == 16 && choose(node, field, HR_FIELD_STRING, HR_PARQUET_FROM_UUID);
    case HR_PARQUET_FLOAT16:
        return fixed == 2 && choose(node, field, HR_FIELD_FLOAT, HR_PARQUET_FROM_FLOAT16);
    default:
        return false;
    }
}

bool hr_parquet_interpret_leaf(const hr_parquet_element *element, hr_parquet_node *node,
                               hr_field *field, hr_error *error)
{
    static const uint8_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    static const char *const refused[] = {[HR_PARQUET_INTERVAL] = "INTERVAL",
                                          [HR_PARQUET_GEOMETRY] = "GEOMETRY",
                                          [HR_PARQUET_GEOGRAPHY] = "GEOGRAPHY"};
    int64_t type = element->type.value, length = element->type_length.value;
    if ((uint64_t)type > HR_PARQUET_FIXED_BYTES ||
        (type == HR_PARQUET_FIXED_BYTES && (length < 1 || length > HR_MAX_PIECE_BYTES)))
        return hr_fail(error, "its stored type is not valid");
    node->type = (hr_parquet_type)type;
    node->width = type == HR_PARQUET_FIXED_BYTES ? (size_t)length : widths[type];

    hr_parquet_logical_type logical = hr_parquet_annotation(element);
    if ((uint64_t)logical.kind >= G_N_ELEMENTS(refused))
        return hr_fail(error, "logical type %" G_GINT64_FORMAT " is not supported", logical.kind);
    if (refused[logical.kind])
        return hr_fail(error, "the type %s is not supported; cast it before export",
                       refused[logical.kind]);
    if (logical.kind == HR_PARQUET_DECIMAL && logical.decimal.precision > HR_MAX_DECIMAL_DIGITS)
        return hr_fail(error,
                       "decimals of more than %d digits are not supported; cast it before "
                       "export",
                       HR_MAX_DECIMAL_DIGITS);
    return choose_type(&logical, node, field) ||
           hr_fail(error, "its logical type is not valid for its stored type");
}
