/* A trigger reads from the ready connections into one block, gives back the part it did not
 * fill, and only then frames what it read, so that lines can be slices of the block. */
#include "processors/network/stream_listener.h"

#include "processors/network/connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 256 * 1024,
    LEAST_SHARE = 32 * 1024, /* of the block, for one read */
    MAX_READS = 256,         /* in one trigger */
    MAX_ACCEPTS = 256,       /* from one socket, in one trigger */
    MAX_CONNECTIONS = 16384,
    MAX_UNFINISHED = 32 << 20, /* bytes, or twice max_line if that is more */
    ACK_BUFFER_SIZE = 128 * 1024,
    ACCEPT_PAUSE_MS = 100,
    WARNING_PAUSE_MS = 60 * 1000,
};

struct hr_stream_listener {
    hr_intake *intake;
    bool acknowledge;
    int epoll;
    GArray *sockets;
    bool accepting; /* whether `sockets` are in the epoll set */
    int64_t next_warning_ms;
    GQueue connections;
    size_t max_connections;
    size_t unfinished, max_unfinished; /* bytes that the connections' framers hold */
};

/* What one connection gave in this trigger. */
typedef struct reading {
    hr_connection *connection;
    size_t size;
    bool last;
    hr_flaw flaw;
} reading;

typedef struct harvest {
    char *block;
    size_t size;
    reading readings[MAX_READS];
    size_t count;
    bool knocked; /* a listening socket is ready */
} harvest;

static hr_socket *socket_at(const hr_stream_listener *listener, size_t index)
{
    return &g_array_index(listener->sockets, hr_socket, index);
}

/* ---- Accepting ---- */

static void set_accepting(hr_stream_listener *listener, bool accepting)
{
    if (listener->accepting == accepting)
        return;
    listener->accepting = accepting;
    for (size_t i = 0; i < listener->sockets->len; i++)
        if (socket_at(listener, i)->fd >= 0)
            hr_socket_watch(socket_at(listener, i), listener->epoll, accepting);
}

static void warn_of_waiting_senders(hr_stream_listener *listener, int code)
{
    int64_t now = hr_clock_steady_ms();
    if (now < listener->next_warning_ms)
        return;
    listener->next_warning_ms = now + WARNING_PAUSE_MS;
    hr_context_log(listener->intake->context, HR_LOG_WARNING,
                   "cannot take more than %u connections, so new senders wait: %s; %s",
                   listener->connections.length, g_strerror(code),
                   listener->connections.length == MAX_CONNECTIONS
                       ? "spread the senders over more listeners"
                       : "raise the limit on open files (ulimit -n)");
}

