#include "clients/thrift/rpc.h"

#include "base/clock.h"
#include "clients/thrift/idl.h"

#include <errno.h>
#include <poll.h>

enum {
    MAX_CHALLENGE_BYTES = 1 << 20,
    MAX_CHALLENGES = 8,
    UNKNOWN_METHOD = 1
};
enum {
    SASL_START = 1,
    SASL_OK,
    SASL_BAD,
    SASL_ERROR,
    SASL_COMPLETE
};
enum {
    MESSAGE_CALL = 1,
    MESSAGE_REPLY,
    MESSAGE_EXCEPTION
};
static const uint32_t VERSION = 0x80010000;

struct hr_rpc {
    hr_tcp socket;
    bool framed, broken;
    hr_kerberos *kerberos; /* after the login, only if frames are wrapped */
    uint32_t sequence;
};

/* Every exception that Hive declares has its message first, as Thrift's own has. */
HR_THRIFT_MESSAGE(exception, (1, message, OPTIONAL, BINARY));
HR_THRIFT_MESSAGE(refusal, (1, message, OPTIONAL, BINARY), (2, kind, OPTIONAL, I32));
HR_THRIFT_MESSAGE(outcome, (0, result, OPTIONAL, RAW), (1, first, OPTIONAL, STRUCT, exception),
                  (2, second, OPTIONAL, STRUCT, exception), (3, third, OPTIONAL, STRUCT, exception),
                  (4, fourth, OPTIONAL, STRUCT, exception),
                  (5, fifth, OPTIONAL, STRUCT, exception));

static void put_word(hr_buffer *out, size_t word)
{
    hr_put_u32(out, GUINT32_SWAP_LE_BE((uint32_t)word));
}

static uint32_t word_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT32_FROM_BE(word);
}

static bool fail_foreign(hr_error *error)
{
    return hr_fail(error, "the server answered in another protocol; check the port, and whether it "
                          "expects TLS or another kind of login");
}

/* `status` is a login message's, or 0 for a frame of data. */
static bool send_frame(hr_rpc *self, char status, hr_bytes payload, hr_error *error)
{
    g_auto(hr_buffer) frame = {0};
    hr_put_raw(&frame, &status, status != 0);
    put_word(&frame, payload.size);
    hr_put_raw(&frame, payload.data, payload.size);
    return hr_tcp_send(&self->socket, hr_buffer_bytes(&frame), error);
}

static bool receive_frame(hr_rpc *self, size_t most, hr_buffer *out, hr_error *error)
{
    g_auto(hr_buffer) word = {0};
    if (!hr_tcp_receive(&self->socket, &word, 4, 4, error))
        return false;
    size_t size = word_at(word.data);
    if (!size && most > MAX_CHALLENGE_BYTES)
        return fail_foreign(error);
    return size <= most ? hr_tcp_receive(&self->socket, out, size, size, error)
                        : hr_fail(error, "the server's reply is larger than %zu MiB", most >> 20);
}

/* ---- Logging in ---- */

static bool receive_challenge(hr_rpc *self, hr_buffer *challenge, bool *complete, hr_error *error)
{
    challenge->size = 0;
    if (!hr_tcp_receive(&self->socket, challenge, 1, 1, error))
        return false;
    char status = challenge->data[--challenge->size];
    if (status < SASL_OK || status > SASL_COMPLETE)
        return fail_foreign(error);
    if (!receive_frame(self, MAX_CHALLENGE_BYTES, challenge, error))
        return false;
    *complete = status == SASL_COMPLETE;
    if (*complete || status == SASL_OK)
        return true;
    hr_fail(error, "the server refused the login: %.*s", (int)challenge->size, challenge->data);
    error->code = EACCES;
    return false;
}

static bool log_in_plain(hr_rpc *self, const hr_rpc_options *options, hr_error *error)
{
    g_auto(hr_buffer) message = {0};
    hr_put_raw(&message, "", 1);
    hr_put_raw(&message, options->user, strlen(options->user) + 1);
    hr_put_raw(&message, options->password, strlen(options->password));
    bool complete = false;
    return send_frame(self, SASL_START, hr_bytes_of("PLAIN"), error) &&
           send_frame(self, SASL_COMPLETE, hr_buffer_bytes(&message), error) &&
           receive_challenge(self, &message, &complete, error) && (complete || fail_foreign(error));
}

