#include "support/test.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "clients/thrift/idl.h"
#include "clients/thrift/rpc.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define BYTES(literal) ((hr_bytes){literal, sizeof(literal) - 1})

HR_THRIFT_MESSAGE(point, (1, x, REQUIRED, I32));
HR_THRIFT_MESSAGE(sample, (1, flag, REQUIRED, BOOL), (2, small, OPTIONAL, I16),
                  (3, ratio, REQUIRED, DOUBLE), (4, flags, LIST, BOOL),
                  (5, labels, MAP, STRUCT, hr_thrift_pair), (6, absent, OPTIONAL, STRUCT, point),
                  (40, rest, OPTIONAL, RAW));

/* Both are spelt out from the protocols' specifications. */
static const char BINARY[] = "\x02\0\x01\x01"
                             "\x06\0\x02\xff\xfe"
                             "\x04\0\x03\x3f\xf8\0\0\0\0\0\0"
                             "\x0f\0\x04\x02\0\0\0\x02\x01\0"
                             "\x0d\0\x05\x0b\x0b\0\0\0\x01\0\0\0\x01k\0\0\0\x01v"
                             "\x0c\0\x28\0"
                             "\0";
static const char COMPACT[] = "\x11"
                              "\x14\x03"
                              "\x17\0\0\0\0\0\0\xf8\x3f"
                              "\x19\x21\x01\x02"
                              "\x1b\x01\x88\x01k\x01v"
                              "\x0c\x50\0"
                              "\0";

static void check_protocol(hr_bytes encoded, __typeof__(hr_thrift_read_binary) *read,
                           __typeof__(hr_thrift_write_binary) *write)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    sample message;
    hr_error error;
    assert_true(read(&(hr_reader){encoded}, &sample_layout, &message, arena, &error));
    assert_true(message.flag == 1 && message.small.value == -2 && message.ratio == 1.5);
    assert_true(message.flags.count == 2 && message.flags.items[0] && !message.flags.items[1]);
    assert_bytes_equal(message.labels.items->value, "v");
    assert_true(!message.absent && message.rest.size == 1);
    g_auto(hr_buffer) out = {0};
    write(&out, &sample_layout, &message);
    assert_true(hr_bytes_equal(hr_buffer_bytes(&out), encoded));

    for (size_t size = 0; size < encoded.size; size++) {
        hr_reader part = {{encoded.data, size}};
        assert_false(read(&part, &sample_layout, &message, arena, &error));
        assert_true(part.failed);
    }
    hr_reader unknown = {encoded};
    assert_true(read(&unknown, &(hr_thrift_struct){0}, &message, arena, &error));
    assert_int_equal(unknown.rest.size, 0);
}

static void both_protocols_read_write_and_skip(void **state)
{
    (void)state;
    check_protocol(BYTES(BINARY), hr_thrift_read_binary, hr_thrift_write_binary);
    check_protocol(BYTES(COMPACT), hr_thrift_read_compact, hr_thrift_write_compact);
}

/* ---- Calls ---- */

#define REPLY "\x80\x01\0\x02\0\0\0\x01m\0\0\0\x01"
#define SEVEN "\x0c\0\0\x08\0\x01\0\0\0\x07\0\0"
#define WELCOME "\x05\0\0\0\0"

typedef struct exchange {
    bool succeeded;
    int64_t x;
    int thrown;
    hr_error error;
} exchange;

/* The server says `script`, and then nothing. */
static exchange call_server(hr_bytes script, const char *user)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_equal(write(ends[1], script.data, script.size), script.size);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    exchange result = {0};
    point answer = {0};
    hr_rpc_options options = {.user = user, .password = "p"};
    g_autoptr(hr_rpc) rpc = hr_rpc_log_in((hr_tcp){ends[0]}, &options, &result.error);
    hr_rpc_call call = {"m", &point_layout, &(point){1}, false, &point_layout, &answer};
    result.succeeded = rpc && hr_rpc_invoke(rpc, &call, 1, arena, &result.error);
    result.x = answer.x;
    result.thrown = call.thrown;
    close(ends[1]);
    return result;
}

static void a_reply_may_be_bare_or_span_frames(void **state)
{
    (void)state;
    assert_int_equal(call_server(BYTES(REPLY SEVEN), NULL).x, 7);
    assert_int_equal(call_server(BYTES(WELCOME "\0\0\0\x0d" REPLY "\0\0\0\x0c" SEVEN), "u").x, 7);
}

static void failures_say_what_happened(void **state)
{
    (void)state;
    const struct {
        hr_bytes script;
        const char *user, *message;
        int thrown;
    } cases[] = {
        {BYTES(REPLY "\x0c\0\x02\x0b\0\x01\0\0\0\x04gone\0\0"), NULL, "gone", 2},
        {BYTES("\x80\x01\0\x03\0\0\0\x01m\0\0\0\x01\x08\0\x02\0\0\0\x01\0"), NULL, "no cause",
         HR_RPC_NO_SUCH_METHOD},
        {BYTES("\x80\x01\0\x02\0\0\0\x01m\0\0\0\x02" SEVEN), NULL, "another call"},
        {BYTES("HTTP/1.1 400"), NULL, "another protocol"},
        {BYTES("HTTP/1.1 400"), "u", "another protocol"},
        {BYTES("\x03\0\0\0\x02no"), "u", "refused the login: no"},
        {BYTES(WELCOME "\x7f\0\0\0"), "u", "larger than 256 MiB"},
        {BYTES(REPLY "\x0b\0\0\x7f\0\0\0"), NULL, "larger than 256 MiB"},
        {BYTES(REPLY "\0"), NULL, "cannot read the reply to m"},
        {BYTES(REPLY "\x0c"), NULL, "timed out"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        exchange result = call_server(cases[i].script, cases[i].user);
        assert_false(result.succeeded);
        assert_contains(result.error.message, cases[i].message);
        assert_int_equal(result.thrown, cases[i].thrown);
    }
}

static bool always(const void *owner)
{
    return !owner;
}

static void a_wait_can_be_cancelled(void **state)
{
    (void)state;
    hr_cancel_when(always, NULL);
    assert_int_equal(call_server(BYTES(""), "u").error.code, ECANCELED);
    hr_cancel_when(NULL, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_protocols_read_write_and_skip),
        cmocka_unit_test(a_reply_may_be_bare_or_span_frames),
        cmocka_unit_test(failures_say_what_happened),
        cmocka_unit_test(a_wait_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
