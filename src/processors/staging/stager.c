/* Lots are exact because of three rules:
 *
 * 1. A lot's length enters the state only through a confirmed checkpoint.
 * 2. Recovery seals each lot in the state at that length, and removes the files that neither the
 *    state nor an intent names.
 * 3. A lot's file is removed by an intent of its own, which follows the delivery's commit. */
#include "processors/staging/stager.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/disk.h"
#include "record/packed.h"
#include "record/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define OPEN_KEY "lot/open/" /* and the lot's id, like the next */
#define NOTE_KEY "lot/note/"
#define WRITER_KEY "lot/writer"
#define SEQUENCE_KEY "lot/sequence"

enum {
    WRITE_AT = 256 << 10,
    MOST_UNWRITTEN = 8 << 20, /* over all lots */
    MOST_FILES = 64,          /* that are open and not yet synced */
    MANY_FILES = 32,          /* cost more to sync than their input does to journal */
    DELIVER_FOR_MS = 200,     /* in one session, so that what it emits goes on */
    DELIVER_BYTES = 16 << 20,
};

/* A value of the state, or an intent. */
typedef struct lot_record {
    hr_lot lot;
    bool delivered;
} lot_record;

struct hr_open_lot {
    GBytes *key, *label, *next_label;
    char id[33]; /* empty until something is added, and again once it is sealed */
    uint64_t count, length;
    int64_t opened_wall_ms, opened_ms, written_ms;
    hr_buffer unwritten;
    hr_file *file; /* while it has writes to sync */
    bool changed, recorded;
};

struct hr_stager {
    hr_context *context;
    hr_stager_rules rules;
    char *folder;
    uint64_t sequence;
    GHashTable *lots;  /* by key */
    GPtrArray *sealed; /* of hr_open_lot, for the next checkpoint */
    size_t unwritten_bytes, open_files;
    int64_t due_ms;
    bool added, has_new_files;
};

/* ---- Records ---- */

static hr_bytes encode(const lot_record *record, hr_arena *arena)
{
    const hr_lot *lot = &record->lot;
    g_auto(hr_buffer) out = {0};
    hr_put_varint(&out, record->delivered);
    hr_put_bytes(&out, hr_bytes_of(lot->id));
    hr_put_bytes(&out, lot->key);
    hr_put_bytes(&out, lot->label);
    hr_put_varint(&out, lot->sequence);
    hr_put_varint(&out, lot->count);
    hr_put_varint(&out, lot->content.size);
    hr_put_varint(&out, (uint64_t)lot->opened_ms);
    return hr_arena_copy(arena, hr_buffer_bytes(&out));
}

static lot_record decode(hr_bytes bytes, hr_arena *arena)
{
    hr_reader in = {bytes};
    lot_record record = {.delivered = hr_get_varint(&in)};
    hr_lot *lot = &record.lot;
    lot->id = hr_arena_copy(arena, hr_get_bytes(&in)).data;
    lot->key = hr_arena_copy(arena, hr_get_bytes(&in));
    lot->label = hr_arena_copy(arena, hr_get_bytes(&in));
    lot->sequence = hr_get_varint(&in);
    lot->count = hr_get_varint(&in);
    lot->content.size = hr_get_varint(&in);
    lot->opened_ms = (int64_t)hr_get_varint(&in);
    g_assert(!in.failed); /* the journal's checksum has passed */
    return record;
}

static hr_bytes bytes_of(GBytes *bytes)
{
    hr_bytes plain = {0};
    plain.data = g_bytes_get_data(bytes, &plain.size);
    return plain.size ? plain : hr_bytes_of("");
}

static lot_record record_of(const hr_open_lot *lot)
{
    return (lot_record){{bytes_of(lot->key), lot->id, .count = lot->count,
                         .opened_ms = lot->opened_wall_ms, .label = bytes_of(lot->label),
                         .content.size = lot->length}};
}

static const char *key_of(hr_session *session, const char *prefix, const char *id)
{
    return hr_arena_printf(hr_session_scratch(session), "%s%s", prefix, id);
}

static char *folder_of(const hr_stager *self, const char *writer)
{
    return g_build_filename(hr_context_data_folder(self->context), "lots", writer, NULL);
}

