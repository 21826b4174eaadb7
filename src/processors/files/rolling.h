/* PutRollingFile's parts. Output is exact because of four rules:
 *
 * 1. A folder is noted in the state, with a random tag, before any file is made in it, and every
 *    in-use name holds the tag. So recovery finds all of this processor's files and no others.
 * 2. A file's length enters the state only through a confirmed checkpoint.
 * 3. Only an intent gives a file its final name, and never over another file.
 * 4. Recovery publishes each file in the state at its recorded length, and removes the rest. */
#pragma once

#include "base/compress.h"
#include "clients/storage.h"

#include <headrace/processor.h>

enum {
    HR_ROLLING_PUBLISHED,
    HR_ROLLING_CLOSED
};

/* The keys of the state. */
#define HR_ROLLING_BUCKET_KEY "bucket/" /* and the tag */
#define HR_ROLLING_FILE_KEY "file/"     /* and the in-use name */
#define HR_ROLLING_NUMBER_KEY "number"

typedef enum hr_rolling_kind {
    HR_ROLLING_OPEN,    /* state: a file being written, or one that is missing */
    HR_ROLLING_REVEAL,  /* intent: a file with no in-use name shows itself */
    HR_ROLLING_PUBLISH, /* intent */
    HR_ROLLING_CUT,     /* intent: publish, after cutting the file back to `length` */
    HR_ROLLING_BUCKET,  /* state: a folder in use; intent: it is complete */
} hr_rolling_kind;

/* A value of the state, or an intent. */
typedef struct hr_rolling_record {
    hr_rolling_kind kind;
    const char *folder;
    int64_t period_end_ms; /* 0 if the name holds no time */
    /* The rest is a file's. Its final name is the stem and the suffix. */
    const char *in_use_name, *stem, *suffix;
    uint64_t length, count;
    bool revealed;     /* may have its final name already */
    int64_t missed_ms; /* when it was first found to be missing, or 0 */
} hr_rolling_record;

typedef struct hr_rolling_bucket {
    char *folder;
    char tag[16];
    int64_t period_end_ms;
    int64_t written_ms;
    unsigned open_files;
    bool noted;
} hr_rolling_bucket;

/* A writer that a sync may keep open after the file is done with. Counted. */
typedef struct hr_rolling_writer {
    const hr_storage *storage;
    hr_writer *writer;
} hr_rolling_writer;

typedef struct hr_rolling_file {
    hr_bytes key; /* the values of `directory` and `prefix` */
    hr_arena *names;
    hr_rolling_bucket *bucket; /* NULL once it is closed */
    hr_rolling_record record;
    hr_rolling_writer *writer; /* NULL before the first write, and once closed and synced */
    hr_buffer unwritten;
    uint64_t content_bytes;
    int64_t opened_ms, written_ms;
    bool changed;  /* since the last checkpoint */
    bool recorded; /* by some checkpoint */
} hr_rolling_file;

typedef struct hr_rolling {
    hr_context *context;
    const hr_storage *storage;
    const hr_expr *directory, *prefix;
    char *root;         /* the folders of `directory` before any expression, resolved */
    size_t root_length; /* of the same, as written */
    const char *suffix, *in_use_prefix, *in_use_suffix, *marker;
    int numbering;
    int64_t every_ms, idle_ms, grace_ms;
    uint64_t roll_size, roll_count;
    unsigned max_open_files;
    bool newline, compressed;
    bool reveals; /* there is no in-use name */
    int64_t started_ms;

    /* `carry_out` runs beside the other hooks, and so touches nothing below. */
    hr_compressor *compressor;
    GHashTable *buckets; /* by folder */
    GHashTable *open;    /* files by key */
    GPtrArray *closed;   /* files that the next checkpoint publishes */
    unsigned closed_writers;
    size_t unwritten_bytes;
    uint64_t unconfirmed_bytes;
    int64_t unconfirmed_since_ms;
    int64_t last_number, sequence;
    int64_t next_check_ms;
    bool warned_of_limit;
} hr_rolling;

/* rolling_files.c */
void hr_rolling_init_files(hr_rolling *self);
void hr_rolling_forget_files(hr_rolling *self);
hr_rolling_bucket *hr_rolling_bucket_for(hr_rolling *self, const char *folder);
/* The bucket's entry in the state. */
hr_state_entry hr_rolling_bucket_entry(const hr_rolling_bucket *bucket, hr_arena *arena);
/* Opens the file for `key`, with HR_FAILED if the name is at fault and not the storage. */
hr_result hr_rolling_open(hr_rolling *self, hr_session *session, hr_bytes key, size_t row,
                          hr_rolling_file **opened, hr_error *error);
bool hr_rolling_flush(hr_rolling *self, hr_session *session, hr_rolling_file *file,
                      hr_error *error);
bool hr_rolling_flush_all(hr_rolling *self, hr_session *session, hr_error *error);
bool hr_rolling_close(hr_rolling *self, hr_session *session, hr_rolling_file *file,
                      hr_error *error);
GPtrArray *hr_rolling_open_files(const hr_rolling *self);
/* Adds the writers of the files that have changed to `writers`, or to a new array for NULL. */
GPtrArray *hr_rolling_collect_writers(GPtrArray *writers, const GPtrArray *files);
bool hr_rolling_sync_writers(void *writers, hr_error *error);

/* rolling_append.c */
hr_result hr_rolling_trigger(void *instance, hr_session *session, hr_error *error);

/* rolling_checkpoint.c */
/* When time alone will close the file, by the steady clock; or HR_NEVER. */
int64_t hr_rolling_due_ms(const hr_rolling *self, const hr_rolling_file *file);
/* Asks the engine for a checkpoint at `next_check_ms`. */
void hr_rolling_set_timer(const hr_rolling *self, hr_session *session);
hr_result hr_rolling_checkpoint(void *instance, hr_session *session, hr_error *error);

/* rolling_publish.c */
hr_bytes hr_rolling_encode(const hr_rolling_record *record, hr_arena *arena);
const char *hr_rolling_file_key(const hr_rolling_record *record, hr_arena *arena);
hr_result hr_rolling_recover(void *instance, hr_session *session, hr_error *error);
hr_result hr_rolling_carry_out(void *instance, hr_session *session, hr_error *error);
