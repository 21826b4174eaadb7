/* Feed, a source that emits what a test gives it, for flows in a simulation. */
#pragma once

#include "support/simulation.h"

#define STORE(from) "    store: {type: PutRollingFile, directory: /out, from: " from "}\n"

/* Starts a flow named f: a Feed named feed, and then the processors in `more`, which are lines of
 * YAML indented by four. `types`, which may be NULL, holds at most three more types. */
void feed_open(simulation *sim, const char *more, const hr_processor_type *const *types);

/* Queues one batch: a FlowFile for each word, with the simulated time as its `timestamp` and, if
 * there is one, `tag` as its attribute of that name. */
void feed(const char *words, const char *tag);
/* How many batches have been emitted, and how many of those acknowledged. */
unsigned feed_emitted(void);
unsigned feed_acknowledged(void);

/* Stops the engine, and compares the lines published below /out with the words in `expected`. */
void expect_output(simulation *sim, const char *expected);

/* For a test's own processors to write in. */
extern GString *feed_notes;

/* The test's state is a new simulation. */
#define FEED_TEST(name) cmocka_unit_test_setup_teardown(name, feed_set_up, feed_tear_down)
int feed_set_up(void **state);
int feed_tear_down(void **state);
