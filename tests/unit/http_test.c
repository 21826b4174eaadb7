/* The HTTP client, against a loopback server that answers once from a script. */
#include "clients/http/http.h"

#include "base/cancel.h"
#include "support/test.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

typedef struct server {
    const char *answers_after, *answer;
    int listener;
    char url[64];
    GString *heard;
    pthread_t thread;
} server;

static void *serve(void *pointer)
{
    server *self = pointer;
    int client = accept(self->listener, NULL, NULL);
    char piece[4096];
    for (ssize_t size; (size = read(client, piece, sizeof piece)) > 0;) {
        g_string_append_len(self->heard, piece, size);
        if (self->answer && strstr(self->heard->str, self->answers_after)) {
            send(client, self->answer, strlen(self->answer), MSG_NOSIGNAL);
            break;
        }
    }
    close(client);
    return NULL;
}

static void start(server *self)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    self->listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(self->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(self->listener, 1), 0);
    getsockname(self->listener, (struct sockaddr *)&address, &size);
    g_snprintf(self->url, sizeof self->url, "http://127.0.0.1:%d/a?token=hunter2",
               ntohs(address.sin_port));
    self->heard = g_string_new(NULL);
    pthread_create(&self->thread, NULL, serve, self);
}

/* Returns what it heard. */
static char *stop(server *self)
{
    shutdown(self->listener, SHUT_RDWR);
    pthread_join(self->thread, NULL);
    close(self->listener);
    return g_string_free(self->heard, false);
}

static void a_body_is_streamed_and_a_refusal_can_be_read(G_GNUC_UNUSED void **state)
{
    server peer = {"\r\n0\r\n\r\n", "HTTP/1.1 401 No\r\nConnection: close\r\nX-Why: a\r\n\r\nwho?"};
    start(&peer);
    hr_error error;
    hr_http *http = hr_http_start(
        &(hr_http_request){"POST", peer.url, .streams_body = true, .user = "a", .password = "b"},
        &error);
    assert_true(hr_http_send(http, hr_bytes_of("one"), &error));
    assert_true(hr_http_send(http, hr_bytes_of("three"), &error));
    assert_true(hr_http_await(http, &error));
    assert_int_equal(hr_http_status(http), 401);
    assert_string_equal(hr_http_header(http, "x-why"), "a");
    g_autoptr(GString) body = hr_http_receive_all(http, 4, &error);
    assert_string_equal(body->str, "who?");
    hr_http_close(http);
    g_autofree char *heard = stop(&peer);
    assert_contains(heard, "Authorization: Basic YTpi\r\n");
    assert_contains(heard, "\r\n\r\n3\r\none\r\n5\r\nthree\r\n0\r\n\r\n");
}

static void assert_call_fails(const char *answer, int code)
{
    server peer = {"\r\n\r\n", answer};
    start(&peer);
    hr_error error;
    hr_http *http =
        hr_http_call(&(hr_http_request){.url = peer.url, .stall_ms = answer ? 0 : 50}, &error);
    assert_true(!http || !hr_http_receive_all(http, 4, &error));
    assert_int_equal(error.code, code);
    assert_null(strstr(error.message, "hunter2"));
    hr_http_close(http);
    g_free(stop(&peer));
}

static bool always(G_GNUC_UNUSED const void *owner)
{
    return true;
}

static void a_reply_that_is_not_whole_is_a_failure(G_GNUC_UNUSED void **state)
{
    assert_call_fails("HTTP/1.1 200 OK\r\nServer: a\r\n", ECONNRESET);
    assert_call_fails("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab", ECONNRESET);
    assert_call_fails("HTTP/1.0 200 OK\r\n\r\nabcde", EFBIG);
    assert_call_fails(NULL, ETIMEDOUT);
    hr_cancel_when(always, NULL);
    assert_call_fails(NULL, ECANCELED);
    hr_cancel_when(NULL, NULL);
}

static void text_cannot_become_syntax(G_GNUC_UNUSED void **state)
{
    const char *const headers[] = {"A: b\r\nC: d", NULL};
    const hr_http_request requests[] = {
        {"GET", "http://127.0.0.1:1/", headers},
        {"GET /other", "http://127.0.0.1:1/"},
        {"GET", "file:///dev/null"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        assert_null(hr_http_start(&requests[i], &(hr_error){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_body_is_streamed_and_a_refusal_can_be_read),
        cmocka_unit_test(a_reply_that_is_not_whole_is_a_failure),
        cmocka_unit_test(text_cannot_become_syntax),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