static bool log_in_kerberos(hr_rpc *self, const hr_rpc_options *options, hr_error *error)
{
    g_autoptr(GString) principal = g_string_new(options->principal);
    g_autofree char *host = g_ascii_strdown(options->host, -1);
    g_string_replace(principal, "_HOST", host, 1);
    self->kerberos = hr_kerberos_new(principal->str, options->least_protection, error);
    if (!self->kerberos || !send_frame(self, SASL_START, hr_bytes_of("GSSAPI"), error))
        return false;
    g_auto(hr_buffer) challenge = {0};
    hr_protection agreed = 0;
    bool complete = false;
    for (int round = 0; round < MAX_CHALLENGES && !agreed && !complete; round++) {
        g_auto(hr_buffer) answer = {0};
        if (!hr_kerberos_answer(self->kerberos, hr_buffer_bytes(&challenge), &answer, error))
            return false;
        agreed = hr_kerberos_protection(self->kerberos);
        if (!send_frame(self, agreed ? SASL_COMPLETE : SASL_OK, hr_buffer_bytes(&answer), error) ||
            !receive_challenge(self, &challenge, &complete, error))
            return false;
    }
    if (agreed == HR_PROTECT_LOGIN)
        g_clear_pointer(&self->kerberos, hr_kerberos_free);
    return (agreed && complete) || hr_fail(error, "the server did not prove who it is");
}

hr_rpc *hr_rpc_log_in(hr_tcp socket, const hr_rpc_options *options, hr_error *error)
{
    g_autoptr(hr_rpc) self = g_new(hr_rpc, 1);
    *self = (hr_rpc){socket, options->principal || options->user};
    if (self->framed &&
        !(options->principal ? log_in_kerberos : log_in_plain)(self, options, error))
        return NULL;
    return g_steal_pointer(&self);
}

hr_rpc *hr_rpc_connect(const hr_rpc_options *options, hr_error *error)
{
    hr_tcp socket;
    int64_t deadline_ms = hr_clock_steady_ms() + options->timeout_ms;
    if (hr_tcp_connect(&socket, options->host, options->port, deadline_ms, error) &&
        (!options->tls || hr_tcp_secure(&socket, options->host, options->authorities, error)))
        return hr_rpc_log_in(socket, options, error);
    hr_tcp_close(&socket);
    return NULL;
}

void hr_rpc_close(hr_rpc *self)
{
    if (!self)
        return;
    hr_tcp_close(&self->socket);
    g_clear_pointer(&self->kerberos, hr_kerberos_free);
    g_free(self);
}

bool hr_rpc_is_usable(const hr_rpc *self)
{
    return !self->broken && poll(&(struct pollfd){self->socket.fd, POLLRDHUP}, 1, 0) <= 0;
}

/* ---- Calling ---- */

static bool send_call(hr_rpc *self, const hr_rpc_call *call, hr_error *error)
{
    g_auto(hr_buffer) message = {0}, wrapped = {0};
    put_word(&message, VERSION | MESSAGE_CALL);
    put_word(&message, strlen(call->method));
    hr_put_raw(&message, call->method, strlen(call->method));
    put_word(&message, ++self->sequence);
    hr_thrift_field argument = {1,           "request", 0, HR_THRIFT_REQUIRED, HR_THRIFT_STRUCT,
                                call->layout};
    hr_thrift_struct arguments = {call->layout->size, &argument, 1};
    hr_thrift_write_binary(&message, call->spread ? call->layout : &arguments, call->request);
    hr_bytes bytes = hr_buffer_bytes(&message);
    if (self->kerberos)
        return hr_kerberos_wrap(self->kerberos, bytes, &wrapped, error) &&
               send_frame(self, 0, hr_buffer_bytes(&wrapped), error);
    return self->framed ? send_frame(self, 0, bytes, error)
                        : hr_tcp_send(&self->socket, bytes, error);
}

/* A reply as it arrives. Nothing says how long it is but its own structure. */
typedef struct arrival {
    hr_rpc *rpc;
    hr_buffer bytes;
    hr_error *error;
} arrival;

static bool receive_more(arrival *self)
{
    hr_rpc *rpc = self->rpc;
    g_auto(hr_buffer) wrapped = {0};
    if (rpc->kerberos)
        return receive_frame(rpc, HR_RPC_MAX_BYTES, &wrapped, self->error) &&
               hr_kerberos_unwrap(rpc->kerberos, hr_buffer_bytes(&wrapped), &self->bytes,
                                  self->error);
    return rpc->framed
               ? receive_frame(rpc, HR_RPC_MAX_BYTES, &self->bytes, self->error)
               : hr_tcp_receive(&rpc->socket, &self->bytes, 1, HR_RPC_MAX_BYTES, self->error);
}

