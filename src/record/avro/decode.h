/* Runs a program over the bytes of a block. */
#pragma once

#include "record/avro/program.h"

enum {
    /* Values are loaded in whole words, so this much must be readable after a block. */
    HR_AVRO_PADDING = 64
};

typedef struct hr_avro_decoder {
    const char *end;  /* of the block */
    size_t used;      /* bytes in the columns of this batch */
    size_t allowance; /* steps left for items that take no bytes, which the file does not bound */
    hr_error *error;
} hr_avro_decoder;

/* Whether `count` records or items can really start at `at`. `cost` is as in hr_avro_program. */
bool hr_avro_admit(hr_avro_decoder *decoder, const char *at, uint64_t count, size_t cost);
/* Decodes a record or an item into a row that has been reserved. Returns its end, or NULL. */
const char *hr_avro_decode(hr_avro_decoder *decoder, const hr_avro_step *step, const char *at,
                           size_t row);
