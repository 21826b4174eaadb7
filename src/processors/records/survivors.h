/* A FlowFile that has lost all of its rows to `failure` ends there. One that came with none goes
 * on, as an empty file may well be expected. */
#pragma once

#include "processors/records/walk.h"

/* hr_walk_emit for some of the latest part's FlowFiles, from its `first`. `before` is their
 * records as they came, and `kept` what is left. With no `before`, all that are empty stay out. */
void hr_emit_survivors(hr_walk *walk, const hr_batch *flowfiles, size_t first,
                       const hr_records *before, hr_records kept, size_t relationship);
