#include "processors/process/error_log.h"

#include "base/arena.h"
#include "base/secrets.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    PERIOD_MS = 10000,
    LINES_EACH_PERIOD = 20,
    LINE_SHOWN = 1000,
    LINE_KEPT = 16 * LINE_SHOWN, /* so that a secret is masked before it can be cut in two */
};

struct hr_error_log {
    hr_context *context;
    GString *line;

    pthread_mutex_t lock; /* for the rest */
    int64_t period_end_ms;
    int64_t lines; /* in this period, logged or not */
};

hr_error_log *hr_error_log_new(hr_context *context)
{
    hr_error_log *log = g_new0(hr_error_log, 1);
    log->context = context;
    log->line = g_string_new(NULL);
    pthread_mutex_init(&log->lock, NULL);
    return log;
}

static void end_period(hr_error_log *log)
{
    if (log->lines > LINES_EACH_PERIOD)
        hr_context_log(log->context, HR_LOG_WARNING,
                       "lines of standard error left out of the log: %" PRId64,
                       log->lines - LINES_EACH_PERIOD);
    log->lines = 0;
}

void hr_error_log_free(hr_error_log *log)
{
    end_period(log);
    pthread_mutex_destroy(&log->lock);
    g_string_free(log->line, true);
    g_free(log);
}

void hr_error_log_report(hr_error_log *log)
{
    pthread_mutex_lock(&log->lock);
    if (hr_clock_steady_ms() >= log->period_end_ms)
        end_period(log);
    pthread_mutex_unlock(&log->lock);
}

void hr_error_log_end_line(hr_error_log *log)
{
    if (log->line->len == 0)
        return;
    pthread_mutex_lock(&log->lock);
    if (log->lines == 0)
        log->period_end_ms = hr_clock_steady_ms() + PERIOD_MS;
    bool shown = log->lines++ < LINES_EACH_PERIOD;
    pthread_mutex_unlock(&log->lock);
    if (shown) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_bytes text = hr_secrets_mask((hr_bytes){log->line->str, log->line->len}, arena);
        hr_context_log(log->context, HR_LOG_WARNING, "stderr: %.*s%s",
                       (int)MIN(text.size, LINE_SHOWN), text.data,
                       text.size > LINE_SHOWN ? "..." : "");
    }
    g_string_truncate(log->line, 0);
}

void hr_error_log_write(hr_error_log *log, hr_bytes bytes)
{
    while (bytes.size) {
        const char *feed = memchr(bytes.data, '\n', bytes.size);
        size_t size = feed ? (size_t)(feed - bytes.data) : bytes.size;
        g_string_append_len(log->line, bytes.data, (gssize)MIN(size, LINE_KEPT - log->line->len));
        if (!feed)
            return;
        hr_error_log_end_line(log);
        bytes = (hr_bytes){feed + 1, bytes.size - size - 1};
    }
}
