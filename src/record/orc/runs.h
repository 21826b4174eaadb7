/* ORC's run-length encodings, between arrays and bytes in memory. */
#pragma once

#include "base/buffer.h"
#include "record/orc/layout.h"

enum {
    /* More than the bytes of any one run, and of HR_ORC_LONGEST_RUN values however they split. */
    HR_ORC_RUNS_ROOM = HR_ORC_LONGEST_RUN * 10,
    /* Unpacking may load this many bytes past the end of its input. */
    HR_ORC_PADDING = 16,
};

/* Each takes at most HR_ORC_LONGEST_RUN values and returns the size of their runs. */
size_t hr_orc_pack_bytes(const uint8_t *values, size_t count, uint8_t out[HR_ORC_RUNS_ROOM]);
size_t hr_orc_pack_integers(const int64_t *values, size_t count, bool is_signed,
                            uint8_t out[HR_ORC_RUNS_ROOM]);

/* Each reads one run and returns its length. Damage sets `failed` in the reader. */
size_t hr_orc_unpack_bytes(hr_reader *in, uint8_t out[HR_ORC_LONGEST_RUN]);
size_t hr_orc_unpack_v1(hr_reader *in, bool is_signed, int64_t out[HR_ORC_LONGEST_RUN]);
size_t hr_orc_unpack_v2(hr_reader *in, bool is_signed, int64_t out[HR_ORC_LONGEST_RUN]);
