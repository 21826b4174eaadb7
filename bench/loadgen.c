/* Sends the lines of lines.h to a port on 127.0.0.1, or prints them. It reports on standard
 * error how many bytes it sent, and when it started and ended by the wall clock. */
#include "lines.h"

#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 256,
    DATAGRAM_BATCH = 32,
    TIMEOUT_S = 60
};

#define ACKNOWLEDGEMENT "OK\n"
#define ACKNOWLEDGEMENT_SIZE (sizeof ACKNOWLEDGEMENT - 1)

typedef struct connection {
    int socket;
    uint64_t lines_sent, reply_bytes;
} connection;

typedef struct load {
    hr_line_shape shape;
    uint64_t rate;   /* lines a second, or 0 for as fast as they are taken */
    uint64_t window; /* unacknowledged lines allowed on a connection, or 0 to expect no answers */
    bool datagrams;
    size_t connection_count;
    connection connections[MOST_CONNECTIONS];
} load;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int dial(int type, const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)hr_number_option(port, 1, 65535)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval limit = {.tv_sec = TIMEOUT_S};
    int descriptor = socket(AF_INET, type, 0);
    if (descriptor < 0 || setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) ||
        setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) ||
        connect(descriptor, (struct sockaddr *)&address, sizeof address))
        err(1, "cannot connect to port %s", port);
    return descriptor;
}

static void send_stream(int descriptor, const char *at, const char *end)
{
    while (at < end) {
        ssize_t written = write(descriptor, at, (size_t)(end - at));
        if (written < 0)
            err(1, "cannot send");
        at += written;
    }
}

static void send_datagrams(int descriptor, const hr_line *lines, size_t count)
{
    struct iovec contents[DATAGRAM_BATCH];
    struct mmsghdr messages[DATAGRAM_BATCH];
    for (size_t i = 0; i < count; i++) {
        contents[i] = (struct iovec){lines[i].start, (size_t)(lines[i].end - lines[i].start)};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &contents[i], .msg_iovlen = 1}};
    }
    for (size_t done = 0; done < count;) {
        int taken = sendmmsg(descriptor, messages + done, (unsigned)(count - done), 0);
        if (taken < 0)
            err(1, "cannot send");
        done += (size_t)taken;
    }
}

/* Reads until no more than `allowed` lines are unacknowledged. */
static void await_acknowledgements(connection *link, uint64_t allowed)
{
    char replies[64 * 1024];
    while (link->lines_sent - link->reply_bytes / ACKNOWLEDGEMENT_SIZE > allowed) {
        ssize_t size = read(link->socket, replies, sizeof replies);
        if (size <= 0)
            errx(1, "not every line was acknowledged");
        for (ssize_t i = 0; i < size; i++)
            if (replies[i] != ACKNOWLEDGEMENT[link->reply_bytes++ % ACKNOWLEDGEMENT_SIZE])
                errx(1, "an answer was not OK");
    }
}

/* A power of two, so that no batch straddles the end of the pool. */
static size_t batch_size(const load *job)
{
    size_t size = job->datagrams ? DATAGRAM_BATCH : HR_LINE_BATCH;
    while (job->window && size > job->window)
        size /= 2;
    return size;
}

static void send_all(load *job)
{
    size_t batch = batch_size(job), turn = 0;
    uint64_t bytes = 0;
    double start = now();
    for (uint64_t sent = 0; sent < job->shape.count; sent += batch) {
        connection *link = &job->connections[turn];
        turn = turn + 1 < job->connection_count ? turn + 1 : 0;
        size_t count = MIN(batch, job->shape.count - sent);
        double early = job->rate ? start + (double)sent / (double)job->rate - now() : 0;
        if (early > 0)
            usleep((useconds_t)(early * 1e6));
        if (job->window)
            await_acknowledgements(link, job->window - count);

        const hr_line *lines = hr_line_numbered(sent), *last = lines;
        for (size_t i = 1; i < count; i++)
            last = hr_line_numbered(sent + i);
        if (job->datagrams)
            send_datagrams(link->socket, lines, count);
        else
            send_stream(link->socket, lines->start, last->end);
        link->lines_sent += count;
        bytes += (uint64_t)(last->end - lines->start);
    }
    for (size_t i = 0; job->window && i < job->connection_count; i++)
        await_acknowledgements(&job->connections[i], 0);
    fprintf(stderr, "bytes=%" PRIu64 " start=%.6f end=%.6f\n", bytes, start, now());
}

static _Noreturn void usage(void)
{
    errx(2, "usage: loadgen " HR_SHAPE_USAGE "\n"
            "  [-r lines_per_s] [-c connections] [-a unacknowledged] tcp PORT | udp PORT | print");
}

int main(int argc, char **argv)
{
    load job = {.shape = HR_DEFAULT_SHAPE, .connection_count = 1};
    for (int option; (option = getopt(argc, argv, HR_SHAPE_OPTIONS "r:c:a:")) != -1;) {
        if (option == 'r')
            job.rate = hr_number_option(optarg, 1, UINT32_MAX);
        else if (option == 'c')
            job.connection_count = hr_number_option(optarg, 1, MOST_CONNECTIONS);
        else if (option == 'a')
            job.window = hr_number_option(optarg, 1, UINT32_MAX);
        else if (!hr_shape_option(&job.shape, option, optarg))
            usage();
    }
    const char *mode = optind < argc ? argv[optind] : "";
    job.datagrams = strcmp(mode, "udp") == 0;
    bool printing = strcmp(mode, "print") == 0;
    if (!printing && (argc - optind != 2 || (!job.datagrams && strcmp(mode, "tcp") != 0)))
        usage();

    signal(SIGPIPE, SIG_IGN);
    hr_render_lines(&job.shape);
    for (size_t i = 0; i < job.connection_count; i++)
        job.connections[i].socket =
            printing ? STDOUT_FILENO
                     : dial(job.datagrams ? SOCK_DGRAM : SOCK_STREAM, argv[optind + 1]);
    send_all(&job);
    return 0;
}
