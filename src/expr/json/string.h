/* Escaping and unescaping as Java does it. */
#pragma once

#include "expr/function.h"

/* With `all`, slashes and whatever is not printable ASCII are escaped too. */
void hr_json_add_escaped(hr_workspace *work, hr_bytes text, bool all);
/* Writes to `space`, which is as large as `text`. Missing if a \u lacks its digits. Half of a
 * surrogate pair becomes U+FFFD, and an unknown escape loses its backslash. */
hr_bytes hr_json_unescaped(hr_bytes text, char *space);
