#include "base/memory.h"

#include <glib.h>
#include <malloc.h>
#include <sys/mman.h>

/* Batches are large, short-lived and freed by other threads. Left to itself, malloc would map and
 * fault in each one anew, and keep a peak's worth of them for every thread that had started. */
void hr_keep_freed_memory(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

void hr_start_with_huge_pages(void)
{
    const size_t page = 2 << 20, size = 7 * page; /* below the size that malloc maps */
    /* The block is cut back to end where a huge page can start, and malloc goes on from there. */
    static char *volatile block;
    block = g_malloc(size);
    size_t unaligned = page - GPOINTER_TO_SIZE(block) % page;
    madvise(block + unaligned, size - page, MADV_HUGEPAGE);
    block = g_realloc(block, unaligned);
}