static void draw_id(const hr_stager *self, char id[33])
{
    g_snprintf(id, 33, "%016" PRIx64 "%016" PRIx64, hr_context_random(self->context),
               hr_context_random(self->context));
}

static bool set_aside(const hr_stager *self, const char *path, const char *cause, hr_error *error)
{
    g_autofree char *aside = g_strconcat(path, ".damaged", NULL);
    if (!hr_disk_rename(path, aside, true, error))
        return false;
    hr_context_log(self->context, HR_LOG_ERROR, "%s is kept but not delivered: %s", aside, cause);
    return true;
}

/* ---- The stager ---- */

static void free_lot(void *pointer)
{
    hr_open_lot *lot = pointer;
    g_bytes_unref(lot->key);
    g_bytes_unref(lot->label);
    g_bytes_unref(lot->next_label);
    hr_buffer_clear(&lot->unwritten);
    hr_file_close(lot->file);
    g_free(lot);
}

hr_stager *hr_stager_new(hr_context *context, const hr_stager_rules *rules)
{
    hr_stager *self = g_new(hr_stager, 1);
    *self = (hr_stager){context, *rules,
                        .lots = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, free_lot),
                        .sealed = g_ptr_array_new_with_free_func(free_lot)};
    return self;
}

void hr_stager_free(hr_stager *stager)
{
    if (!stager)
        return;
    g_hash_table_unref(stager->lots);
    g_ptr_array_unref(stager->sealed);
    g_free(stager->folder);
    g_free(stager);
}

/* ---- Adding ---- */

hr_open_lot *hr_stager_open(hr_stager *stager, hr_bytes key, hr_bytes label)
{
    g_autoptr(GBytes) wanted = g_bytes_new(key.data, key.size);
    hr_open_lot *lot = g_hash_table_lookup(stager->lots, wanted);
    if (!lot) {
        lot = g_new(hr_open_lot, 1);
        *lot = (hr_open_lot){g_steal_pointer(&wanted), g_bytes_new(label.data, label.size)};
        g_hash_table_insert(stager->lots, lot->key, lot);
    }
    g_bytes_unref(lot->next_label);
    lot->next_label = g_bytes_new(label.data, label.size);
    return lot;
}

/* The sealed ones first. */
static GPtrArray *all_lots(const hr_stager *self)
{
    GPtrArray *lots = g_ptr_array_new();
    g_ptr_array_extend(lots, self->sealed, NULL, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->lots);
    for (void *lot; g_hash_table_iter_next(&iterator, NULL, &lot);)
        g_ptr_array_add(lots, lot);
    return lots;
}

typedef struct unsynced {
    GPtrArray *files;
    char *folder; /* NULL if none of them is new */
} unsynced;

static unsynced *take_files(hr_stager *self)
{
    unsynced *taken = g_new(unsynced, 1);
    *taken = (unsynced){g_ptr_array_new_with_free_func((GDestroyNotify)hr_file_close),
                        self->has_new_files ? g_strdup(self->folder) : NULL};
    g_autoptr(GPtrArray) lots = all_lots(self);
    for (unsigned i = 0; i < lots->len; i++) {
        hr_open_lot *lot = lots->pdata[i];
        if (lot->file)
            g_ptr_array_add(taken->files, g_steal_pointer(&lot->file));
    }
    self->open_files = 0;
    self->has_new_files = false;
    return taken;
}

static bool sync_files(void *data, hr_error *error)
{
    const unsynced *taken = data;
    for (unsigned i = 0; i < taken->files->len; i++)
        hr_file_start_sync(taken->files->pdata[i]);
    for (unsigned i = 0; i < taken->files->len; i++)
        if (!hr_file_sync(taken->files->pdata[i], error))
            return false;
    return !taken->folder || hr_disk_sync_folder(taken->folder, error);
}

static void close_files(void *data)
{
    unsynced *taken = data;
    g_ptr_array_unref(taken->files);
    g_free(taken->folder);
    g_free(taken);
}

static bool open_file(hr_stager *self, hr_open_lot *lot, hr_error *error)
{
    if (self->open_files == MOST_FILES) {
        unsynced *taken = take_files(self);
        bool synced = sync_files(taken, error);
        close_files(taken);
        if (!synced)
            return false;
    }
    g_autofree char *path = g_build_filename(self->folder, lot->id, NULL);
    lot->file = hr_file_open(path, lot->length ? HR_OPEN_WRITE : HR_OPEN_NEW, error);
    self->has_new_files |= !lot->length;
    self->open_files++;
    return lot->file;
}

