/* The benchmark's input: seeded, haproxy-style syslog lines, which loadgen sends and verify
 * expects. A line is an RFC 3164 header, a tag, and a message of nine tab-separated fields:
 *   sequence  client  time  backend/server  timers  status  bytes  request  agent
 * A pool of lines is rendered once and used in turn, with only the sequence number rewritten. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HR_SEQUENCE_DIGITS = 10,
    HR_LINE_BATCH = 256, /* divides the size of every pool */
};

/* What both tools must be told alike. */
typedef struct hr_line_shape {
    uint64_t count;
    uint64_t seed;
    size_t size;    /* of every line, with its line feed; 0 for natural sizes, near 200 bytes */
    unsigned hours; /* neighbouring lines fall in this many different hours */
} hr_line_shape;

#define HR_DEFAULT_SHAPE ((hr_line_shape){.count = 1000000, .hours = 1})
#define HR_SHAPE_OPTIONS "n:s:l:b:"
#define HR_SHAPE_USAGE "[-n lines] [-s seed] [-l line_size] [-b hours]"

/* Takes one of HR_SHAPE_OPTIONS; false for any other. */
bool hr_shape_option(hr_line_shape *shape, int option, const char *value);
/* Exits with a usage error unless `text` is a whole number within the bounds. */
uint64_t hr_number_option(const char *text, uint64_t least, uint64_t most);

typedef struct hr_line {
    char *start, *tag, *message, *end;
} hr_line;

/* Call once, first. The pool lasts as long as the process. */
void hr_render_lines(const hr_line_shape *shape);
/* Valid until the pool comes round. The lines of a batch lie end to end. */
const hr_line *hr_line_numbered(uint64_t sequence);
