#include "record/sql/values.h"

#include "record/text/scalar.h"

#include <float.h>
#include <math.h>

/* SQLite takes a column's affinity from the REAL or TEXT in its type's name. */
#define SHORT_DECIMAL "DECIMAL_REAL("
#define LONG_DECIMAL "DECIMAL_TEXT"

static const char *type_name(hr_field_type type)
{
    switch (type) {
    case HR_FIELD_BOOLEAN:
        return "BOOLEAN";
    case HR_FIELD_FLOAT:
    case HR_FIELD_DOUBLE:
        return "REAL";
    case HR_FIELD_DATE:
    case HR_FIELD_TIME:
    case HR_FIELD_TIMESTAMP:
        return "TEXT COLLATE moment";
    case HR_FIELD_BINARY:
        return "BLOB";
    default:
        return type < HR_FIELD_STRING ? "INTEGER" : "TEXT";
    }
}

char *hr_sql_unique_name(const char *name, GHashTable *taken)
{
    char *unique = g_strdup(name);
    for (unsigned n = 2; !g_hash_table_add(taken, g_ascii_strdown(unique, -1)); n++) {
        g_free(unique);
        unique = g_strdup_printf("%s_%u", name, n);
    }
    return unique;
}

void hr_sql_declare_type(GString *out, const hr_sql_column *column)
{
    if (column->long_decimal)
        g_string_append(out, LONG_DECIMAL " COLLATE decimal");
    else if (column->spells_numbers)
        g_string_append(out, "TEXT COLLATE numeral");
    else if (column->field->type == HR_FIELD_DECIMAL && column->field->scale)
        g_string_append_printf(out, SHORT_DECIMAL "%u)", column->field->scale);
    else
        g_string_append(out, type_name(column->field->type));
}

static void give_text(sqlite3_context *context, hr_bytes text)
{
    sqlite3_result_text64(context, text.size ? text.data : "", text.size, SQLITE_TRANSIENT,
                          SQLITE_UTF8);
}

void hr_sql_give_double(sqlite3_context *context, double value)
{
    if (isnan(value)) /* which SQLite would make null */
        give_text(context, hr_bytes_of("NaN"));
    else
        sqlite3_result_double(context, value);
}

double hr_sql_power_of_ten(unsigned exponent)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    return powers[exponent];
}

/* A double gives back any 15 significant digits. */
bool hr_sql_give_decimal(sqlite3_context *context, hr_decimal digits, unsigned scale)
{
    const int64_t limit = (int64_t)hr_sql_power_of_ten(DBL_DIG);
    if (!scale) {
        if (digits != (int64_t)digits)
            return false;
        sqlite3_result_int64(context, (int64_t)digits);
        return true;
    }
    for (; digits >= limit || digits <= -limit; digits /= 10, scale--)
        if (!scale || digits % 10)
            return false;
    if (scale <= DBL_DIG) {
        sqlite3_result_double(context, (double)(int64_t)digits / hr_sql_power_of_ten(scale));
    } else {
        char text[HR_SCALAR_TEXT_BYTES + 1];
        *hr_format_decimal(text, digits, scale) = 0;
        sqlite3_result_double(context, g_ascii_strtod(text, NULL));
    }
    return true;
}

static bool give_real(sqlite3_context *context, hr_sql_column *column, double value)
{
    if (isnan(value) && !column->has_nan)
        return !(column->has_nan = true);
    hr_sql_give_double(context, value);
    return true;
}