static bool flush(hr_stager *self, hr_open_lot *lot, hr_error *error)
{
    hr_bytes bytes = hr_buffer_bytes(&lot->unwritten);
    if (bytes.size == 0)
        return true;
    if ((!lot->file && !open_file(self, lot, error)) ||
        !hr_file_write(lot->file, bytes, lot->length, error))
        return false;
    if (bytes.size >= WRITE_AT)
        hr_file_start_sync(lot->file);
    lot->length += bytes.size;
    self->unwritten_bytes -= bytes.size;
    hr_buffer_clear(&lot->unwritten);
    return true;
}

static bool flush_all(hr_stager *self, hr_error *error)
{
    g_autoptr(GPtrArray) lots = all_lots(self);
    for (unsigned i = 0; i < lots->len; i++)
        if (!flush(self, lots->pdata[i], error))
            return false;
    return true;
}

/* What it holds moves out, and it is ready to begin again. */
static void seal(hr_stager *self, hr_open_lot *lot)
{
    hr_open_lot *sealed = g_memdup2(lot, sizeof *lot);
    g_ptr_array_add(self->sealed, sealed);
    *lot = (hr_open_lot){g_bytes_ref(lot->key), g_bytes_ref(lot->next_label),
                         g_steal_pointer(&sealed->next_label)};
}

static int64_t due_ms(const hr_stager *self, const hr_open_lot *lot)
{
    return MIN(self->rules.every_ms ? lot->opened_ms + self->rules.every_ms : HR_NEVER,
               self->rules.idle_ms ? lot->written_ms + self->rules.idle_ms : HR_NEVER);
}

static void append(hr_stager *self, hr_open_lot *lot, const hr_field *schema, const hr_array *rows)
{
    lot->written_ms = hr_clock_steady_ms();
    if (!lot->count) {
        draw_id(self, lot->id);
        lot->opened_ms = lot->written_ms;
        lot->opened_wall_ms = hr_clock_wall_ms();
        self->due_ms = MIN(self->due_ms, due_ms(self, lot));
    }
    size_t before = lot->unwritten.size;
    hr_packed_append(&lot->unwritten, schema, rows);
    self->unwritten_bytes += lot->unwritten.size - before;
    lot->count += rows->length;
    lot->changed = self->added = true;
}

bool hr_stager_add(hr_stager *stager, G_GNUC_UNUSED hr_session *session, hr_open_lot *lot,
                   const hr_field *schema, const hr_array *rows, hr_error *error)
{
    const hr_stager_rules *rules = &stager->rules;
    for (size_t start = 0, count; start < rows->length; start += count) {
        count = MIN(rows->length - start, HR_BATCH_ROWS);
        if (rules->max_count)
            count = MIN(count, rules->max_count - lot->count);
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array some = hr_array_slice(schema, rows, start, count, arena);
        append(stager, lot, schema, &some);
        if ((lot->unwritten.size >= WRITE_AT && !flush(stager, lot, error)) ||
            (stager->unwritten_bytes >= MOST_UNWRITTEN && !flush_all(stager, error)))
            return false;
        if (lot->count == rules->max_count ||
            (rules->max_bytes && lot->length + lot->unwritten.size >= rules->max_bytes))
            seal(stager, lot);
    }
    return true;
}

static void set_timer(const hr_stager *self, hr_session *session)
{
    if (self->sealed->len || self->due_ms != HR_NEVER)
        hr_session_wake(session, self->sealed->len ? 0 : self->due_ms - hr_clock_steady_ms());
}

void hr_stager_hold(hr_stager *stager, hr_session *session)
{
    if (stager->added)
        hr_session_hold(session);
    stager->added = false;
    set_timer(stager, session);
}

/* ---- Checkpoints and recovery ---- */

static void intend_delivery(hr_stager *self, hr_session *session, lot_record record)
{
    hr_arena *scratch = hr_session_scratch(session);
    record.lot.sequence = ++self->sequence;
    hr_session_intend_load(session, encode(&record, scratch), record.lot.content.size);
    hr_state_put(session, SEQUENCE_KEY, hr_integer_text(scratch, (int64_t)self->sequence));
}

