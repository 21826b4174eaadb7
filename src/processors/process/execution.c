#include "processors/process/execution.h"

#include "base/secrets.h"
#include "base/units.h"

enum {
    ERRORS_SHOWN = 4000,
    ERRORS_KEPT = 4 * ERRORS_SHOWN, /* so that a secret is masked before it can be cut in two */
};

typedef struct observer {
    hr_session *session;
    hr_error_log *log;
    GString *errors; /* the last of them */
} observer;

static void take_errors(void *data, hr_bytes errors)
{
    observer *self = data;
    if (self->log)
        hr_error_log_write(self->log, errors);
    g_string_append_len(self->errors, errors.data, (gssize)errors.size);
    if (self->errors->len > ERRORS_KEPT)
        g_string_erase(self->errors, 0, (gssize)(self->errors->len - ERRORS_KEPT));
}

static bool is_cancelled(void *data)
{
    return hr_session_must_return(((observer *)data)->session);
}

static hr_bytes shown_errors(const GString *errors, hr_session *session)
{
    hr_bytes text =
        hr_secrets_mask((hr_bytes){errors->str, errors->len}, hr_session_scratch(session));
    while (text.size && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    size_t start = text.size - MIN(text.size, ERRORS_SHOWN);
    while (start > 0 && start < text.size && (text.data[start] & 0xc0) == 0x80)
        start++; /* to a whole character */
    return hr_arena_copy(hr_session_arena(session),
                         (hr_bytes){text.data + start, text.size - start});
}

static char *describe_failure(const hr_invocation *invocation, const hr_execution *execution)
{
    g_autofree char *limit = NULL;
    switch (execution->outcome) {
    case HR_RUN_TIMED_OUT:
        limit = hr_format_duration(invocation->timeout_ms);
        return g_strdup_printf("was ended at its timeout of %s", limit);
    case HR_RUN_OVERFLOWED:
        limit = hr_format_size(invocation->max_output);
        return g_strdup_printf("wrote more than its max_output of %s", limit);
    case HR_RUN_CANCELLED:
        return g_strdup("was ended because Headrace is stopping");
    default:
        return hr_exit_describe(execution->ending);
    }
}

hr_bytes hr_session_adopt(hr_session *session, hr_buffer *buffer)
{
    size_t size = buffer->size;
    char *block = g_realloc(buffer->data, size + 1);
    *buffer = (hr_buffer){0};
    hr_arena_adopt(hr_session_arena(session), block, size + 1);
    return (hr_bytes){block, size};
}

hr_execution hr_execute(const hr_invocation *invocation, const hr_command *command,
                        hr_session *session, hr_error_log *log)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    hr_run_options options = {invocation->timeout_ms, invocation->max_output, take_errors,
                              is_cancelled, &(observer){session, log, errors}};
    hr_buffer output = {0};
    hr_execution result = {0};
    result.outcome = hr_process_run(command, &options, &output, &result.ending, &result.start);
    if (result.outcome == HR_RUN_NOT_STARTED)
        return result;
    if (log)
        hr_error_log_end_line(log);
    result.output = hr_session_adopt(session, &output);
    result.errors = shown_errors(errors, session);
    if (result.outcome != HR_RUN_ENDED || !hr_invocation_succeeded(invocation, result.ending)) {
        g_autofree char *failure = describe_failure(invocation, &result);
        result.cause =
            hr_arena_printf(hr_session_arena(session), "\"%s\" %s%s%s", command->arguments[0],
                            failure, result.errors.size ? ": " : "", result.errors.data);
    }
    return result;
}

static void set_masked(hr_session *session, hr_batch *batch, const char *name, const char *text)
{
    hr_bytes masked = hr_secrets_mask(hr_bytes_of(text), hr_session_scratch(session));
    hr_batch_set_attribute(batch, name,
                           hr_column_constant(hr_arena_copy(hr_session_arena(session), masked)));
}

void hr_label_command(hr_session *session, hr_batch *batch, const hr_command *command)
{
    g_autofree char *arguments = g_strjoinv(" ", (char **)command->arguments + 1);
    set_masked(session, batch, "execution.command", command->arguments[0]);
    set_masked(session, batch, "execution.command.args", arguments);
}

void hr_label_execution(hr_session *session, hr_batch *batch, const hr_execution *execution)
{
    hr_bytes status = hr_integer_text(hr_session_arena(session), execution->ending.status);
    hr_batch_set_attribute(batch, "execution.status", hr_column_constant(status));
    hr_batch_set_attribute(batch, "execution.error", hr_column_constant(execution->errors));
}

void hr_set_output(const hr_invocation *invocation, hr_batch *batch, hr_column content)
{
    hr_batch_set_content(batch, content);
    if (invocation->mime_type)
        hr_batch_set_attribute(batch, "mime.type",
                               hr_column_constant(hr_bytes_of(invocation->mime_type)));
}
