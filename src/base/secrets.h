/* Keeps the values of secrets out of what people get to see. A secret can be part of a path or an
 * attribute, and so turn up in any message. */
#pragma once

#include <headrace/types.h>

/* Before any thread starts. `values` ends with NULL, or is NULL; it is not copied. */
void hr_secrets_declare(const char *const *values);
/* `text` with *** for each secret. That is `text` itself if it has none, or else in `arena`
 * with a NUL after. */
hr_bytes hr_secrets_mask(hr_bytes text, hr_arena *arena);
/* Whether `text` is exactly the value of a secret. */
bool hr_is_secret(const char *text);
