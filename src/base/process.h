/* Other programs, each run as a process group that cannot outlive its leader or Headrace.
 * SIGPIPE must be ignored, and SIGCHLD must not be. One thread uses a process at a time. */
#pragma once

#include "base/buffer.h"

enum {
    HR_PROCESS_GRACE_MS = 2000 /* from SIGTERM to SIGKILL */
};

/* Raises Headrace's own limit on descriptors to the hard limit, before any thread starts.
 * Commands keep the limit as it was: select() fails, and some programs crawl, under a high one. */
void hr_raise_descriptor_limit(void);

typedef struct hr_command {
    /* The program and its arguments, ending with NULL. A name with no slash is sought in the
     * absolute folders of the command's PATH. */
    const char *const *arguments;
    /* NAME=value, ending with NULL; or NULL. Added to Headrace's own, less its secrets. */
    const char *const *environment;
    const char *directory; /* or NULL */
    hr_bytes input;        /* must outlive the process */
    bool merge_errors;     /* standard error goes to standard output */
} hr_command;

/* What kept a command from starting. */
typedef enum hr_start_fault {
    HR_START_SYSTEM, /* no memory, processes or descriptors */
    HR_START_DIRECTORY,
    HR_START_PROGRAM,
    HR_START_ARGUMENTS, /* with the environment, they are too long */
} hr_start_fault;

typedef struct hr_start_error {
    hr_start_fault fault;
    hr_error error;
} hr_start_error;

typedef struct hr_exit {
    int status; /* as a shell gives it: 128 plus the signal, if there is one */
    int signal; /* or 0 */
} hr_exit;

/* "exited with status 3" or "was killed by SIGSEGV". The caller frees it. */
char *hr_exit_describe(hr_exit ending);

/* ---- A step at a time ---- */

typedef struct hr_process hr_process;

hr_process *hr_process_start(const hr_command *command, hr_start_error *failure);
/* Readable when hr_process_serve has something to do. */
int hr_process_descriptor(const hr_process *process);
/* Waits up to `wait_ms` for any pipe, feeds the input, and appends up to a pipeful to each buffer.
 * Returns false once the command has ended and all that it wrote has been appended. */
bool hr_process_serve(hr_process *process, int wait_ms, hr_buffer *output, hr_buffer *errors);
/* Sends the group SIGTERM. Serving it after `grace_ms` sends SIGKILL. */
void hr_process_terminate(hr_process *process, int grace_ms);
/* Kills whatever still runs, and frees the process. */
hr_exit hr_process_end(hr_process *process);

/* ---- From start to end ---- */

typedef struct hr_run_options {
    int64_t timeout_ms; /* 0 for none */
    size_t max_output;
    void (*take_errors)(void *data, hr_bytes errors); /* as they come, cut anywhere */
    bool (*is_cancelled)(void *data);                 /* asked ten times a second */
    void *data;
} hr_run_options;

typedef enum hr_run_outcome {
    HR_RUN_NOT_STARTED,
    HR_RUN_ENDED, /* by itself; for the reasons below, it was ended */
    HR_RUN_TIMED_OUT,
    HR_RUN_OVERFLOWED,
    HR_RUN_CANCELLED,
} hr_run_outcome;

/* `output` gets up to `max_output` bytes. Sets `failure` if it did not start, else `ending`. */
hr_run_outcome hr_process_run(const hr_command *command, const hr_run_options *options,
                              hr_buffer *output, hr_exit *ending, hr_start_error *failure);
