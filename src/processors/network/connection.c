#include "processors/network/connection.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#define ACK "OK\n"
#define FOUR_TIMES(text) text text text text

enum {
    ACK_SIZE = sizeof ACK - 1
};

typedef struct promise {
    hr_connection *connection;
    size_t lines;
} promise;

/* Epoll reports a hang-up even to those who ask for nothing, so those leave the set. */
static bool watch(hr_connection *connection, uint32_t events)
{
    if (events == connection->watched)
        return true;
    int change = !events ? EPOLL_CTL_DEL : connection->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = connection};
    if (epoll_ctl(connection->epoll, change, connection->fd, &event) != 0)
        return false;
    connection->watched = events;
    return true;
}

hr_connection *hr_connection_new(int fd, int epoll, hr_origin origin)
{
    hr_connection *connection = g_new(hr_connection, 1);
    *connection = (hr_connection){.fd = fd, .epoll = epoll, .origin = origin};
    connection->link.data = connection;
    pthread_mutex_init(&connection->lock, NULL);
    if (watch(connection, EPOLLIN))
        return connection;
    hr_connection_free(connection);
    return NULL;
}

void hr_connection_free(hr_connection *connection)
{
    watch(connection, 0); /* closing is not enough while a forked child shares the descriptor */
    close(connection->fd);
    hr_framer_clear(&connection->framer);
    pthread_mutex_destroy(&connection->lock);
    g_free(connection);
}

size_t hr_connection_read(hr_connection *connection, char *buffer, size_t size, hr_flaw *flaw)
{
    ssize_t got = recv(connection->fd, buffer, size, 0);
    if (got > 0)
        return (size_t)got;
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    connection->ended = true;
    pthread_mutex_lock(&connection->lock);
    if (got < 0 || connection->reset)
        *flaw = HR_FLAW_RESET;
    pthread_mutex_unlock(&connection->lock);
    return 0;
}

/* A failure here ends only the sending: what the peer sent before it went can still be read. */
static void send_owed(hr_connection *connection)
{
    static const char acks[] = FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(ACK)))));
    while (connection->owed > 0) {
        size_t begun = (ACK_SIZE - connection->owed % ACK_SIZE) % ACK_SIZE;
        size_t size = MIN(connection->owed, sizeof acks - 1 - begun);
        int more = size < connection->owed ? MSG_MORE : 0;
        ssize_t sent = send(connection->fd, acks + begun, size, MSG_NOSIGNAL | more);
        if (sent >= 0) {
            connection->owed -= (size_t)sent;
        } else if (errno == EAGAIN || errno == EINTR) {
            return;
        } else {
            connection->reset |= errno != EPIPE; /* EPIPE: the peer's clean end came first */
            connection->silenced = true;
            connection->owed = 0;
        }
    }
}

static bool settle_locked(hr_connection *connection)
{
    send_owed(connection);
    bool done = connection->framed && connection->commits == 0 && connection->owed == 0;
    if (done || (connection->silenced && connection->owed == 0))
        shutdown(connection->fd, SHUT_WR);
    /* One that is done is writable, which brings the listener round to free it. */
    watch(connection,
          (connection->framed ? 0 : EPOLLIN) | (done || connection->owed > 0 ? EPOLLOUT : 0));
    return done;
}

bool hr_connection_settle(hr_connection *connection)
{
    pthread_mutex_lock(&connection->lock);
    connection->framed = connection->ended;
    bool done = settle_locked(connection);
    pthread_mutex_unlock(&connection->lock);
    return done;
}

static void keep_promise(void *data, bool durable)
{
    g_autofree promise *made = data;
    hr_connection *connection = made->connection;
    pthread_mutex_lock(&connection->lock);
    connection->commits--;
    /* Senders match acknowledgements to lines by counting, so none may follow a gap. */
    connection->silenced |= !durable;
    if (!connection->silenced)
        connection->owed += made->lines * ACK_SIZE;
    settle_locked(connection);
    pthread_mutex_unlock(&connection->lock);
}

void hr_connection_acknowledge(hr_connection *connection, hr_session *session, size_t lines)
{
    pthread_mutex_lock(&connection->lock);
    connection->commits++;
    pthread_mutex_unlock(&connection->lock);
    promise *made = g_new(promise, 1);
    *made = (promise){connection, lines};
    hr_session_after_commit(session, keep_promise, made);
}
