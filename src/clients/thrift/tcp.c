#include "clients/thrift/tcp.h"

#include "base/library.h"
#include "clients/sql/driver.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 256 * 1024
};

/* clang-format off */
#define TLS_FUNCTIONS(X) \
    X(TLS_client_method) X(SSL_CTX_new) X(SSL_CTX_free) X(SSL_CTX_load_verify_file) \
    X(SSL_CTX_set_default_verify_paths) X(SSL_new) X(SSL_free) X(SSL_ctrl) X(SSL_set_fd) \
    X(SSL_set_verify) X(SSL_set1_host) X(SSL_connect) X(SSL_read) X(SSL_write) X(SSL_get_error) \
    X(SSL_get_verify_result) X(X509_verify_cert_error_string) X(ERR_peek_error) \
    X(ERR_clear_error) X(ERR_reason_error_string)
/* clang-format on */

static struct {
    TLS_FUNCTIONS(HR_LIBRARY_MEMBER)
} ssl;
static hr_library library = {"libssl.so.3", "libssl3", TLS_FUNCTIONS(HR_LIBRARY_NAME)};

static bool connect_to(hr_tcp *self, const struct addrinfo *address, hr_error *error)
{
    self->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (self->fd < 0 ||
        (connect(self->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        return hr_fail_errno(error, errno, "cannot connect");
    if (!hr_db_wait(self->fd, POLLOUT, self->deadline_ms, error))
        return false;
    int code = 0;
    getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    if (code)
        return hr_fail_errno(error, code, "cannot connect");
    setsockopt(self->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    hr_db_watch_peer(self->fd);
    return true;
}

bool hr_tcp_connect(hr_tcp *self, const char *host, int port, int64_t deadline_ms, hr_error *error)
{
    *self = (hr_tcp){-1, NULL, deadline_ms};
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found = NULL;
    int code = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code)
        return hr_fail(error, "cannot find the host: %s", gai_strerror(code));
    bool connected = false;
    for (const struct addrinfo *address = found; address && !connected;
         address = address->ai_next) {
        hr_tcp_close(self);
        connected = connect_to(self, address, error);
    }
    freeaddrinfo(found);
    return connected;
}

static bool fail_closed(hr_error *error)
{
    hr_fail(error, "the server closed the connection");
    error->code = ECONNRESET;
    return false;
}

/* After a call that moved no bytes and gave `result`: waits until it is worth repeating. */
static bool await(hr_tcp *self, int result, int events, hr_error *error)
{
    if (!self->tls && result < 0 && errno != EAGAIN && errno != EINTR)
        return hr_fail_errno(error, errno, "lost the connection");
    if (!self->tls)
        return result ? hr_db_wait(self->fd, events, self->deadline_ms, error) : fail_closed(error);
    int want = ssl.SSL_get_error(self->tls, result);
    if (want == SSL_ERROR_WANT_READ || want == SSL_ERROR_WANT_WRITE)
        return hr_db_wait(self->fd, want == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT,
                          self->deadline_ms, error);
    long verdict = ssl.SSL_get_verify_result(self->tls);
    if (verdict != X509_V_OK)
        return hr_fail(error, "the server's certificate is not trusted: %s",
                       ssl.X509_verify_cert_error_string(verdict));
    const char *reason = ssl.ERR_reason_error_string(ssl.ERR_peek_error());
    ssl.ERR_clear_error();
    return reason ? hr_fail(error, "TLS failed: %s", reason) : fail_closed(error);
}

bool hr_tcp_secure(hr_tcp *self, const char *host, const char *authorities, hr_error *error)
{
    if (!hr_library_load(&library, &ssl, error))
        return false;
    SSL_CTX *context = ssl.SSL_CTX_new(ssl.TLS_client_method());
    bool trusting = context && (authorities ? ssl.SSL_CTX_load_verify_file(context, authorities)
                                            : ssl.SSL_CTX_set_default_verify_paths(context));
    self->tls = trusting ? ssl.SSL_new(context) : NULL;
    ssl.SSL_CTX_free(context);
    ssl.ERR_clear_error();
    if (!trusting && authorities)
        return hr_fail(error,
                       "cannot read certificates from %s; it must be a PEM file, which "
                       "`keytool -exportcert -rfc` makes from a Java trust store",
                       authorities);
    if (!self->tls || !ssl.SSL_set_fd(self->tls, self->fd) || !ssl.SSL_set1_host(self->tls, host))
        return hr_fail(error, "cannot set up TLS");
    ssl.SSL_set_verify(self->tls, SSL_VERIFY_PEER, NULL);
    ssl.SSL_ctrl(self->tls, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    if (!g_hostname_is_ip_address(host))
        ssl.SSL_ctrl(self->tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                     (void *)host);
    for (int result; (result = ssl.SSL_connect(self->tls)) != 1;)
        if (!await(self, result, POLLIN, error))
            return false;
    return true;
}

void hr_tcp_close(hr_tcp *self)
{
    if (self->tls)
        ssl.SSL_free(g_steal_pointer(&self->tls));
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

bool hr_tcp_send(hr_tcp *self, hr_bytes bytes, hr_error *error)
{
    while (bytes.size) {
        size_t size = MIN(bytes.size, CHUNK_BYTES);
        int sent = self->tls ? ssl.SSL_write(self->tls, bytes.data, (int)size)
                             : (int)send(self->fd, bytes.data, size, MSG_NOSIGNAL);
        if (sent > 0)
            bytes = (hr_bytes){bytes.data + sent, bytes.size - (size_t)sent};
        else if (!await(self, sent, POLLOUT, error))
            return false;
    }
    return true;
}

bool hr_tcp_receive(hr_tcp *self, hr_buffer *into, size_t least, size_t most, hr_error *error)
{
    for (size_t added = 0; added < least;) {
        size_t size = MIN(most - added, CHUNK_BYTES);
        char *end = hr_buffer_reserve(into, size);
        int got =
            self->tls ? ssl.SSL_read(self->tls, end, (int)size) : (int)recv(self->fd, end, size, 0);
        if (got > 0) {
            added += (size_t)got;
            into->size += (size_t)got;
        } else if (!await(self, got, POLLIN, error)) {
            return false;
        }
    }
    return true;
}