/* Returns EAGAIN if the backlog is empty, 0 if it may not be, or else what is in the way. */
static int accept_from(hr_stream_listener *listener, const hr_socket *socket)
{
    for (int i = 0; i < MAX_ACCEPTS; i++) {
        if (listener->connections.length >= listener->max_connections)
            return EMFILE;
        hr_address sender = {0};
        socklen_t size = sizeof sender;
        int fd = accept4(socket->fd, &sender.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            return errno == ECONNABORTED || errno == EINTR ? 0 : errno;
        hr_connection *connection =
            hr_connection_new(fd, listener->epoll, hr_origin_of(&sender, socket->port));
        if (!connection)
            return ENOMEM;
        g_queue_push_tail_link(&listener->connections, &connection->link);
    }
    return 0;
}

/* With `closing`, closes each socket whose backlog is empty. Returns how many are still open. */
static size_t accept_senders(hr_stream_listener *listener, bool closing)
{
    size_t open = 0;
    int obstacle = 0;
    for (size_t i = 0; i < listener->sockets->len; i++) {
        hr_socket *socket = socket_at(listener, i);
        if (socket->fd < 0)
            continue;
        int code = accept_from(listener, socket);
        if (code == EAGAIN && closing) {
            hr_socket_watch(socket, listener->epoll, false);
            hr_socket_close(socket);
            continue;
        }
        open++;
        if (code != 0 && code != EAGAIN)
            obstacle = code;
    }
    /* A backlog that cannot be accepted stays readable, and would trigger without end. */
    set_accepting(listener, obstacle == 0);
    if (obstacle)
        warn_of_waiting_senders(listener, obstacle);
    return open;
}

/* ---- Reading ---- */

static bool has_read(const harvest *crop, const hr_connection *connection)
{
    for (size_t i = 0; i < crop->count; i++)
        if (crop->readings[i].connection == connection)
            return true;
    return false;
}

static void read_one(harvest *crop, hr_connection *connection, size_t share)
{
    reading *got = &crop->readings[crop->count++];
    *got = (reading){.connection = connection};
    if (connection->ended)
        return;
    if (!crop->block)
        crop->block = g_malloc(BLOCK_SIZE);
    got->size = hr_connection_read(connection, crop->block + crop->size, share, &got->flaw);
    got->last = connection->ended;
    crop->size += got->size;
}

/* Epoll moves those it reports to the back of its list. Taking only as many as there is room for
 * therefore serves all in turn. Returns whether more is probably waiting. */
static bool read_ready(hr_stream_listener *listener, harvest *crop)
{
    for (;;) {
        struct epoll_event events[BLOCK_SIZE / LEAST_SHARE];
        size_t wanted = MIN((BLOCK_SIZE - crop->size) / LEAST_SHARE, MAX_READS - crop->count);
        if (wanted == 0)
            return true;
        int ready = epoll_wait(listener->epoll, events, (int)wanted, 0);
        size_t before = crop->count;
        for (int i = 0; i < ready; i++) {
            hr_connection *connection = events[i].data.ptr;
            if (!connection)
                crop->knocked = true;
            else if (!has_read(crop, connection))
                read_one(crop, connection, (BLOCK_SIZE - crop->size) / (size_t)(ready - i));
        }
        if (ready < (int)wanted || crop->count == before)
            return BLOCK_SIZE - crop->size < LEAST_SHARE;
    }
}

static void frame(hr_stream_listener *listener, hr_session *session, const reading *got,
                  const char *data)
{
    hr_connection *connection = got->connection;
    hr_frames *frames = &listener->intake->frames;
    listener->unfinished -= hr_framer_held(&connection->framer);
    size_t lines = hr_framer_feed(&connection->framer, frames, (hr_bytes){data, got->size});
    if (got->last)
        lines += hr_framer_end(&connection->framer, frames, got->flaw);
    listener->unfinished += hr_framer_held(&connection->framer);
    hr_intake_credit(listener->intake, &connection->origin);

    if (listener->acknowledge && lines > 0)
        hr_connection_acknowledge(connection, session, lines);
    if (hr_connection_settle(connection)) {
        g_queue_unlink(&listener->connections, &connection->link);
        hr_connection_free(connection);
    }
}

static void frame_harvest(hr_stream_listener *listener, hr_session *session, harvest *crop)
{
    char *block = g_realloc(crop->block, crop->size);
    if (block)
        hr_arena_adopt(hr_session_arena(session), block, crop->size);
    const char *data = block ? block : "";
    for (size_t i = 0; i < crop->count; i++) {
        frame(listener, session, &crop->readings[i], data);
        data += crop->readings[i].size;
    }
}

static void evict_longest_line(hr_stream_listener *listener)
{
    hr_connection *longest = listener->connections.head->data;
    for (GList *it = listener->connections.head; it; it = it->next) {
        hr_connection *connection = it->data;
        if (hr_framer_held(&connection->framer) > hr_framer_held(&longest->framer))
            longest = connection;
    }
    listener->unfinished -= hr_framer_held(&longest->framer);
    hr_framer_evict(&longest->framer, &listener->intake->frames);
    hr_intake_credit(listener->intake, &longest->origin);
}

static void cut_off_all(hr_stream_listener *listener)
{
    accept_senders(listener, true);
    size_t unread = 0;
    for (GList *it = listener->connections.head; it; it = it->next) {
        hr_connection *connection = it->data;
        int waiting = 0;
        ioctl(connection->fd, FIONREAD, &waiting);
        unread += (size_t)waiting;
        hr_framer_end(&connection->framer, &listener->intake->frames, HR_FLAW_STOPPED);
        hr_intake_credit(listener->intake, &connection->origin);
    }
    if (unread)
        hr_context_log(listener->intake->context, HR_LOG_WARNING,
                       "stopping with %zu bytes that senders had sent still unread; they are lost "
                       "unless sent again",
                       unread);
}

void hr_stream_listener_read(hr_stream_listener *listener, hr_session *session)
{
    listener->intake->frames.arena = hr_session_arena(session);
    hr_phase phase = hr_session_phase(session);
    if (phase == HR_PHASE_LAST_CALL) {
        cut_off_all(listener);
        hr_session_finish(session);
        return;
    }

    harvest crop = {0};
    bool more = read_ready(listener, &crop);
    frame_harvest(listener, session, &crop);
    while (listener->unfinished > listener->max_unfinished)
        evict_longest_line(listener);

    bool stopping = phase == HR_PHASE_STOPPING;
    if (crop.knocked || stopping || !listener->accepting) {
        size_t open = accept_senders(listener, stopping);
        if (open == 0 && listener->connections.length == 0)
            hr_session_finish(session);
    }
    if (more)
        hr_session_wake(session, 0);
    else if (!listener->accepting)
        hr_session_wake(session, ACCEPT_PAUSE_MS);
}

/* ---- Starting and stopping ---- */

/* Half of the descriptors stay free for the files that the lines go to. */
static size_t connection_limit(void)
{
    struct rlimit files = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return MIN(files.rlim_cur / 2, MAX_CONNECTIONS);
}

hr_stream_listener *hr_stream_listener_new(hr_intake *intake, const hr_settings *settings,
                                           bool acknowledge, hr_error *error)
{
    int epoll;
    GArray *sockets = hr_sockets_open(settings, SOCK_STREAM, &epoll, error);
    if (!sockets)
        return NULL;
    hr_stream_listener *listener = g_new(hr_stream_listener, 1);
    *listener = (hr_stream_listener){
        .intake = intake,
        .acknowledge = acknowledge,
        .epoll = epoll,
        .sockets = sockets,
        .accepting = true,
        .max_connections = connection_limit(),
        .max_unfinished = MAX(MAX_UNFINISHED, 2 * intake->frames.rules.max_line),
    };
    for (size_t i = 0; i < sockets->len; i++) {
        int fd = socket_at(listener, i)->fd; /* its connections inherit these */
        hr_socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        hr_socket_set(fd, SOL_SOCKET, SO_SNDBUF, ACK_BUFFER_SIZE);
        hr_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    }
    hr_context_watch(intake->context, epoll);
    return listener;
}

void hr_stream_listener_free(hr_stream_listener *listener)
{
    for (GList *link; (link = g_queue_pop_head_link(&listener->connections));)
        hr_connection_free(link->data);
    g_array_unref(listener->sockets);
    close(listener->epoll);
    g_free(listener);
}
