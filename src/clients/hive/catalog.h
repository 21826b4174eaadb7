/* Who knows the tables and decides which deltas count: Hive's metastore, or the embedded warehouse.
 * A catalog writes no rows. Its user does, in this order:
 *
 *     settle, if an earlier attempt left a note; describe; begin; store the note;
 *     enlist partitions and write deltas in them, any number of times;
 *     store that the commit is coming; commit; maintain; end
 *
 * A catalog belongs to one thread at a time and has at most one transaction. It connects when it
 * must, again after a failure, and gives up a wait once hr_cancelled. Errors name the table. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

typedef struct hr_hive_column {
    const char *name; /* in lower case, like those of databases and tables */
    const char *type; /* as Hive spells it: int, varchar(20), array<string> */
    bool required;
    const char *fallback; /* the SQL of its DEFAULT, or NULL */
} hr_hive_column;

/* A fully transactional ORC table. */
typedef struct hr_hive_table {
    const char *database, *name;
    const hr_hive_column *columns, *partition_columns;
    size_t column_count, partition_column_count;
    const char *const *bucket_columns;
    size_t bucket_column_count;
    unsigned bucket_count;      /* 0 if it is not bucketed */
    unsigned bucketing_version; /* 1 or 2 */
    const void *details;        /* the catalog's own */
} hr_hive_table;

/* The partition columns follow the others. */
static inline const hr_hive_column *hr_hive_column_at(const hr_hive_table *table, size_t index)
{
    return index < table->column_count ? &table->columns[index]
                                       : &table->partition_columns[index - table->column_count];
}

/* Where a partition's files really are. The caller frees the result. */
typedef char *hr_hive_relocate(const void *owner, const char *location, hr_error *error);

/* A table without partition columns has one, whose name is empty. */
typedef struct hr_hive_partition {
    const char *name;          /* escaped: day=2026-03-01/host=a%2Fb */
    const char *const *values; /* not escaped; a null is __HIVE_DEFAULT_PARTITION__ */
    const char *location;      /* of its folder, from `enlist`; the caller applies --map */
} hr_hive_partition;

/* What a transaction loads. It is the same at each attempt. */
typedef struct hr_hive_load {
    const char *writer; /* letters and digits; the same for all of one sink's loads */
    const char *id;     /* letters and digits */
    /* It rises, and a load begins only when those before it are committed. But after a crash
     * several that are committed may be settled again. */
    uint64_t sequence;
} hr_hive_load;

/* Its strings last until `end`. */
typedef struct hr_hive_transaction {
    int64_t write_id;
    const char *note; /* all that `settle` needs to know of it */
} hr_hive_transaction;

/* An implementation's state begins with this. */
typedef struct hr_catalog hr_catalog;
struct hr_catalog {
    /* The result is in `arena`. Fails with the code ENOENT only if the table or its database does
     * not exist, and says why if it is not one that can be streamed into. */
    const hr_hive_table *(*describe)(hr_catalog *catalog, const char *database, const char *name,
                                     hr_arena *arena, hr_error *error);
    /* Makes the database too. Succeeds, and changes nothing, if the table exists. */
    bool (*create)(hr_catalog *catalog, const hr_hive_table *table, hr_error *error);

    /* `table` is from this catalog's `describe`, and lasts until `end`, like `load`. The
     * transaction is kept alive until then. After a failure there is nothing to end. */
    bool (*begin)(hr_catalog *catalog, const hr_hive_table *table, const hr_hive_load *load,
                  hr_hive_transaction *transaction, hr_error *error);
    /* Locks partitions that it has not been given yet, makes those that are new, and sets their
     * locations, which last until `end`. No file is written in a partition before this. */
    bool (*enlist)(hr_catalog *catalog, hr_hive_partition *partitions, size_t count,
                   hr_error *error);
    /* The deltas are durable. After a failure the outcome is unknown, until `settle`. */
    bool (*commit)(hr_catalog *catalog, hr_error *error);
    /* After a commit: merges the deltas of the partitions enlisted, or looks whether someone does.
     * A failure is only a warning for the operator, and is logged when its text changes. */
    bool (*maintain)(hr_catalog *catalog, hr_error *error);
    /* Tries to abort the transaction, unless it is committed, and forgets it. */
    void (*end)(hr_catalog *catalog);

    /* Finds out for good whether a noted transaction was committed, and aborts it if it is open.
     * Without `maybe_committed`, `commit` was never called. Fails if it cannot tell. */
    bool (*settle)(hr_catalog *catalog, const hr_hive_table *table, const hr_hive_load *load,
                   const char *note, bool maybe_committed, bool *committed, hr_error *error);

    void (*close)(hr_catalog *catalog);

    /* Optional. Gives the table the columns of `grown`, which only adds to those of `table`.
     * Succeeds, and changes nothing, if its columns are no longer those of `table`. */
    bool (*grow)(hr_catalog *catalog, const hr_hive_table *table, const hr_hive_table *grown,
                 hr_error *error);
};

typedef struct hr_catalog_options {
    /* The absolute path of an embedded warehouse, or thrift://HOST:PORT, several with commas. */
    const char *address;
    const char *user;      /* NULL for the process's */
    const char *principal; /* the metastore's, for Kerberos; or NULL */
    int64_t timeout_ms;    /* for each call */
    bool tls;
    const char *authorities; /* a PEM file, which implies TLS; NULL for the system's */
    hr_hive_relocate *relocate;
    const void *owner;
} hr_catalog_options;

/* Copies the options and contacts nothing, so it fails only if they are wrong. */
hr_catalog *hr_catalog_open(const hr_catalog_options *options, hr_error *error);

static inline void hr_catalog_close(hr_catalog *catalog)
{
    if (catalog)
        catalog->close(catalog);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_catalog, hr_catalog_close)
