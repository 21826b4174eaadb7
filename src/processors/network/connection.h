/* One sender's TCP connection: its place in an epoll set, and the acknowledgements it is owed.
 * The listener owns it. A commit's thread only sends acknowledgements and changes what epoll
 * waits for, so an event never names a connection that is gone. */
#pragma once

#include "processors/network/framing.h"
#include "processors/network/sockets.h"

#include <headrace/processor.h>

#include <pthread.h>

typedef struct hr_connection {
    int fd, epoll;
    hr_origin origin;
    hr_framer framer;
    GList link; /* in the listener's list */
    bool ended; /* nothing more will be read */

    pthread_mutex_t lock; /* guards the rest */
    uint32_t watched;     /* the epoll events asked for */
    bool framed;          /* it has ended, and its last line's acknowledgement is awaited */
    bool reset;           /* a send met the reset, so a read will see a clean end */
    bool silenced;        /* no further line can be acknowledged */
    unsigned commits;     /* awaited */
    uint64_t owed;        /* bytes of acknowledgement that the socket has not yet taken */
} hr_connection;

/* Takes over `fd`. Its epoll events carry the connection's address. NULL if epoll refuses it. */
hr_connection *hr_connection_new(int fd, int epoll, hr_origin origin);
void hr_connection_free(hr_connection *connection);

/* Returns how many bytes were read. At the end of the stream sets `ended`, and `flaw` too unless
 * the end was clean. */
size_t hr_connection_read(hr_connection *connection, char *buffer, size_t size, hr_flaw *flaw);
/* Sends "OK\n" for each of `lines` once the session is durable. */
void hr_connection_acknowledge(hr_connection *connection, hr_session *session, size_t lines);
/* Follows each read. Sends what it can of what is owed. True once there is nothing left to read or
 * send. */
bool hr_connection_settle(hr_connection *connection);
