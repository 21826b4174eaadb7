/* One stream of the stripe being read, a chunk at a time. Values can be looked at before they are
 * taken, which is how a batch is sized before it is built. */
#pragma once

#include "base/compress.h"
#include "record/format.h"

enum {
    /* For the chunks and dictionaries of all columns together. */
    HR_ORC_MAX_HELD = 4 * HR_MAX_PIECE_BYTES
};

/* What a file's streams share. */
typedef struct hr_orc_source {
    const hr_record_input *input;
    hr_compressor *compressor; /* NULL if the file has no chunks */
    size_t chunk_size;
    hr_buffer packed;
    size_t held;
} hr_orc_source;

/* Puts a place before the message of `error`, and returns false. */
bool hr_orc_locate(hr_error *error, const char *format, ...) HR_PRINTF(2, 3);
/* Counts memory that a stripe needs, and fails past the limit. */
bool hr_orc_hold(hr_orc_source *source, size_t size, hr_error *error);

/* A stream gives just one of bytes, byte runs, bits and integers. Zeroed, it is empty. */
typedef struct hr_orc_decoder {
    hr_orc_source *source;
    uint64_t at, end; /* the part of the file that is still to be read */
    bool is_signed, version_2;
    hr_buffer window, values;
    size_t window_used, values_used;
} hr_orc_decoder;

void hr_orc_decoder_clear(hr_orc_decoder *decoder);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_orc_decoder, hr_orc_decoder_clear)

/* The next bytes: at least `size` of them, unless the stream ends first. Missing on failure. The
 * caller adds what it takes to `window_used`. */
hr_bytes hr_orc_peek_bytes(hr_orc_decoder *decoder, size_t size, hr_error *error);
bool hr_orc_take_bytes(hr_orc_decoder *decoder, void *into, size_t size, hr_error *error);

/* Each gives `count` values, which last until the next call, or NULL on failure. */
const int64_t *hr_orc_peek_integers(hr_orc_decoder *decoder, size_t count, hr_error *error);
const int64_t *hr_orc_take_integers(hr_orc_decoder *decoder, size_t count, hr_error *error);
/* A byte for each bit: 0 or 1. */
const uint8_t *hr_orc_peek_bits(hr_orc_decoder *decoder, size_t count, hr_error *error);
const uint8_t *hr_orc_take_bits(hr_orc_decoder *decoder, size_t count, hr_error *error);
const uint8_t *hr_orc_take_byte_runs(hr_orc_decoder *decoder, size_t count, hr_error *error);

/* The whole of a footer, which lasts as long as the decoder. Missing on failure. */
hr_bytes hr_orc_read_message(hr_orc_decoder *decoder, hr_error *error);
