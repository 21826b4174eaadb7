/* For drivers: gathers a batch of a result as the server spells it, and then types each column. */
#pragma once

#include "clients/sql/driver.h"
#include "record/builder.h"

/* A struct of `count` nullable children, for the caller to name and type. */
hr_field *hr_db_new_schema(size_t count, hr_field **children, hr_arena *arena);
/* A decimal; or a string, which keeps every digit, if there may be too many for that. */
hr_field hr_db_decimal_field(int64_t precision, int64_t scale);

typedef struct hr_db_cells {
    hr_builder *builder; /* of strings */
    size_t bytes;
} hr_db_cells;

hr_db_cells hr_db_cells_begin(const hr_field *schema, hr_arena *arena);
void hr_db_cells_clear(hr_db_cells *cells);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_db_cells, hr_db_cells_clear)

/* `text` is missing for null. */
void hr_db_cells_add(hr_db_cells *cells, size_t column, hr_bytes text);
void hr_db_cells_add_double(hr_db_cells *cells, size_t column, double value, hr_field_type type);
/* Returns whether the batch has room for another. */
bool hr_db_cells_end_row(hr_db_cells *cells);

/* Adds the value that `text` spells, or returns false. */
typedef bool hr_db_parse(hr_builder *builder, hr_bytes text);

/* As hr_scalar_parse, but a boolean may also be 1, 0, t or f. */
bool hr_db_parse_plain(hr_builder *builder, hr_bytes text);

/* A column that does not fit its type in `schema` stays strings. Without `parse`, cells are plain,
 * but binary is as it is. */
hr_read_result hr_db_cells_finish(hr_db_cells *cells, const hr_field *schema, hr_db_parse *parse,
                                  hr_arena *arena, hr_db_rows *rows, hr_error *error);
