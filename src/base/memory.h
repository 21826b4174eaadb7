/* How the process gets memory from the system. */
#pragma once

/* Called first thing by a program that handles batches. */
void hr_keep_freed_memory(void);
