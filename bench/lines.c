#include "lines.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    POOL = 65536,
    POOL_OF_LONG_LINES = 4096,
    NATURAL_SIZE_BOUND = 384,
    SHORTEST_LINE = 40,
    LONGEST_LINE = 60000,
    FIRST_HOUR = 1705320000, /* 15 January 2024, noon UTC */
};

#define PICK(choices) (choices)[random_below(sizeof(choices) / sizeof *(choices))]

static hr_line pool[POOL];
static size_t pool_size;
static uint64_t random_state;

uint64_t hr_number_option(const char *text, uint64_t least, uint64_t most)
{
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        errx(2, "\"%s\" is not a number from %" PRIu64 " to %" PRIu64, text, least, most);
    return number;
}

bool hr_shape_option(hr_line_shape *shape, int option, const char *value)
{
    if (option == 'n')
        shape->count = hr_number_option(value, 1, 9999999999);
    else if (option == 's')
        shape->seed = hr_number_option(value, 0, UINT64_MAX);
    else if (option == 'l')
        shape->size = hr_number_option(value, SHORTEST_LINE, LONGEST_LINE);
    else if (option == 'b')
        shape->hours = (unsigned)hr_number_option(value, 1, 1000);
    else
        return false;
    return true;
}

/* splitmix64 */
static unsigned random_below(unsigned bound)
{
    uint64_t z = random_state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return (unsigned)((z ^ z >> 31) % bound);
}

/* The fields after the sequence number. Each draw is its own statement, so that the output does
 * not depend on the compiler. */
static char *render_fields(char *at, unsigned index, unsigned wait)
{
    static const char *const methods[] = {"GET", "GET", "GET", "GET", "GET", "POST", "POST", "PUT"};
    static const char *const backends[] = {"web", "web", "api", "static"};
    static const char *const paths[] = {
        "/products/",           "/api/v2/orders/", "/search?q=item", "/static/img/thumb_",
        "/account/profile?id=", "/cart/add?sku=",  "/blog/post-"};
    static const char *const agents[] = {"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0",
                                         "Mozilla/5.0 (Windows NT 10.0; Win64) Chrome/126.0",
                                         "Mozilla/5.0 (iPhone) Safari/604.1", "curl/8.5.0",
                                         "okhttp/4.12.0"};
    static const int statuses[] = {200, 200, 200, 200, 200, 200, 200, 200, 200, 200,
                                   200, 200, 200, 204, 302, 304, 403, 404, 500, 503};
    at += sprintf(at, "\t%u", 1 + random_below(223));
    for (int octet = 1; octet < 4; octet++)
        at += sprintf(at, ".%u", random_below(256));
    at += sprintf(at, ":%u\t15/Jan/2024:12:%02u:%02u.%03u", 1024 + random_below(64512),
                  index / 60000, index / 1000 % 60, index % 1000);
    at += sprintf(at, "\t%s", PICK(backends));
    at += sprintf(at, "/srv%02u", 1 + random_below(24));
    at += sprintf(at, "\t0/0/1/%u/%u", wait, wait + 1 + random_below(40));
    at += sprintf(at, "\t%d", PICK(statuses));
    at += sprintf(at, "\t%u", 120 + random_below(90000));
    at += sprintf(at, "\t%s", PICK(methods));
    at += sprintf(at, " %s", PICK(paths));
    at += sprintf(at, "%u HTTP/1.1", random_below(1000000));
    return at + sprintf(at, "\t%s", PICK(agents));
}

/* May write up to NATURAL_SIZE_BOUND bytes past the line's end. */
static hr_line render_line(char *at, unsigned index, const hr_line_shape *shape)
{
    hr_line line = {.start = at};
    unsigned balancer = 1 + random_below(4);
    unsigned wait = random_below(900);
    time_t time = FIRST_HOUR + (time_t)(index % shape->hours * 3600 + index / 1000);
    at += strftime(at, NATURAL_SIZE_BOUND, "<134>%b %e %T ", gmtime(&time));
    /* Short names leave room for a sequence number in the shortest line. */
    line.tag = at + (shape->size ? sprintf(at, "lb ") : sprintf(at, "lb%02u ", balancer));
    line.message = line.tag + (shape->size ? sprintf(line.tag, "h: ")
                                           : sprintf(line.tag, "haproxy[%u]: ", 2100 + balancer));
    at = line.message + HR_SEQUENCE_DIGITS;
    do
        at = render_fields(at, index, wait);
    while (at < line.start + shape->size);
    if (shape->size) {
        at = line.start + shape->size - 1;
        at[-1] = '.'; /* not white space, which a receiver might trim */
    }
    *at = '\n';
    line.end = at + 1;
    return line;
}

void hr_render_lines(const hr_line_shape *shape)
{
    bool long_lines = shape->size > NATURAL_SIZE_BOUND;
    pool_size = long_lines ? POOL_OF_LONG_LINES : POOL;
    random_state = shape->seed;
    char *at = calloc(pool_size + 1, long_lines ? shape->size : NATURAL_SIZE_BOUND);
    if (!at)
        err(1, "cannot hold the lines");
    for (unsigned i = 0; i < pool_size; i++) {
        pool[i] = render_line(at, i, shape);
        at = pool[i].end;
    }
}

const hr_line *hr_line_numbered(uint64_t sequence)
{
    const hr_line *line = &pool[sequence & (pool_size - 1)];
    for (int digit = HR_SEQUENCE_DIGITS - 1; digit >= 0; digit--, sequence /= 10)
        line->message[digit] = (char)('0' + sequence % 10);
    return line;
}