static int compare_ages(const void *a, const void *b)
{
    int64_t first = (*(hr_open_lot *const *)a)->opened_ms;
    int64_t second = (*(hr_open_lot *const *)b)->opened_ms;
    return (first > second) - (first < second);
}

static bool has_enough(const hr_stager_rules *rules, const hr_open_lot *lot)
{
    return (rules->min_count || rules->min_bytes) && lot->count >= rules->min_count &&
           lot->length + lot->unwritten.size >= rules->min_bytes;
}

/* Returns whether there is anything to confirm. */
static bool seal_due_lots(hr_stager *self, bool all)
{
    bool changed = false;
    int64_t now_ms = hr_clock_steady_ms();
    self->due_ms = HR_NEVER;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->lots);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        hr_open_lot *lot = value;
        if (lot->count && (all || has_enough(&self->rules, lot) || now_ms >= due_ms(self, lot)))
            seal(self, lot);
        changed |= lot->changed;
        if (lot->count)
            self->due_ms = MIN(self->due_ms, due_ms(self, lot));
        else
            g_hash_table_iter_remove(&iterator);
    }
    g_ptr_array_sort(self->sealed, compare_ages);
    return changed || self->sealed->len;
}

hr_result hr_stager_checkpoint(hr_stager *stager, hr_session *session, hr_error *error)
{
    if (seal_due_lots(stager, hr_session_phase(session) == HR_PHASE_LAST_CALL)) {
        if (!flush_all(stager, error))
            return HR_UNAVAILABLE;
        bool slow = stager->open_files > MANY_FILES;
        hr_session_confirm(session,
                           (hr_confirmation){sync_files, close_files, take_files(stager), slow});
    }
    g_autoptr(GPtrArray) lots = all_lots(stager);
    for (unsigned i = 0; i < lots->len; i++) {
        hr_open_lot *lot = lots->pdata[i];
        lot_record record = record_of(lot);
        bool sealed = i < stager->sealed->len;
        if (sealed)
            intend_delivery(stager, session, record);
        if (sealed ? lot->recorded : lot->changed)
            hr_state_put(session, key_of(session, OPEN_KEY, lot->id),
                         sealed ? (hr_bytes){0} : encode(&record, hr_session_scratch(session)));
        lot->recorded = true;
        lot->changed = false;
    }
    g_ptr_array_set_size(stager->sealed, 0);
    set_timer(stager, session);
    return HR_OK;
}

static bool find_writer(hr_stager *self, hr_session *session, hr_error *error)
{
    char drawn[33];
    const char *writer = hr_state_get(session, WRITER_KEY).data;
    if (!writer) {
        draw_id(self, drawn);
        writer = drawn;
        if (!hr_state_put_now(session, &(hr_state_entry){WRITER_KEY, hr_bytes_of(writer)}, 1,
                              error))
            return false;
    }
    g_free(self->folder);
    self->folder = folder_of(self, writer);
    return hr_disk_make_folders(self->folder, true, error) &&
           hr_disk_sync_name(self->folder, NULL, error);
}

static bool sweep(const hr_stager *self, hr_session *session, GHashTable *kept, hr_error *error)
{
    g_auto(GStrv) names = hr_disk_list(self->folder, error);
    for (size_t i = 0; names && names[i]; i++) {
        g_autofree char *path = g_build_filename(self->folder, names[i], NULL);
        if (g_hash_table_contains(kept, names[i]) || strchr(names[i], '.'))
            continue;
        if (hr_state_is_doubtful(session)
                ? !set_aside(self, path, "the damaged journal does not name it", error)
                : !hr_disk_remove(path, error))
            return false;
    }
    return names;
}

static int compare_records(const void *a, const void *b)
{
    int64_t first = ((const lot_record *)a)->lot.opened_ms;
    int64_t second = ((const lot_record *)b)->lot.opened_ms;
    return (first > second) - (first < second);
}

