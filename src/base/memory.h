/* How the process gets memory from the system. */
#pragma once

/* Called first thing by a program that handles batches. */
void hr_keep_freed_memory(void);
/* For a short command, after that: page faults would take a third of its time, so its heap starts
 * with huge pages, where the system has them. It costs up to 2 MiB of memory. */
void hr_start_with_huge_pages(void);
