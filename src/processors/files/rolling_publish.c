/* What PutRollingFile does from its records alone: recover, and carry out intents. Every step
 * here may be repeated after a crash. */
#include "processors/files/rolling.h"

#include "base/calendar.h"

#include <errno.h>
#include <inttypes.h>

/* ---- Records ---- */

hr_bytes hr_rolling_encode(const hr_rolling_record *record, hr_arena *arena)
{
    g_auto(hr_buffer) out = {0};
    hr_put_varint(&out, record->kind);
    hr_put_bytes(&out, hr_bytes_of(record->folder));
    hr_put_varint(&out, (uint64_t)record->period_end_ms);
    hr_put_bytes(&out, hr_bytes_of(record->in_use_name));
    hr_put_bytes(&out, hr_bytes_of(record->stem));
    hr_put_bytes(&out, hr_bytes_of(record->suffix));
    hr_put_varint(&out, record->length);
    hr_put_varint(&out, record->count);
    hr_put_varint(&out, record->revealed);
    hr_put_varint(&out, (uint64_t)record->missed_ms);
    return hr_arena_copy(arena, hr_buffer_bytes(&out));
}

static hr_rolling_record decode(hr_bytes bytes, hr_arena *arena)
{
    hr_reader in = {bytes};
    hr_rolling_record record;
    record.kind = (hr_rolling_kind)hr_get_varint(&in);
    record.folder = hr_arena_copy(arena, hr_get_bytes(&in)).data;
    record.period_end_ms = (int64_t)hr_get_varint(&in);
    record.in_use_name = hr_arena_copy(arena, hr_get_bytes(&in)).data;
    record.stem = hr_arena_copy(arena, hr_get_bytes(&in)).data;
    record.suffix = hr_arena_copy(arena, hr_get_bytes(&in)).data;
    record.length = hr_get_varint(&in);
    record.count = hr_get_varint(&in);
    record.revealed = hr_get_varint(&in);
    record.missed_ms = (int64_t)hr_get_varint(&in);
    g_assert(!in.failed); /* the journal's checksum has passed */
    return record;
}

const char *hr_rolling_file_key(const hr_rolling_record *record, hr_arena *arena)
{
    return hr_arena_printf(arena, HR_ROLLING_FILE_KEY "%s", record->in_use_name);
}

static const char *path_in(const hr_rolling_record *record, const char *name, hr_arena *arena)
{
    return hr_arena_printf(arena, "%s/%s", record->folder, name);
}

/* Someone may remove a folder, or put a file in its place, at any time. */
static bool is_gone(const hr_error *error)
{
    return error->code == ENOENT || error->code == ENOTDIR;
}

/* ---- Recovery ---- */

/* Removes the files with `tag` in their names that are not in `kept`. */
static bool sweep(const hr_rolling *self, hr_session *session, const hr_rolling_record *bucket,
                  const char *tag, GHashTable *kept, hr_error *error)
{
    const hr_storage *storage = hr_storage_for(bucket->folder, error);
    g_auto(GStrv) names = storage ? storage->list(bucket->folder, error) : NULL;
    if (!names)
        return is_gone(error);
    for (size_t i = 0; names[i]; i++) {
        if (!strstr(names[i], tag) || g_hash_table_contains(kept, names[i]))
            continue;
        const char *path = path_in(bucket, names[i], hr_session_scratch(session));
        if (hr_state_is_doubtful(session))
            hr_context_log(self->context, HR_LOG_WARNING,
                           "the damaged journal does not name %s, so it is left as it is; it may "
                           "hold FlowFiles that are nowhere else",
                           path);
        else if (!storage->remove(path, error))
            return false;
    }
    return storage->sync_folder(bucket->folder, error);
}

static void publish_recovered(const hr_rolling *self, hr_session *session, hr_rolling_record file)
{
    hr_arena *scratch = hr_session_scratch(session);
    file.kind = hr_state_is_doubtful(session) ? HR_ROLLING_PUBLISH : HR_ROLLING_CUT;
    if (file.kind == HR_ROLLING_PUBLISH)
        hr_context_log(self->context, HR_LOG_WARNING,
                       "as the journal was damaged, %s/%s%s is published whole; after byte %" PRIu64
                       " it may repeat FlowFiles or end in a part of one",
                       file.folder, file.stem, file.suffix, file.length);
    hr_session_intend(session, hr_rolling_encode(&file, scratch));
    hr_state_put(session, hr_rolling_file_key(&file, scratch), (hr_bytes){0});
}

