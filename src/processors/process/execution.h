/* One run of a command within a session, and the attributes that tell of it. */
#pragma once

#include "processors/process/error_log.h"
#include "processors/process/invocation.h"

/* clang-format off */
#define HR_EXECUTION_ATTRIBUTES                                                                    \
    {"execution.command", "The program."},                                                         \
    {"execution.command.args", "Its arguments, with spaces between them."},                        \
    {"execution.status", "Its exit status; 128 plus the number of a signal that killed it."},      \
    {"execution.error", "The last 4,000 bytes of its standard error."}
/* clang-format on */

/* What it points to is in the session's arena. */
typedef struct hr_execution {
    hr_run_outcome outcome;
    hr_start_error start; /* if it was not started; otherwise the rest is set */
    hr_exit ending;
    hr_bytes output, errors;
    const char *cause; /* NULL if it succeeded */
} hr_execution;

/* Standard error also goes to `log`, unless that is NULL. */
hr_execution hr_execute(const hr_invocation *invocation, const hr_command *command,
                        hr_session *session, hr_error_log *log);

/* Sets the attributes that name the command, and those that say how it went. */
void hr_label_command(hr_session *session, hr_batch *batch, const hr_command *command);
void hr_label_execution(hr_session *session, hr_batch *batch, const hr_execution *execution);
/* Sets the content, and its type if the invocation gives one. */
void hr_set_output(const hr_invocation *invocation, hr_batch *batch, hr_column content);

/* Empties `buffer` into the session's arena. */
hr_bytes hr_session_adopt(hr_session *session, hr_buffer *buffer);
