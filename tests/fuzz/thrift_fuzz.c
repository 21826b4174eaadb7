/* Whatever a server says is refused or understood: as a login and a reply, and as a result. */
#include "base/arena.h"
#include "clients/sql/hiveserver_rows.h"
#include "clients/thrift/idl.h"
#include "clients/thrift/rpc.h"

#include <sys/socket.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

HR_THRIFT_MESSAGE(answer, (1, flag, OPTIONAL, BOOL), (2, numbers, LIST, DOUBLE),
                  (3, labels, MAP, STRUCT, hr_thrift_pair), (4, rest, OPTIONAL, RAW));

static void listen_to(hr_bytes script, bool framed, hr_arena *arena)
{
    int ends[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    g_assert(write(ends[1], script.data, script.size) >= 0 && shutdown(ends[1], SHUT_WR) == 0);
    hr_error error;
    hr_rpc_options options = {.user = framed ? "u" : NULL, .password = "p"};
    g_autoptr(hr_rpc) rpc = hr_rpc_log_in((hr_tcp){ends[0]}, &options, &error);
    static const answer nothing;
    answer result;
    hr_rpc_call call = {"", &answer_layout, &nothing, false, &answer_layout, &result};
    if (rpc && hr_rpc_invoke(rpc, &call, 0, arena, &error)) {
        g_auto(hr_buffer) again = {0};
        hr_thrift_write_binary(&again, &answer_layout, &result);
    }
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1)
        return 0;
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_bytes input = {(const char *)data + 1, size - 1};
    listen_to(input, data[0] & 1, arena);

    hr_error error;
    hr_field column = {"c", (data[0] >> 1) % HR_FIELD_LIST, true, .precision = 9, .scale = 6};
    hr_field schema = {"", HR_FIELD_STRUCT, .children = &column, .child_count = 1};
    hr_hiveserver_schema(input, arena, &error);
    hr_hiveserver_rows(input, &schema, arena, &(hr_db_rows){0}, &error);
    return 0;
}
