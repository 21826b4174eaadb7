/* Records as another type, with no value changed. Results are in `arena`, and share what is
 * unchanged with the original. */
#pragma once

#include <headrace/record.h>

typedef struct hr_cast {
    hr_array array; /* as long as the original; a value that does not fit is null */
    /* NULL if all of them fit. Else for each row NULL, or why not, with the column's name. */
    const char *const *causes;
} hr_cast;

/* Numbers narrow and widen where that is exact. Anything becomes a string, a nested value as JSON,
 * and a string becomes what it spells. A struct's children are matched by name, exactly or else in
 * any case: those that `to` lacks are left out, and those that `from` lacks are null. A null does
 * not fit a field that is not nullable. An instant fits a timestamp with no zone, as the time in
 * UTC; the reverse does not. */
hr_cast hr_array_cast(const hr_field *from, const hr_array *array, const hr_field *to,
                      hr_arena *arena);

/* The child of the struct `parent` that a cast matches with `name`, or NULL. */
const hr_field *hr_field_child(const hr_field *parent, const char *name);

/* The narrowest type for the values of both, named as `a`: a struct has the children of either, by
 * exact name, and the last resort is a string. A cast to it fails only for a rare value, such as
 * an integer that a double would round. It shares names and children with the two. */
hr_field hr_field_merge(const hr_field *a, const hr_field *b, hr_arena *arena);

/* An array in which every row is null. */
hr_array hr_array_nulls(const hr_field *field, size_t length, hr_arena *arena);
