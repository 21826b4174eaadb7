/* Reads a receiver's output on standard input, in any order, and compares every byte of every
 * line with what loadgen sent. A line that is wrong, torn or repeated is a failure. Lines may be
 * missing, since UDP drops some: it prints how many. */
#include "lines.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where in the line that was sent a receiver's output starts. */
typedef enum part {
    WHOLE,
    FROM_TAG,
    FROM_SPACE, /* the space before the message, which rsyslog keeps */
    FROM_MESSAGE,
    PART_COUNT,
} part;

static _Noreturn void usage(void)
{
    errx(2, "usage: verify " HR_SHAPE_USAGE " whole|tag|space|message");
}

static part part_named(const char *name)
{
    static const char *const names[PART_COUNT] = {"whole", "tag", "space", "message"};
    for (part each = WHOLE; each < PART_COUNT; each++)
        if (strcmp(name, names[each]) == 0)
            return each;
    usage();
}

static const char *start_of(const hr_line *line, part kept)
{
    const char *starts[PART_COUNT] = {line->start, line->tag, line->message - 1, line->message};
    return starts[kept];
}

/* The sequence number of `text`, or UINT64_MAX if it is not a line that was sent. */
static uint64_t identify(const char *text, size_t size, size_t number_at, part kept)
{
    if (size <= number_at)
        return UINT64_MAX;
    uint64_t sequence = strtoull(text + number_at, NULL, 10);
    const hr_line *line = hr_line_numbered(sequence);
    const char *start = start_of(line, kept);
    bool same = size == (size_t)(line->end - start) && memcmp(text, start, size) == 0;
    return same ? sequence : UINT64_MAX;
}

int main(int argc, char **argv)
{
    hr_line_shape shape = HR_DEFAULT_SHAPE;
    for (int option; (option = getopt(argc, argv, HR_SHAPE_OPTIONS)) != -1;)
        if (!hr_shape_option(&shape, option, optarg))
            usage();
    if (argc - optind != 1)
        usage();
    part kept = part_named(argv[optind]);

    hr_render_lines(&shape);
    const hr_line *first = hr_line_numbered(0);
    size_t number_at = (size_t)(first->message - start_of(first, kept)); /* alike in every line */
    bool *seen = calloc(shape.count, sizeof *seen);
    if (!seen)
        err(1, "cannot track the lines");

    char *text = NULL;
    size_t capacity = 0;
    uint64_t found = 0;
    for (ssize_t size; (size = getline(&text, &capacity, stdin)) > 0; found++) {
        uint64_t sequence = identify(text, (size_t)size, number_at, kept);
        if (sequence >= shape.count)
            errx(1, "this line was never sent: %.300s", text);
        if (seen[sequence])
            errx(1, "line %" PRIu64 " is there twice", sequence);
        seen[sequence] = true;
    }
    printf("%" PRIu64 "\n", shape.count - found);
    free(text);
    free(seen);
    return 0;
}