hr_result hr_stager_recover(hr_stager *stager, hr_session *session, hr_error *error)
{
    hr_arena *scratch = hr_session_scratch(session);
    g_hash_table_remove_all(stager->lots);
    g_ptr_array_set_size(stager->sealed, 0);
    stager->unwritten_bytes = stager->open_files = 0;
    stager->added = false;
    stager->due_ms = HR_NEVER;
    const char *sequence = hr_state_get(session, SEQUENCE_KEY).data;
    stager->sequence = sequence ? g_ascii_strtoull(sequence, NULL, 10) : 0;
    if (!find_writer(stager, session, error))
        return HR_UNAVAILABLE;

    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;
    const hr_bytes *intents = hr_session_intents(session, &count);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(kept, (void *)decode(intents[i], scratch).lot.id);
    const hr_state_entry *open = hr_state_list(session, OPEN_KEY, &count);
    lot_record *records = HR_ARENA_ARRAY(scratch, lot_record, count);
    for (size_t i = 0; i < count; i++) {
        records[i] = decode(open[i].value, scratch);
        g_hash_table_add(kept, (void *)records[i].lot.id);
        hr_state_put(session, open[i].key, (hr_bytes){0});
    }
    qsort(records, count, sizeof *records, compare_records);
    for (size_t i = 0; i < count; i++)
        intend_delivery(stager, session, records[i]);
    return sweep(stager, session, kept, error) ? HR_OK : HR_UNAVAILABLE;
}

/* ---- Delivery. It runs beside the other hooks, and so uses only the rules. ---- */

bool hr_lot_note(hr_session *session, const hr_lot *lot, hr_bytes note, hr_error *error)
{
    return hr_state_put_now(session, &(hr_state_entry){key_of(session, NOTE_KEY, lot->id), note}, 1,
                            error);
}

static bool read_file(void *file, void *into, size_t size, uint64_t at, hr_error *error)
{
    return hr_file_read(file, into, size, at, error);
}

static hr_result deliver(const hr_stager *self, hr_session *session, hr_lot lot, const char *path,
                         hr_error *error)
{
    g_autoptr(hr_file) file = hr_file_open(path, HR_OPEN_READ, error);
    if (!file && error->code == ENOENT) {
        hr_context_log(self->context, HR_LOG_ERROR, "%s is gone, and with it %" PRIu64 " records",
                       path, lot.count);
        hr_context_count(self->context, "records_in_damaged_lots", (int64_t)lot.count);
        return HR_OK;
    }
    if (!file)
        return HR_UNAVAILABLE;
    lot.content = (hr_record_input){lot.content.size, read_file, file};
    lot.note = hr_state_get(session, key_of(session, NOTE_KEY, lot.id));
    error->code = 0;
    if (self->rules.deliver(self->rules.owner, session, &lot, error) == HR_OK)
        return HR_OK;
    if (error->code != EBADMSG)
        return HR_UNAVAILABLE;
    /* The session is undone, and the next one finds the file gone. */
    set_aside(self, path, error->message, &(hr_error){0});
    return HR_UNAVAILABLE;
}

hr_result hr_stager_carry_out(hr_stager *stager, hr_session *session, hr_error *error)
{
    hr_arena *arena = hr_session_arena(session);
    const char *writer = hr_arena_copy(arena, hr_state_get(session, WRITER_KEY)).data;
    g_autofree char *folder = folder_of(stager, writer);
    int64_t until_ms = hr_clock_steady_ms() + DELIVER_FOR_MS;
    size_t count = 0, done = 0;
    const hr_bytes *intents = hr_session_intents(session, &count);
    for (uint64_t bytes = 0;
         done < count && bytes < DELIVER_BYTES && (!done || hr_clock_steady_ms() < until_ms);
         done++) {
        lot_record record = decode(intents[done], arena);
        g_autofree char *path = g_build_filename(folder, record.lot.id, NULL);
        if (record.delivered) {
            if (!hr_disk_remove(path, error))
                return HR_UNAVAILABLE;
            continue;
        }
        record.lot.writer = writer;
        if (deliver(stager, session, record.lot, path, error) != HR_OK)
            return HR_UNAVAILABLE;
        record.delivered = true;
        hr_session_intend(session, encode(&record, arena));
        hr_state_put(session, key_of(session, NOTE_KEY, record.lot.id), (hr_bytes){0});
        bytes += record.lot.content.size;
    }
    hr_session_carried_out(session, done);
    return HR_OK;
}
