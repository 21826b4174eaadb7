/* Flume's escapes, written by habit in a native expression, where they are plain text. */
#pragma once

#include <stdbool.h>

/* The source with its escapes translated, which the caller frees; or NULL if it has none. Outside
 * a `location`, a percent sign has many uses, so only the unmistakable escapes count. */
char *hr_without_flume_escapes(const char *source, bool location);
