/* The journal: a small durable map from text keys to bytes, changed atomically.
 *
 * 1. The file is a header, a record of the whole map, and a record for each later change. It is
 *    written to its full size beforehand, so an append needs no space and moves no metadata.
 * 2. A record is synced before anything follows it. An empty record, the seal, is then written
 *    behind it, for the next record to overwrite. So a bad record with a good one after it is
 *    damage, and one without is a write that a crash cut short.
 * 3. A file that is full, has failed once, or was found at start is never appended to. The next
 *    write makes a new one and renames it into place. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* Covers the whole data folder: the journal, the queues' segments and the processors' state. */
#define HR_FORMAT_VERSION 1

typedef struct hr_journal hr_journal;

/* A map of owned strings to GBytes. Among changes, a NULL value removes the key. */
GHashTable *hr_values_new(void);
void hr_values_put(GHashTable *values, const char *key, hr_bytes value);
/* Missing for NULL. */
hr_bytes hr_value_bytes(GBytes *value);
/* Shares `changes` into `map`, carrying out its removals. */
void hr_values_apply(GHashTable *map, GHashTable *changes);

typedef struct hr_journal_findings {
    bool missing;
    bool damaged;
    uint64_t damage_at; /* the first bad byte */
    uint64_t records;   /* that were read */
} hr_journal_findings;

/* Reads whatever is intact. Nothing in it is known to be durable until the first write. */
hr_journal *hr_journal_open(const char *folder, hr_journal_findings *findings, hr_error *error);
/* Keeps a damaged journal's bytes beside it. Returns the copy's path, which the caller frees. */
char *hr_journal_save_copy(const hr_journal *journal, hr_error *error);
void hr_journal_close(hr_journal *journal);
/* The whole map. Only for use before other threads start. */
GHashTable *hr_journal_values(hr_journal *journal);

/* Any thread may call these. A change that failed may still reappear after a crash, until one of
 * them succeeds. */
bool hr_journal_write(hr_journal *journal, GHashTable *changes, hr_error *error);
bool hr_journal_settle(hr_journal *journal, hr_error *error);
