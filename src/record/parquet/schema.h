/* How a schema's fields lie in Parquet's columns.
 *
 * Only leaves are stored. Each has a run of entries, with two levels apiece: the definition level
 * counts the optional and repeated ancestors that are present, and the repetition level says in
 * which list the entry adds an element, or is 0 where it starts a record. Only an entry that is
 * fully defined has a value. */
#pragma once

#include "record/durations.h"
#include "record/parquet/metadata.h"

#include <headrace/record.h>

/* How a leaf's stored values become its field's. */
typedef enum hr_parquet_conversion {
    HR_PARQUET_AS_IS,
    HR_PARQUET_FROM_SIGNED,
    HR_PARQUET_FROM_UNSIGNED,
    HR_PARQUET_FROM_BIG_ENDIAN,
    HR_PARQUET_FROM_INT96,
    HR_PARQUET_FROM_HYBRID,
    HR_PARQUET_FROM_DURATION,
    HR_PARQUET_FROM_FLOAT16,
    HR_PARQUET_FROM_FIXED_BYTES,
    HR_PARQUET_FROM_UUID,
    HR_PARQUET_FROM_NOTHING,
} hr_parquet_conversion;

/* One for each field, in the same tree. */
typedef struct hr_parquet_node {
    const hr_field *field;
    const struct hr_parquet_node *children;
    size_t leaf; /* the number of the first column at or under it */
    /* An entry starts a row of this field's array if its definition level is at least `present`
     * and its repetition level at most `repetition`. From `defined` on, the row is not null. */
    uint8_t present, defined, repetition;

    /* Of a leaf. */
    hr_parquet_type type;
    size_t width; /* of a stored value: 0 for a byte array, and 1 for a boolean */
    hr_parquet_conversion conversion;
    hr_duration_unit unit;
    bool is_hybrid, is_instant; /* of an INT96 */
    const hr_bytes *path;
    size_t path_length;
} hr_parquet_node;

typedef struct hr_parquet_schema {
    hr_parquet_node root;
    const hr_parquet_node **leaves;
    size_t leaf_count;
    const bool *unused; /* for each of the root's children, whether it is left unread; or NULL */
} hr_parquet_schema;

/* Sets the footer's schema, which points into `arena` and at the fields' names. */
bool hr_parquet_describe(const hr_field *schema, hr_parquet_footer *footer, hr_arena *arena,
                         hr_error *error);
/* The reverse, for anyone's footer. */
bool hr_parquet_interpret(const hr_parquet_footer *footer, hr_parquet_schema *schema,
                          hr_arena *arena, hr_error *error);
/* Sets a leaf's type in both `node` and `field`. */
bool hr_parquet_interpret_leaf(const hr_parquet_element *element, hr_parquet_node *node,
                               hr_field *field, hr_error *error);
/* Puts the column's name before the error's message, and returns false. */
bool hr_parquet_blame(const hr_parquet_node *leaf, hr_error *error);