static bool refill(void *source, hr_reader *in, size_t size)
{
    arrival *self = source;
    size_t passed = self->bytes.size - in->rest.size;
    if (passed + size > HR_RPC_MAX_BYTES)
        return hr_fail(self->error, "the server's reply is larger than %d MiB",
                       HR_RPC_MAX_BYTES >> 20);
    while (self->bytes.size < passed + size)
        if (!receive_more(self))
            return false;
    in->rest = (hr_bytes){self->bytes.data + passed, self->bytes.size - passed};
    return true;
}

static bool fail_malformed(const hr_rpc_call *call, const hr_error *flaw, hr_error *error)
{
    return hr_fail(error, "cannot read the reply to %s: %s", call->method, flaw->message);
}

/* Sets `body` to the struct that follows the reply's header. */
static bool receive_reply(arrival *self, const hr_rpc_call *call, uint32_t *type, hr_reader *body)
{
    size_t name_size = strlen(call->method), header_size = 12 + name_size;
    hr_reader in = {0};
    hr_error flaw;
    if (!refill(self, &in, 4))
        return false;
    *type = word_at(in.rest.data) ^ VERSION;
    if (*type != MESSAGE_REPLY && *type != MESSAGE_EXCEPTION)
        return fail_foreign(self->error);
    if (!refill(self, &in, header_size))
        return false;
    const char *header = hr_get_raw(&in, header_size).data;
    if (word_at(header + 4) != name_size ||
        word_at(header + header_size - 4) != self->rpc->sequence)
        return hr_fail(self->error, "the server answered another call than %s", call->method);
    if (!hr_thrift_skip_binary(&in, refill, self, &flaw))
        return !in.failed && fail_malformed(call, &flaw, self->error);
    *body = (hr_reader){{self->bytes.data + header_size, self->bytes.size - header_size}};
    self->rpc->broken = in.rest.size != 0;
    return true;
}

static bool fail_thrown(const hr_rpc_call *call, hr_bytes message, hr_error *error)
{
    return message.size ? hr_fail(error, "%.*s", (int)message.size, message.data)
                        : hr_fail(error, "%s failed, and the server gave no cause", call->method);
}

static bool read_refusal(hr_rpc_call *call, hr_reader body, hr_arena *arena, hr_error *error)
{
    refusal reply;
    hr_error flaw;
    if (!hr_thrift_read_binary(&body, &refusal_layout, &reply, arena, &flaw))
        return fail_malformed(call, &flaw, error);
    call->thrown = reply.kind.value == UNKNOWN_METHOD ? HR_RPC_NO_SUCH_METHOD : 0;
    return fail_thrown(call, reply.message, error);
}

static bool read_outcome(hr_rpc_call *call, hr_reader body, hr_arena *arena, hr_error *error)
{
    outcome reply;
    hr_error flaw;
    if (!hr_thrift_read_binary(&body, &outcome_layout, &reply, arena, &flaw))
        return fail_malformed(call, &flaw, error);
    const exception *thrown[] = {reply.first, reply.second, reply.third, reply.fourth, reply.fifth};
    for (int i = 0; i < (int)G_N_ELEMENTS(thrown); i++) {
        if (thrown[i]) {
            call->thrown = i + 1;
            return fail_thrown(call, thrown[i]->message, error);
        }
    }
    call->encoded = reply.result.data ? reply.result : hr_bytes_of("");
    return !call->result_layout ||
           hr_thrift_read_binary(&(hr_reader){call->encoded}, call->result_layout, call->result,
                                 arena, &flaw) ||
           fail_malformed(call, &flaw, error);
}

bool hr_rpc_invoke(hr_rpc *self, hr_rpc_call *call, int64_t timeout_ms, hr_arena *arena,
                   hr_error *error)
{
    call->thrown = 0;
    if (self->broken)
        return hr_fail(error, "the connection is broken");
    self->broken = true; /* until the whole reply is here */
    self->socket.deadline_ms = timeout_ms ? hr_clock_steady_ms() + timeout_ms : 0;
    arrival reply = {self, .error = error};
    uint32_t type = 0;
    hr_reader body = {0};
    if (!send_call(self, call, error) || !receive_reply(&reply, call, &type, &body)) {
        hr_buffer_clear(&reply.bytes);
        return false;
    }
    hr_arena_adopt(arena, reply.bytes.data, reply.bytes.capacity);
    return (type == MESSAGE_REPLY ? read_outcome : read_refusal)(call, body, arena, error);
}
