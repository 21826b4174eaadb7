/* The commit: take a cut, let the sinks confirm, write what is left, and then acknowledge.
 * Under the engine's lock, but for hr_commit_write. */
#pragma once

#include "engine/core.h"

enum {
    HR_COMMIT_SOON_MS = 40, /* for input that cannot be read again */
    HR_COMMIT_LATEST_MS = 1000,
};

typedef struct hr_commit_outcome {
    bool durable;
    bool wrote;   /* a record, as there was something to say */
    bool healthy; /* durable, and the reserve is in place */
    uint64_t bytes;
    hr_error error;
} hr_commit_outcome;

/* Asks for a commit to start within `delay_ms`. */
void hr_commit_request(hr_engine *engine, int64_t delay_ms);
/* Takes a cut if one is due. Lowers `next_ms` to when one will be. */
bool hr_commit_cut(hr_engine *engine, int64_t now_ms, int64_t *next_ms);
/* True, once for each cut, when it is time for hr_commit_write and then hr_commit_end. */
bool hr_commit_begin_writing(hr_engine *engine, int64_t now_ms, int64_t *next_ms);
void hr_commit_write(hr_engine *engine, hr_commit_outcome *outcome);
void hr_commit_end(hr_engine *engine, const hr_commit_outcome *outcome);

/* Whether uncommitted data has reached `percent` of its bound. */
bool hr_commit_is_behind(const hr_engine *engine, unsigned percent);
/* Stops intake, and says why if it was running. Commits go on being tried. */
void hr_commit_note_problem(hr_engine *engine, const hr_error *error);
/* Notes a processor's outage. If it is for lack of space, the next commit may give up the reserve.
 */
void hr_commit_note_outage(hr_node *node, hr_outage *outage, const hr_error *error);
/* Marks the flows whose sources must wait for disk. */
void hr_commit_check_budget(hr_engine *engine);
