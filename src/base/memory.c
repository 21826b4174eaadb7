#include "base/memory.h"

#include <malloc.h>

/* Batches are large, short-lived and freed by other threads. Left to itself, malloc would map and
 * fault in each one anew, and keep a peak's worth of them for every thread that had started. */
void hr_keep_freed_memory(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}
