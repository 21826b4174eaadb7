/* Work that mostly waits, on a disk or a server, and so is quicker done side by side. */
#pragma once

#include <headrace/types.h>

typedef bool hr_parallel_step(void *owner, size_t index, hr_error *error);

/* Calls `step` for each index below `count`, on up to `width` threads, to which it passes on
 * hr_cancelled. Once a step has failed no more are begun, and the error is the earliest step's. */
bool hr_in_parallel(size_t count, unsigned width, hr_parallel_step *step, void *owner,
                    hr_error *error);
/* For tests whose disk is not made for threads: from now on, the caller takes every step. */
void hr_parallel_forgo_threads(void);