hr_result hr_rolling_recover(void *instance, hr_session *session, hr_error *error)
{
    hr_rolling *self = instance;
    hr_arena *scratch = hr_session_scratch(session);
    hr_rolling_forget_files(self);
    hr_rolling_init_files(self);
    const char *number = hr_state_get(session, HR_ROLLING_NUMBER_KEY).data;
    self->last_number = MAX(self->last_number, number ? g_ascii_strtoll(number, NULL, 10) : 0);

    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;
    const hr_bytes *intents = hr_session_intents(session, &count);
    for (size_t i = 0; i < count; i++) {
        hr_rolling_record intent = decode(intents[i], scratch);
        if (intent.in_use_name)
            g_hash_table_add(kept, (void *)intent.in_use_name);
    }
    const hr_state_entry *files = hr_state_list(session, HR_ROLLING_FILE_KEY, &count);
    for (size_t i = 0; i < count; i++) {
        hr_rolling_record file = decode(files[i].value, scratch);
        g_hash_table_add(kept, (void *)file.in_use_name);
        publish_recovered(self, session, file);
    }

    /* Each bucket stays open, to be closed in its time, under a tag that no old file has. */
    const hr_state_entry *buckets = hr_state_list(session, HR_ROLLING_BUCKET_KEY, &count);
    for (size_t i = 0; i < count; i++) {
        hr_rolling_record old = decode(buckets[i].value, scratch);
        if (!sweep(self, session, &old, buckets[i].key + strlen(HR_ROLLING_BUCKET_KEY), kept,
                   error))
            return HR_UNAVAILABLE;
        hr_state_put(session, buckets[i].key, (hr_bytes){0});
        if (!old.period_end_ms)
            continue;
        hr_rolling_bucket *bucket = hr_rolling_bucket_for(self, old.folder);
        bucket->period_end_ms = old.period_end_ms;
        hr_state_entry entry = hr_rolling_bucket_entry(bucket, scratch);
        hr_state_put(session, entry.key, entry.value);
        hr_session_wake(session, 0);
    }
    return HR_OK;
}

/* ---- Intents ---- */

/* One intent being carried out. */
typedef struct publication {
    const hr_rolling *self;
    const hr_storage *storage;
    hr_arena *arena;
    hr_rolling_record record;
    const char *name; /* the one that the file ends up with; NULL if it is missing */
} publication;

static bool move_to(publication *work, const char *name, hr_error *error)
{
    work->name = name;
    return work->storage->rename(path_in(&work->record, work->record.in_use_name, work->arena),
                                 path_in(&work->record, name, work->arena), error);
}

/* For when its own is taken. It comes from the tag, so a repeat of the intent can find it. */
static const char *other_name(const publication *work)
{
    const hr_rolling_record *file = &work->record;
    return hr_arena_printf(work->arena, "%s%010u%s", file->stem, g_str_hash(file->in_use_name),
                           file->suffix);
}

/* Sets `name` to the one that the file has now. The first two are this file's alone, so only if
 * neither exists is the file under the final name ours. */
static bool locate(publication *work, const char *final_name, uint64_t *size, hr_error *error)
{
    const char *names[] = {work->record.in_use_name, other_name(work), final_name};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        work->name = names[i];
        if (work->storage->size(path_in(&work->record, work->name, work->arena), size, error))
            return true;
        if (!is_gone(error))
            return false;
    }
    work->name = NULL;
    return true;
}

static bool cut_back(const publication *work, uint64_t size, hr_error *error)
{
    const char *path = path_in(&work->record, work->name, work->arena);
    if (size < work->record.length)
        hr_context_log(work->self->context, HR_LOG_ERROR,
                       "%s has %" PRIu64 " of the %" PRIu64 " bytes that were written to it; "
                       "something else has cut it short",
                       path, size, work->record.length);
    return work->storage->truncate(path, MIN(size, work->record.length), error);
}

static bool publish(publication *work, hr_error *error)
{
    const hr_rolling_record *file = &work->record;
    const char *final_name = hr_arena_printf(work->arena, "%s%s", file->stem, file->suffix);
    uint64_t size = 0;
    if (!locate(work, final_name, &size, error))
        return false;
    bool in_use = work->name == file->in_use_name;
    bool unfinished = in_use || (work->name == final_name && file->revealed);
    if (file->kind == HR_ROLLING_CUT && unfinished && !cut_back(work, size, error))
        return false;
    if (!in_use || move_to(work, final_name, error))
        return true;
    /* If its name is taken, a file stays hidden until it is published. */
    return error->code == EEXIST &&
           (file->kind == HR_ROLLING_REVEAL || move_to(work, other_name(work), error));
}

