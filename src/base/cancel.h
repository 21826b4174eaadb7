/* Lets whoever runs a piece of work end the long waits deep inside it. */
#pragma once

#include <stdbool.h>

/* Sets the question that hr_cancelled asks on this thread; NULL for none. */
void hr_cancel_when(bool (*wanted)(const void *owner), const void *owner);
/* Code that waits on a server asks this several times a second, and then fails with ECANCELED. */
bool hr_cancelled(void);
