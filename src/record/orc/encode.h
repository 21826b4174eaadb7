/* One stream of the stripe being written: values become runs, and runs become compressed chunks. */
#pragma once

#include "base/compress.h"

enum {
    HR_ORC_CHUNK_SIZE = 64 << 10
};

/* What a file's streams share. */
typedef struct hr_orc_packer {
    hr_compressor *compressor; /* NULL if the file is not compressed */
    /* Once a chunk shrinks by less than one part in this many, the stream's next few are stored as
     * they are, which spares both the writer and the reader. */
    size_t least_gain;
} hr_orc_packer;

/* A stream takes just one of bytes, byte runs, bits and integers. */
typedef struct hr_orc_encoder {
    const hr_orc_packer *packer;
    bool is_signed;
    hr_buffer integers; /* int64_t, waiting to fill a run */
    hr_buffer bits;
    size_t bit_count;
    hr_buffer plain; /* waiting to fill a chunk */
    GQueue chunks;   /* GBytes, as they will be in the file */
    size_t chunks_size;
    unsigned untried; /* how many more to store without trying to compress them */
} hr_orc_encoder;

void hr_orc_encode_bytes(hr_orc_encoder *encoder, hr_bytes bytes);
void hr_orc_encode_byte_runs(hr_orc_encoder *encoder, const uint8_t *bytes, size_t count);
/* Takes the bits from `start` to `end` that are set in `wanted`. NULL stands for all ones, in
 * either. Returns how many of those it took were set. */
size_t hr_orc_encode_bits(hr_orc_encoder *encoder, const uint8_t *bits, const uint8_t *wanted,
                          size_t start, size_t end);

/* Room for `count` more integers, which count once they are added. */
static inline int64_t *hr_orc_integer_room(hr_orc_encoder *encoder, size_t count)
{
    return (int64_t *)hr_buffer_reserve(&encoder->integers, count * sizeof(int64_t));
}

void hr_orc_add_integers(hr_orc_encoder *encoder, size_t count);

size_t hr_orc_encoder_size(const hr_orc_encoder *encoder);
/* Completes its chunks. */
void hr_orc_encoder_finish(hr_orc_encoder *encoder);
/* Leaves it ready for another stream. */
void hr_orc_encoder_clear(hr_orc_encoder *encoder);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_orc_encoder, hr_orc_encoder_clear)
