/* The clock that everything reads. hr_clock_wall_ms and hr_clock_steady_ms are public. */
#pragma once

#include <headrace/processor.h>

#define HR_NEVER INT64_MAX

typedef struct hr_clock {
    int64_t (*wall_ms)(void);
    int64_t (*steady_ms)(void);
} hr_clock;

/* For tests, before any thread starts. NULL restores the system's clock. */
void hr_clock_use(const hr_clock *clock);
