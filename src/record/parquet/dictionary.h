/* The distinct values of a column chunk that is being written, numbered as they first appear. */
#pragma once

#include "record/parquet/values.h"

/* Zeroed, but for the width of its entries, it is empty. */
typedef struct hr_parquet_dictionary {
    hr_parquet_store entries;
    hr_buffer hashes; /* a uint32_t for each entry */
    uint32_t *slots;  /* an entry's number plus one, or 0 */
    unsigned slot_bits;
} hr_parquet_dictionary;

/* Sets each value's number. Fails if the dictionary grows too large or too slow to be worth
 * having; the numbers from earlier calls stay valid. */
bool hr_parquet_dictionary_encode(hr_parquet_dictionary *dictionary,
                                  const hr_parquet_values *values, uint32_t *numbers);
size_t hr_parquet_dictionary_memory(const hr_parquet_dictionary *dictionary);
/* Frees what only encoding needs. */
void hr_parquet_dictionary_seal(hr_parquet_dictionary *dictionary);
