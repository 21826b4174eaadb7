#include "cli/progress.h"

#include "base/clock.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_DRAW_MS = 300,
    DRAW_PERIOD_MS = 100,
    WIDTH = 30,
};

hr_progress hr_progress_start(uint64_t total_bytes)
{
    int64_t now_ms = hr_clock_steady_ms();
    return (hr_progress){total_bytes, .started_ms = now_ms,
                         .next_draw_ms = isatty(STDERR_FILENO) ? now_ms + FIRST_DRAW_MS : HR_NEVER};
}

void hr_progress_add(hr_progress *progress, uint64_t bytes)
{
    progress->done_bytes += bytes;
    int64_t now_ms = hr_clock_steady_ms();
    if (now_ms < progress->next_draw_ms)
        return;
    progress->next_draw_ms = now_ms + DRAW_PERIOD_MS;
    progress->drawn = true;
    double share = MIN(1, (double)progress->done_bytes / (double)MAX(progress->total_bytes, 1));
    g_autofree char *bar = g_strnfill((size_t)(share * WIDTH), '#');
    fprintf(stderr, "\r[%-*s] %3.0f%%  %.0f MB/s\033[K", WIDTH, bar, share * 100,
            (double)progress->done_bytes / 1000 / (double)(now_ms - progress->started_ms));
}

void hr_progress_end(const hr_progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
}
