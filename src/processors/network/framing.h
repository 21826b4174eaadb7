/* Cuts what senders send into lines. However a stream is split into reads, the result is the
 * same, and every byte but the framing ends in a line or a piece. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

typedef struct hr_framing {
    size_t max_line;
    bool syslog; /* takes octet counting (RFC 6587) too, and skips empty lines */
    bool keep_cr;
} hr_framing;

/* Why a line is refused. */
typedef enum hr_flaw {
    HR_FLAW_NONE,
    HR_FLAW_TOO_LONG,
    HR_FLAW_CROWDED, /* unfinished lines took too much memory */
    HR_FLAW_SHORT,   /* the stream ended before the octet count was met */
    HR_FLAW_RESET,
    HR_FLAW_STOPPED,
} hr_flaw;

/* All or part of a refused line: at most max_line bytes. */
typedef struct hr_piece {
    hr_bytes bytes;
    hr_flaw flaw;
    uint64_t line_id;
    int64_t index;
    bool last;
} hr_piece;

/* Where framers put their results, which point into the bytes they were given or into `arena`. */
typedef struct hr_frames {
    hr_framing rules;
    hr_arena *arena;
    hr_bytes *lines;
    size_t line_count, line_capacity;
    GArray *pieces;
    uint64_t next_line_id;
} hr_frames;

void hr_frames_init(hr_frames *frames, hr_framing rules, uint64_t first_line_id);
void hr_frames_clear(hr_frames *frames);
void hr_frames_add_datagram(hr_frames *frames, hr_bytes datagram);

/* One stream's unfinished line. It starts zeroed, and owns no memory between lines. */
typedef struct hr_framer {
    enum {
        HR_FRAMER_BETWEEN,
        HR_FRAMER_UNDECIDED, /* what is held may yet prove to be an octet count */
        HR_FRAMER_IN_LINE,
        HR_FRAMER_IN_COUNTED,
    } state;
    GString *held;
    size_t awaited; /* bytes of a counted line still to come */
    hr_piece next;  /* has a flaw once the line is refused */
} hr_framer;

/* These two return how many lines the sender completed, refused ones included. */
size_t hr_framer_feed(hr_framer *framer, hr_frames *frames, hr_bytes bytes);
/* Ends the stream: cleanly with HR_FLAW_NONE, else refusing the unfinished line. */
size_t hr_framer_end(hr_framer *framer, hr_frames *frames, hr_flaw flaw);
/* Refuses the unfinished line and gives up its memory. The stream goes on. */
void hr_framer_evict(hr_framer *framer, hr_frames *frames);
void hr_framer_clear(hr_framer *framer);

static inline size_t hr_framer_held(const hr_framer *framer)
{
    return framer->held ? framer->held->len : 0;
}
