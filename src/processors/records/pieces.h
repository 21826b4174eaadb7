/* Dividing a part's records by their values, and sending out the pieces. */
#pragma once

#include "expr/group.h"
#include "processors/records/walk.h"

/* The rows that agree in all of the columns. `count` is at least 1, and `codes` is never NULL. */
hr_groups hr_group_rows(const hr_column *columns, size_t column_count, size_t count,
                        hr_arena *arena);
/* One row's values, as a text that no other values give. The caller frees it. */
char *hr_row_key(const hr_column *columns, size_t column_count, size_t row, hr_arena *arena);

typedef struct hr_pieces {
    size_t count;
    hr_records records; /* with a start for each piece */
    uint32_t *parents;  /* the FlowFile of each */
    uint32_t *firsts;   /* of hr_pieces_by_code: where each one's first row was */
} hr_pieces;

/* A piece for each code in each FlowFile, in the order of their first rows. */
hr_pieces hr_pieces_by_code(const hr_records *records, size_t flowfiles, const hr_groups *groups,
                            hr_arena *arena);

typedef struct hr_piece_attributes {
    size_t count;
    const char *const *names;
    const hr_column *values; /* each by piece */
} hr_piece_attributes;

/* Emits `count` pieces to the first relationship. `key` is that of hr_walk_emit. */
void hr_pieces_emit(hr_walk *walk, hr_session *session, const hr_part *part,
                    const hr_pieces *pieces, size_t first, size_t count,
                    hr_piece_attributes attributes, const char *key);
/* The records of `count` FlowFiles or pieces. */
hr_records hr_records_slice(const hr_records *records, size_t first, size_t count, hr_arena *arena);