static bool put_marker(const publication *work, hr_error *error)
{
    const hr_storage *storage = work->storage;
    hr_writer *writer =
        storage->create(path_in(&work->record, work->self->marker, work->arena), NULL, error);
    if (!writer)
        return is_gone(error) ||
               (error->code == EEXIST && storage->sync_folder(work->record.folder, error));
    bool synced = storage->sync(&writer, 1, error);
    storage->close(writer);
    return synced;
}

static void set_number(hr_batch *batch, const char *name, int64_t value, hr_arena *arena)
{
    hr_batch_set_attribute(batch, name, hr_column_constant(hr_integer_text(arena, value)));
}

static void announce(const publication *work, hr_session *session)
{
    const hr_rolling_record *record = &work->record;
    hr_batch *notice = hr_batch_new(session, 1);
    hr_batch_set_attribute(notice, "path", hr_column_constant(hr_bytes_of(record->folder)));
    if (record->kind == HR_ROLLING_BUCKET) {
        set_number(notice, "bucket.end", record->period_end_ms, work->arena);
        hr_session_transfer(session, notice, HR_ROLLING_CLOSED);
        return;
    }
    hr_batch_set_attribute(notice, "filename", hr_column_constant(hr_bytes_of(work->name)));
    set_number(notice, "file.size", (int64_t)record->length, work->arena);
    set_number(notice, "record.count", (int64_t)record->count, work->arena);
    hr_session_transfer(session, notice, HR_ROLLING_PUBLISHED);
}

/* Its disk may just not be mounted yet. So it goes back into the state, for `recover` to find. */
static void remember_missing(publication *work, hr_session *session)
{
    enum {
        PATIENCE_DAYS = 7
    };
    hr_rolling_record *file = &work->record;
    int64_t now_ms = hr_clock_wall_ms();
    file->kind = HR_ROLLING_OPEN;
    file->missed_ms = file->missed_ms ? file->missed_ms : now_ms;
    bool patient = now_ms - file->missed_ms < PATIENCE_DAYS * HR_DAY_MS;
    if (patient)
        hr_state_put(session, hr_rolling_file_key(file, work->arena),
                     hr_rolling_encode(file, work->arena));
    hr_context_count(work->self->context, "flowfiles_in_missing_files", (int64_t)file->count);
    hr_context_log(work->self->context, HR_LOG_ERROR,
                   "something else has moved or removed %s/%s, which held %" PRIu64
                   " FlowFiles; %s",
                   file->folder, file->in_use_name, file->count,
                   patient ? "if it is back there at a start within a week, it is published"
                           : "it will not be looked for again");
}

hr_result hr_rolling_carry_out(void *instance, hr_session *session, hr_error *error)
{
    const hr_rolling *self = instance;
    hr_arena *arena = hr_session_arena(session);
    size_t count = 0;
    const hr_bytes *intents = hr_session_intents(session, &count);
    publication *all = HR_ARENA_ARRAY(hr_session_scratch(session), publication, count);
    for (size_t i = 0; i < count; i++) {
        all[i] = (publication){self, .arena = arena, .record = decode(intents[i], arena)};
        if (!(all[i].storage = hr_storage_for(all[i].record.folder, error)) ||
            (all[i].record.kind != HR_ROLLING_BUCKET && !publish(&all[i], error)))
            return HR_UNAVAILABLE;
    }
    /* A folder is synced once, and before its marker appears. */
    g_autoptr(GHashTable) synced = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t published = 0;
    for (size_t i = 0; i < count; i++) {
        const hr_rolling_record *record = &all[i].record;
        if (g_hash_table_add(synced, (void *)record->folder) &&
            !all[i].storage->sync_folder(record->folder, error) && !is_gone(error))
            return HR_UNAVAILABLE;
        if (record->kind == HR_ROLLING_BUCKET && self->marker && !put_marker(&all[i], error))
            return HR_UNAVAILABLE;
        bool is_file = record->kind != HR_ROLLING_BUCKET;
        if (record->kind == HR_ROLLING_REVEAL)
            continue;
        if (is_file && !all[i].name)
            remember_missing(&all[i], session);
        else
            announce(&all[i], session);
        published += is_file && all[i].name;
    }
    hr_context_count(self->context, "files_published", published);
    return HR_OK;
}
