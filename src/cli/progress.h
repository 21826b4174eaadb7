/* A progress bar on standard error, if that is a terminal and the work takes long enough. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hr_progress {
    uint64_t total_bytes, done_bytes;
    int64_t started_ms, next_draw_ms;
    bool drawn;
} hr_progress;

hr_progress hr_progress_start(uint64_t total_bytes);
void hr_progress_add(hr_progress *progress, uint64_t bytes);
/* Erases the bar. */
void hr_progress_end(const hr_progress *progress);
