/* The end of a file: its postscript and footer. */
#pragma once

#include "record/orc/decode.h"
#include "record/orc/time.h"

typedef struct hr_orc_stripe {
    uint64_t at, footer_at, end, rows;
} hr_orc_stripe;

typedef struct hr_orc_tail {
    GArray *types;      /* of hr_orc_type */
    GArray *stripes;    /* of hr_orc_stripe: within the file, and in its order */
    hr_orc_clock clock; /* without a zone, which is each stripe's own */
} hr_orc_tail;

/* Sets up the source's compression too. The schema goes in `arena`. Clear it even on failure. */
bool hr_orc_read_tail(hr_orc_tail *tail, hr_orc_source *source, hr_arena *arena, hr_error *error);
void hr_orc_tail_clear(hr_orc_tail *tail);
