#include "clients/hive/metastore_compactor.h"

#include "base/clock.h"
#include "clients/thrift/idl.h"

enum {
    /* Hive compacts at 10 deltas, but looks only every five minutes. */
    TOO_MANY_DELTAS = 200,
    COMMITS_BETWEEN_LOOKS = 20,
    MOST_PARTITIONS = 100000, /* that are remembered */
};

/* Hive 3 ignores the names, and lists every table's. */
HR_THRIFT_MESSAGE(history_request, (3, database, REQUIRED, BINARY), (4, table, REQUIRED, BINARY));
HR_THRIFT_MESSAGE(compaction, (1, database, REQUIRED, BINARY), (2, table, REQUIRED, BINARY),
                  (3, partition, OPTIONAL, BINARY), (5, state, REQUIRED, BINARY),
                  (7, started_ms, OPTIONAL, I64));
HR_THRIFT_MESSAGE(history, (1, compactions, LIST, STRUCT, compaction));

typedef struct backlog {
    int64_t since_ms;
    unsigned deltas;
} backlog;

GHashTable *hr_backlogs_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static bool is(hr_bytes text, const char *expected)
{
    return text.size ? hr_bytes_equal(text, hr_bytes_of(expected)) : !*expected;
}

static bool was_compacted(const history *past, const hr_hive_table *table, const char *partition,
                          int64_t since_ms)
{
    for (size_t i = 0; i < past->compactions.count; i++) {
        const compaction *each = &past->compactions.items[i];
        if (is(each->database, table->database) && is(each->table, table->name) &&
            is(each->partition, partition) && each->started_ms.value >= since_ms &&
            (is(each->state, "succeeded") || is(each->state, "ready for cleaning")))
            return true;
    }
    return false;
}

bool hr_backlogs_add(GHashTable *backlogs, hr_metastore_link *link, const hr_hive_table *table,
                     const GPtrArray *partitions, hr_arena *arena, hr_error *error)
{
    if (g_hash_table_size(backlogs) > MOST_PARTITIONS)
        g_hash_table_remove_all(backlogs);
    history_request request = {hr_bytes_of(table->database), hr_bytes_of(table->name)};
    history past = {0};
    hr_rpc_call call = {"show_compact", &history_request_layout, &request,
                        .result_layout = &history_layout, .result = &past};
    const char *worst = NULL;
    for (size_t i = 0; i < partitions->len; i++) {
        const char *name = partitions->pdata[i];
        backlog *pile = g_hash_table_lookup(backlogs, name);
        if (!pile) {
            pile = g_memdup2(&(backlog){hr_clock_wall_ms()}, sizeof *pile);
            g_hash_table_insert(backlogs, g_strdup(name), pile);
        }
        if (++pile->deltas < TOO_MANY_DELTAS)
            continue;
        if (pile->deltas % COMMITS_BETWEEN_LOOKS == 0) {
            if (!call.encoded.data && !hr_metastore_call(link, &call, arena, error))
                return false;
            if (was_compacted(&past, table, name, pile->since_ms))
                *pile = (backlog){hr_clock_wall_ms()};
        }
        if (pile->deltas && !worst)
            worst = name;
    }
    return !worst ||
           hr_fail(
               error,
               "Hive has not compacted the last %d or more deltas%s%s, which slows queries; see "
               "SHOW COMPACTIONS, turn on hive.compactor.initiator.on and "
               "hive.compactor.worker.threads, or raise commit.every",
               TOO_MANY_DELTAS, *worst ? " of " : "", worst);
}
