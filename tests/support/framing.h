/* Frames a stream and writes down the result, for tests to compare. */
#pragma once

#include "processors/network/framing.h"

/* Feeds `stream` in reads of 1 to `largest_read` bytes, or whole if that is 0, then ends it with
 * `ending`. A line is written as [text], a piece as {flaw A0 text}, where A is its line and 0 its
 * index, with a full stop after the last, and the number of lines completed comes at the end. The
 * caller frees the result. */
char *transcribe_stream(hr_framing rules, hr_bytes stream, hr_flaw ending, size_t largest_read,
                        uint32_t seed);
/* Appends what `frames` holds, and empties it. */
void transcribe_frames(hr_frames *frames, GString *lines, GString *pieces);
