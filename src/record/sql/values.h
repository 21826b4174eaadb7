/* Values on their way into SQLite and out again. */
#pragma once

#include "record/builder.h"
#include "record/json/encode.h"

#include <sqlite3.h>

typedef struct hr_sql_column {
    const hr_field *field;
    char *name, *quoted_name; /* unlike any other of its table's, in any case */
    hr_json_encoder *encoder; /* if it is nested */
    bool long_decimal;        /* it has a value that no number of SQLite's holds, so it is text */
    bool has_nan;
    bool spells_numbers; /* see hr_record_format */
} hr_sql_column;

/* SQL ignores case, so of the columns id and ID the second becomes ID_2. `taken` is a set that owns
 * its strings. The caller frees the result. */
char *hr_sql_unique_name(const char *name, GHashTable *taken);
/* Appends the type and collation with which to declare it. */
void hr_sql_declare_type(GString *out, const hr_sql_column *column);
void hr_sql_give_double(sqlite3_context *context, double value);
/* Returns false, with no result, if no number of SQLite's holds it. */
bool hr_sql_give_decimal(sqlite3_context *context, hr_decimal digits, unsigned scale);
/* As far as the 15th. */
double hr_sql_power_of_ten(unsigned exponent);
/* Returns false, with no result, at the first NaN or long decimal, which it notes in `column`. */
bool hr_sql_give_value(sqlite3_context *context, hr_sql_column *column, const hr_array *array,
                       size_t row, hr_buffer *scratch);

/* How an answer's column is written, going by the type that it was declared with. */
typedef struct hr_sql_style {
    bool boolean, decimal;
    size_t scale;
} hr_sql_style;

hr_sql_style hr_sql_style_of(sqlite3_stmt *statement, int column);

enum {
    HR_SQL_INTEGER = 1 << 0,
    HR_SQL_REAL = 1 << 1,
    HR_SQL_TEXT = 1 << 2,
    HR_SQL_BLOB = 1 << 3,
    HR_SQL_NAN = 1 << 4, /* or the text that looks the same */
};

/* Adds a value to a builder of strings. Returns its kind, or 0 for a null. */
unsigned hr_sql_take_value(hr_builder *builder, sqlite3_value *value, hr_sql_style style);