bool hr_sql_give_value(sqlite3_context *context, hr_sql_column *column, const hr_array *array,
                       size_t row, hr_buffer *scratch)
{
    const hr_field *field = column->field;
    char text[HR_SCALAR_TEXT_BYTES + 1];
    if (hr_array_is_null(array, row)) {
        sqlite3_result_null(context);
    } else if (field->type == HR_FIELD_BOOLEAN) {
        sqlite3_result_int(context, hr_bit(array->values, row));
    } else if (field->type <= HR_FIELD_INT64) {
        sqlite3_result_int64(context, hr_array_integer(array, field->type, row));
    } else if (field->type == HR_FIELD_FLOAT) {
        /* By way of its digits, so that the float 0.1 equals the 0.1 in a query. */
        *hr_format_scalar(text, field, array, row) = 0;
        return give_real(context, column, g_ascii_strtod(text, NULL));
    } else if (field->type == HR_FIELD_DOUBLE) {
        return give_real(context, column, ((const double *)array->values)[row]);
    } else if (field->type == HR_FIELD_DECIMAL && !column->long_decimal) {
        hr_decimal digits = ((const hr_decimal *)array->values)[row];
        column->long_decimal = !hr_sql_give_decimal(context, digits, field->scale);
        return !column->long_decimal;
    } else if (field->type < HR_FIELD_STRING) {
        const char *end = hr_format_scalar(text, field, array, row);
        give_text(context, (hr_bytes){text, (size_t)(end - text)});
    } else if (field->type == HR_FIELD_STRING) {
        give_text(context, hr_array_bytes(array, row));
    } else if (field->type == HR_FIELD_BINARY) {
        hr_bytes bytes = hr_array_bytes(array, row);
        sqlite3_result_blob64(context, bytes.size ? bytes.data : "", bytes.size, SQLITE_TRANSIENT);
    } else {
        scratch->size = 0;
        hr_json_encode(column->encoder, scratch, array, row);
        give_text(context, hr_buffer_bytes(scratch));
    }
    return true;
}

hr_sql_style hr_sql_style_of(sqlite3_stmt *statement, int column)
{
    const char *type = sqlite3_column_decltype(statement, column);
    if (type && g_str_has_prefix(type, SHORT_DECIMAL))
        return (hr_sql_style){.scale = g_ascii_strtoull(type + strlen(SHORT_DECIMAL), NULL, 10)};
    return (hr_sql_style){.boolean = g_strcmp0(type, type_name(HR_FIELD_BOOLEAN)) == 0,
                          .decimal = g_strcmp0(type, LONG_DECIMAL) == 0};
}

static void put_double(hr_buffer *out, double value, size_t scale)
{
    char *start = hr_buffer_reserve(out, HR_SCALAR_TEXT_BYTES + scale);
    char *end = hr_format_double(start, value);
    const char *point = memchr(start, '.', (size_t)(end - start));
    if (point && !memchr(start, 'e', (size_t)(end - start)))
        while ((size_t)(end - point) <= scale)
            *end++ = '0';
    out->size += (size_t)(end - start);
}

unsigned hr_sql_take_value(hr_builder *builder, sqlite3_value *value, hr_sql_style style)
{
    hr_buffer *out = &builder->values;
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL) {
        hr_builder_add_null(builder);
        return 0;
    }
    unsigned kind = type == SQLITE_INTEGER ? HR_SQL_INTEGER : HR_SQL_REAL;
    if (type == SQLITE_INTEGER) {
        int64_t integer = sqlite3_value_int64(value);
        char *start = hr_buffer_reserve(out, HR_SCALAR_TEXT_BYTES);
        char *end = style.boolean && (integer == 0 || integer == 1)
                        ? stpcpy(start, integer ? "true" : "false")
                        : hr_format_integer(start, integer);
        out->size += (size_t)(end - start);
    } else if (type == SQLITE_FLOAT) {
        put_double(out, sqlite3_value_double(value), style.scale);
    } else {
        const void *data = sqlite3_value_blob(value);
        size_t size = (size_t)sqlite3_value_bytes(value);
        g_autofree char *base64 = type == SQLITE_BLOB ? g_base64_encode(data, size) : NULL;
        bool nan = hr_bytes_equal((hr_bytes){data, size}, hr_bytes_of("NaN"));
        kind = base64 ? HR_SQL_BLOB : nan ? HR_SQL_NAN : HR_SQL_TEXT;
        if (size)
            hr_put_raw(out, base64 ? base64 : data, base64 ? strlen(base64) : size);
    }
    hr_builder_end_bytes(builder);
    return kind;
}
