/* An input as UTF-8 text, through a window that moves forward. */
#pragma once

#include "base/buffer.h"
#include "record/format.h"

enum {
    /* So many bytes before and after the text that a source shows may be read. */
    HR_TEXT_PADDING = 32,
    /* How much text is worked on at a time, so that it stays in the cache. */
    HR_TEXT_CHUNK_BYTES = 32 << 10,
    HR_TEXT_SAMPLE_BYTES = 1 << 20, /* at most */
    HR_TEXT_ROW_BYTES = 32 << 20,
};

typedef struct hr_text_source hr_text_source;

/* How much to infer the first schema from. The sample is parsed twice, and a late value that does
 * not fit it costs a second pass, so it grows with the input. */
static inline uint64_t hr_text_sample_bytes(const hr_record_input *input)
{
    return CLAMP(input->size / 32, HR_TEXT_CHUNK_BYTES, HR_TEXT_SAMPLE_BYTES);
}

/* A byte-order mark decides the encoding, or else `charset`; NULL is UTF-8, which is not checked.
 * Returns NULL with `error` set. */
hr_text_source *hr_text_source_open(const hr_record_input *input, const char *charset,
                                    hr_error *error);
void hr_text_source_close(hr_text_source *source);

/* Shows the next `size` bytes, or fewer if the input ends. They last until the next peek. */
bool hr_text_peek(hr_text_source *source, size_t size, hr_bytes *text, hr_error *error);
/* The same for whole lines: about a chunk of them, and nothing only at the end. */
bool hr_text_peek_lines(hr_text_source *source, hr_bytes *text, hr_error *error);
/* Moves over bytes that were shown, which end `lines` lines. */
void hr_text_advance(hr_text_source *source, size_t size, uint64_t lines);
/* The line that comes next, from 1. */
uint64_t hr_text_line(const hr_text_source *source);
/* Goes back to the start of a line, or to the end if there are fewer. */
bool hr_text_seek_line(hr_text_source *source, uint64_t line, hr_error *error);

/* Steps over a line and its LF, CRLF or CR, and returns it without them. */
hr_bytes hr_text_take_line(hr_bytes *rest);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_text_source, hr_text_source_close)
