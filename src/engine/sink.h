/* The engine's side of a processor that holds its input. Under the engine's lock, but for
 * hr_sink_sync. */
#pragma once

#include "engine/session.h"

/* Sees each of a sink's sessions as it ends. True if it has taken the session over. */
bool hr_sink_keeps(hr_session *session, bool takes_effect);

/* Called at each cut: decides whether the sink is asked for a checkpoint, and awaited. */
void hr_sink_cut(hr_node *node);
/* Whether the checkpoint that a cut asked for should start now, and not after more input. */
bool hr_sink_checkpoint_is_due(const hr_node *node, int64_t now_ms, int64_t *next_ms);
bool hr_sink_may_take(const hr_node *node, const hr_entry *entry);

void hr_sink_sync(hr_session *checkpoint);
void hr_sink_end_sync(hr_session *checkpoint);

/* Returns all held input to its queues. */
void hr_sink_give_back(hr_node *node);
