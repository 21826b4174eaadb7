/* The distinct strings of a column in one stripe, numbered in the order that they came. */
#pragma once

#include "base/buffer.h"

#include <headrace/record.h>

/* Zeroed is empty. */
typedef struct hr_orc_dictionary {
    size_t count;
    hr_buffer text, offsets;
    struct hr_orc_slot *slots;
    size_t slot_count;
} hr_orc_dictionary;

/* Gives the number of each row that is not null, adding the strings that are new. */
void hr_orc_look_up(hr_orc_dictionary *dictionary, const hr_array *strings, size_t start,
                    size_t end, int64_t *numbers);
/* Lasts until the next change. */
hr_array hr_orc_dictionary_strings(const hr_orc_dictionary *dictionary);
size_t hr_orc_dictionary_size(const hr_orc_dictionary *dictionary);
void hr_orc_dictionary_clear(hr_orc_dictionary *dictionary);
