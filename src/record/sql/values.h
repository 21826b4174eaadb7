/* Values on their way into SQLite and out again. */
#pragma once

#include "record/builder.h"
#include "record/json/encode.h"

#include <sqlite3.h>

typedef struct hr_sql_column {
    const hr_field *field;
    char *quoted_name;
    hr_json_encoder *encoder; /* if it is nested */
    bool long_decimal;        /* it has a value that no number of SQLite's holds, so it is text */
} hr_sql_column;

/* Appends the type and collation with which to declare it. */
void hr_sql_declare_type(GString *out, const hr_sql_column *column);
void hr_sql_give_double(sqlite3_context *context, double value);
/* Returns false, with no result, if the column must first be declared a long decimal. */
bool hr_sql_give_value(sqlite3_context *context, const hr_sql_column *column, const hr_array *array,
                       size_t row, hr_buffer *scratch);

/* How an answer's column is written, going by the type that it was declared with. */
typedef struct hr_sql_style {
    bool boolean, decimal;
    size_t scale;
} hr_sql_style;

hr_sql_style hr_sql_style_of(sqlite3_stmt *statement, int column);
/* Adds a value to a builder of strings. Returns whether it was a number or null. */
bool hr_sql_take_value(hr_builder *builder, sqlite3_value *value, hr_sql_style style);
