/* Delivers a lot as one transaction, exactly once. The lot's note names the transaction before any
 * of it is written, and says that the commit is coming before it is sent. An attempt that finds a
 * note first has the catalog settle that transaction. */
#include "base/arena.h"
#include "clients/hive/insert.h"
#include "clients/storage.h"
#include "processors/hive/sink.h"
#include "record/cast.h"
#include "record/packed.h"

#include <inttypes.h>

/* A note is one of these, the write id, a blank and the catalog's note. */
enum {
    WRITING = 'w',
    COMMITTING = 'c',
};

typedef struct delivery {
    hr_hive_sink *sink;
    hr_session *session;
    const hr_lot *lot;
    hr_hive_load load;
    void *reader;
    const hr_field *schema; /* the lot's */
    const hr_hive_shape *shape;
    hr_hive_transaction transaction;
    bool unreadable; /* the failure is the lot's own */
} delivery;

static bool note(const delivery *self, char stage, hr_error *error)
{
    g_autofree char *text = g_strdup_printf("%c%" PRId64 " %s", stage, self->transaction.write_id,
                                            self->transaction.note);
    return hr_lot_note(self->session, self->lot, hr_bytes_of(text), error);
}

static bool settle(delivery *self, bool *committed, hr_error *error)
{
    hr_catalog *catalog = self->sink->writer;
    g_autofree char *text = g_strndup(self->lot->note.data, self->lot->note.size);
    char *end;
    self->transaction.write_id = g_ascii_strtoll(text + 1, &end, 10);
    return catalog->settle(catalog, self->shape->table, &self->load, end + 1, *text == COMMITTING,
                           committed, error);
}

/* Only maps apply: a metastore's readers would never find what --local had moved. */
char *hr_hive_relocate_by_maps(const void *owner, const char *location, hr_error *error)
{
    const hr_hive_sink *sink = owner;
    g_autofree char *mapped =
        sink->embedded ? g_strdup(location) : hr_settings_map(sink->settings, location, error);
    return mapped ? hr_storage_resolve(mapped) : NULL;
}

/* The cast does nothing unless the table has been altered since the lot was staged. */
static bool add_records(const delivery *self, hr_insert *insert, const hr_array *records,
                        hr_arena *arena, hr_error *error)
{
    hr_cast cast = hr_array_cast(self->schema, records, &self->shape->record, arena);
    for (size_t row = 0; cast.causes && row < records->length; row++)
        if (cast.causes[row])
            return hr_fail(error,
                           "table %s has changed, and no longer fits records that wait for it: %s; "
                           "change it back",
                           self->shape->name, cast.causes[row]);
    return hr_insert_add(insert, &cast.array, error);
}

/* A column was renamed, or the table replaced, since the lot was staged. */
static bool meet_lost_columns(const delivery *self, hr_error *error)
{
    for (size_t i = 0; i < self->schema->child_count; i++) {
        const char *name = self->schema->children[i].name;
        if (hr_field_child(&self->shape->record, name))
            continue;
        if (self->sink->extras != HR_HIVE_DROP)
            return hr_fail(error,
                           "table %s no longer has the column %s of records that wait for it; give "
                           "it one, or set extra_columns to drop",
                           self->shape->name, name);
        hr_context_log(
            self->sink->context, HR_LOG_WARNING,
            "table %s no longer has the column %s, so it is left out of %zu records that waited",
            self->shape->name, name, (size_t)self->lot->count);
    }
    return true;
}

static bool write_deltas(delivery *self, hr_error *error)
{
    g_autoptr(hr_insert) insert = hr_insert_new(
        &(hr_insert_target){self->sink->writer, self->shape, self->transaction.write_id,
                            HR_INSERT_ROWS, hr_hive_relocate_by_maps, self->sink});
    for (;;) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array records;
        hr_read_result result = hr_packed_format.read(self->reader, arena, &records, error);
        if (result == HR_READ_END)
            return hr_insert_finish(insert, error);
        self->unreadable = result != HR_READ_RECORDS;
        if (self->unreadable || !add_records(self, insert, &records, arena, error))
            return false;
    }
}

static void maintain(hr_hive_sink *sink)
{
    hr_error problem;
    g_autofree char *before = g_steal_pointer(&sink->warning);
    if (sink->writer->maintain(sink->writer, &problem))
        return;
    sink->warning = g_strdup(problem.message);
    if (g_strcmp0(before, sink->warning) != 0)
        hr_context_log(sink->context, HR_LOG_WARNING, "%s", sink->warning);
}

static bool transact(delivery *self, hr_error *error)
{
    hr_catalog *catalog = self->sink->writer;
    if (!catalog->begin(catalog, self->shape->table, &self->load, &self->transaction, error))
        return false;
    bool committed = note(self, WRITING, error) && write_deltas(self, error) &&
                     note(self, COMMITTING, error) && catalog->commit(catalog, error);
    if (committed) {
        hr_context_count(self->sink->context, "transactions", 1);
        hr_context_count(self->sink->context, "records_written", (int64_t)self->lot->count);
        maintain(self->sink);
    }
    catalog->end(catalog);
    return committed;
}

static void announce(const delivery *self)
{
    hr_arena *arena = hr_session_arena(self->session);
    hr_batch *receipt = hr_batch_new(self->session, 1);
    hr_batch_set_attribute(receipt, "hive.table",
                           hr_column_constant(hr_arena_copy(arena, self->lot->label)));
    hr_batch_set_attribute(receipt, "hive.write.id",
                           hr_column_constant(hr_integer_text(arena, self->transaction.write_id)));
    hr_batch_set_attribute(receipt, "record.count",
                           hr_column_constant(hr_integer_text(arena, (int64_t)self->lot->count)));
    hr_session_transfer(self->session, receipt, HR_HIVE_SUCCESS);
}

static bool deliver(delivery *self, hr_error *error)
{
    hr_hive_sink *sink = self->sink;
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    self->schema = hr_packed_format.schema(self->reader);
    self->shape =
        hr_hive_find_table(sink, sink->writer, hr_arena_copy(arena, self->lot->label).data,
                           self->schema, arena, error);
    if (!self->shape)
        return false;
    bool committed = false;
    if ((self->lot->note.data && !settle(self, &committed, error)) ||
        (!committed && !(meet_lost_columns(self, error) && transact(self, error))))
        return false;
    announce(self);
    return true;
}

hr_result hr_hive_deliver(void *sink, hr_session *session, const hr_lot *lot, hr_error *error)
{
    static const hr_read_options defaults;
    delivery self = {sink,
                     session,
                     lot,
                     {lot->writer, lot->id, lot->sequence},
                     hr_packed_format.open_reader(&lot->content, &defaults, error)};
    if (!self.reader)
        return HR_UNAVAILABLE;
    bool delivered = deliver(&self, error);
    hr_packed_format.close_reader(self.reader);
    /* The stager takes EBADMSG for a damaged lot, but a server or a disk can give it too. */
    if (!delivered && !self.unreadable)
        error->code = 0;
    return delivered ? HR_OK : HR_UNAVAILABLE;
}
