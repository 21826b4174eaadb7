/* Finding the rows of a column that are alike. */
#pragma once

#include <headrace/types.h>

typedef struct hr_groups {
    size_t size;
    const uint32_t *firsts; /* the first row of each group */
    const uint32_t *codes;  /* the group of each row; NULL if there is only one */
} hr_groups;

extern const hr_groups hr_one_group;

/* `count` is at least 1. A missing text differs from an empty one. */
hr_groups hr_group_integers(hr_arena *arena, const int64_t *integers, size_t count);
hr_groups hr_group_texts(hr_arena *arena, const hr_bytes *texts, size_t count);
