/* The columns that the decoder fills. A slot is zero until it is written, and zero means null, so
 * a null, a missing field and a union's other members all cost nothing. */
#pragma once

#include "base/buffer.h"

#include <headrace/record.h>

/* Columns that have the same rows: the records' own, or the items of one list. */
typedef struct hr_avro_rows {
    size_t length, capacity;
    size_t row_bytes;
    struct hr_avro_column *first;
} hr_avro_rows;

typedef struct hr_avro_column {
    void *slots;      /* values; for a boolean a byte; where there are offsets an int32_t length */
    uint8_t *present; /* a byte for each row, if the field is nullable */
    hr_buffer bytes;
    const hr_field *field;
    const struct hr_avro_type *declared; /* if the reader's schema is Avro's own */
    bool is_hybrid;                      /* see hybrid_calendar.h */
    hr_avro_rows *rows;
    struct hr_avro_column *parent, *children;
    struct hr_avro_column *next; /* with the same rows */
} hr_avro_column;

/* `arena` and `schema` must outlive them. */
hr_avro_column *hr_avro_columns_new(const hr_field *schema, hr_arena *arena);
void hr_avro_columns_clear(hr_avro_column *column);

void hr_avro_rows_grow(hr_avro_rows *rows, size_t more);

static inline void hr_avro_rows_reserve(hr_avro_rows *rows, size_t more)
{
    if (more > rows->capacity - rows->length)
        hr_avro_rows_grow(rows, more);
}

/* Moves the rows into `arena` and leaves the columns empty. Fails for a string that is not UTF-8,
 * with the index of its record in `culprit`. */
bool hr_avro_columns_finish(hr_avro_column *root, hr_arena *arena, hr_array *records,
                            size_t *culprit, hr_error *error);

/* Puts "column 'a.b'" before the message, and returns false. `column` may be NULL. */
bool hr_avro_blame(const hr_avro_column *column, hr_error *error);
