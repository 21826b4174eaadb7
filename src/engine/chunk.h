/* A batch as bytes. docs/architecture.md gives the format. */
#pragma once

#include "base/buffer.h"
#include "engine/batch.h"

/* Large content is left out, and added to `large`, of hr_bytes. */
void hr_chunk_encode(hr_buffer *out, const hr_batch *batch, GArray *large);
/* The batch points into `chunk` and `large`, which `arena` must keep alive. NULL if it is
 * malformed. */
hr_batch *hr_chunk_decode(hr_arena *arena, hr_bytes chunk, const GArray *large);
/* A copy in an arena of its own, which pins nothing else. The caller releases it. */
const hr_batch *hr_batch_compact(const hr_batch *batch);
