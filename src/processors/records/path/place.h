/* What a RecordPath selects in a batch of records. The schema decides which columns it leads to,
 * so the result is a few places, each a column and the values in it that match. */
#pragma once

#include "processors/records/path/syntax.h"
#include "processors/records/walk.h"

/* A column with its type. */
typedef struct hr_values {
    hr_field field;
    hr_array array;
} hr_values;

/* The records being worked on. */
typedef struct hr_scope {
    hr_session *session;
    const hr_part *part; /* for its arena and its FlowFiles, of which there may be none */
    hr_values records;
    const char **causes;    /* NULL, or for each row NULL or why it is bad */
    const uint32_t *owners; /* private */
} hr_scope;

/* Each list has an entry for each match, or is NULL if that would be 0, 1, 2 and so on. */
typedef struct hr_place {
    const hr_field *field;
    const hr_array *array;
    const struct hr_place *parent; /* a struct, list or map; NULL for the records */
    size_t child;                  /* its index in a struct */
    bool partial;                  /* a filter, index or key may have left out some values */
    size_t count;
    const uint32_t *items;   /* rows of `array` */
    const uint32_t *parents; /* matches of `parent` */
    const uint32_t *origins; /* matches of the place where the path started */
} hr_place;

static inline uint32_t hr_pick(const uint32_t *list, size_t index)
{
    return list ? list[index] : (uint32_t)index;
}

hr_scope hr_scope_of(hr_session *session, const hr_part *part);
/* Gives the record that a match is in a cause, unless it has one. */
void hr_scope_refuse(hr_scope *scope, const hr_place *place, size_t match, const char *cause);
/* `causes` is NULL, or has an entry for each match. */
void hr_scope_refuse_all(hr_scope *scope, const hr_place *place, const char *const *causes);

/* Places are in the part's arena, and go on showing the records as they were. */
const hr_place *hr_place_root(hr_scope *scope);
/* A struct's field, by index; or the items or values of a list or map. */
const hr_place *hr_place_child(hr_scope *scope, const hr_place *place, size_t index);
/* Only the matches in `kept`. */
const hr_place *hr_place_narrow(hr_scope *scope, const hr_place *place, const uint32_t *kept,
                                size_t count);
/* Of hr_place. The caller frees the array. */
GPtrArray *hr_place_select(hr_scope *scope, const hr_place *from, hr_record_path path);

/* The row of the record that a match is in. */
uint32_t hr_place_row(const hr_place *place, size_t match);
/* The value of each match. */
hr_values hr_place_values(hr_scope *scope, const hr_place *place);
/* A map's keys as strings, by item. */
hr_array hr_map_keys(const hr_field *map, const hr_array *array, hr_arena *arena);
