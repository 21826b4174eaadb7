/* Running a command to its end, within limits. */
#include "base/process.h"

#include "base/clock.h"

enum {
    CHECK_MS = 100
};

hr_run_outcome hr_process_run(const hr_command *command, const hr_run_options *options,
                              hr_buffer *output, hr_exit *ending, hr_start_error *failure)
{
    hr_process *process = hr_process_start(command, failure);
    if (!process)
        return HR_RUN_NOT_STARTED;
    int64_t began_ms = hr_clock_steady_ms(), checked_ms = began_ms;
    g_auto(hr_buffer) errors = {0};
    hr_run_outcome outcome = HR_RUN_ENDED;
    for (bool running = true; running;) {
        running = hr_process_serve(process, CHECK_MS, output, &errors);
        if (errors.size)
            options->take_errors(options->data, hr_buffer_bytes(&errors));
        errors.size = 0;
        bool overflowed = output->size > options->max_output;
        output->size = MIN(output->size, options->max_output);
        if (outcome != HR_RUN_ENDED)
            continue;

        int64_t now_ms = hr_clock_steady_ms();
        if (overflowed) {
            outcome = HR_RUN_OVERFLOWED;
        } else if (running && options->timeout_ms && now_ms - began_ms >= options->timeout_ms) {
            outcome = HR_RUN_TIMED_OUT;
        } else if (running && now_ms - checked_ms >= CHECK_MS) {
            checked_ms = now_ms;
            outcome = options->is_cancelled(options->data) ? HR_RUN_CANCELLED : outcome;
        }
        if (outcome != HR_RUN_ENDED)
            hr_process_terminate(process, HR_PROCESS_GRACE_MS);
    }
    *ending = hr_process_end(process);
    return outcome;
}
