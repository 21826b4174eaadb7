/* Senders' host names, looked up on other threads so that slow DNS cannot stall intake. */
#pragma once

#include "processors/network/sockets.h"

typedef struct hr_sender_names hr_sender_names;

/* Returns the name of a numeric address, which the caller frees, or NULL. May block. */
typedef char *hr_resolver(const char *address);
char *hr_resolve_address(const char *address);

hr_sender_names *hr_sender_names_new(hr_resolver *resolve);
/* Does not wait for look-ups under way. */
void hr_sender_names_free(hr_sender_names *names);
/* The name, in `arena`; or `address`, which has a NUL after it, while none is known. All calls
 * together wait for at most 20 ms a second. */
hr_bytes hr_sender_name(hr_sender_names *names, hr_bytes address, hr_arena *arena);
