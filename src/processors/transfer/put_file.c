/* PutFile: a file for each FlowFile, exactly once.
 *
 * Its input is journaled, so after a crash a FlowFile comes again with the same uuid. Under that,
 * the state notes how far it had got, and each note is durable before the step that follows it. */
#include "base/cancel.h"
#include "processors/builtin.h"
#include "processors/transfer/place.h"

#include <errno.h>

enum {
    SUCCESS
};

enum {
    CONFLICT_FAIL,
    CONFLICT_REPLACE,
    CONFLICT_IGNORE,
};

enum {
    GROUP = 256 /* of files whose notes share a sync */
};

/* A note is one of these, the file's path and a NUL, and then the receipt or the cause. */
typedef enum step {
    PLANNED = 'p',
    SENT = 's',
    REFUSED = 'r',
    IGNORED = 'i',
} step;

typedef struct job {
    const char *key, *hidden, *path;
    const char *detail;
    hr_bytes content;
    step step;
    bool changed; /* since it was noted */
} job;

typedef struct putter {
    hr_place place;
    const hr_expr *subfolder, *filename;
    int conflict;
} putter;

static void *start(G_GNUC_UNUSED hr_context *context, const hr_settings *settings, hr_error *error)
{
    putter self = {.subfolder = hr_setting_expr(settings, "subfolder"),
                   .filename = hr_setting_expr(settings, "filename"),
                   .conflict = (int)hr_setting_number(settings, "conflict")};
    return hr_place_init(&self.place, settings, error) ? g_memdup2(&self, sizeof self) : NULL;
}

static void stop(void *self)
{
    hr_place_clear(&((putter *)self)->place);
    g_free(self);
}

static void advance(job *each, step to, const char *detail, hr_session *session)
{
    each->step = to;
    each->detail = hr_arena_copy(hr_session_scratch(session), hr_bytes_of(detail)).data;
    each->changed = true;
}

/* ---- Planning ---- */

enum {
    DIRECTORY,
    SUBFOLDER,
    FILENAME,
    PATH_PARTS
};

static const char *path_for(const putter *self, const hr_evaluation *parts, size_t row,
                            hr_bytes uuid, hr_arena *arena, hr_error *error)
{
    hr_bytes values[PATH_PARTS];
    for (size_t i = 0; i < PATH_PARTS; i++) {
        values[i] = hr_column_text(&parts[i].values, row, arena);
        if (parts[i].errors && parts[i].errors[row]) {
            hr_fail(error, "%s", parts[i].errors[row]);
            return NULL;
        }
    }
    const char *folder =
        hr_place_locate(&self->place, values[DIRECTORY], values[SUBFOLDER], arena, error);
    hr_bytes name = values[FILENAME].size ? values[FILENAME] : uuid;
    return folder ? hr_arena_printf(arena, "%s%s%.*s", folder,
                                    g_str_has_suffix(folder, "/") ? "" : "/", (int)name.size,
                                    name.data)
                  : NULL;
}

static job *plan(const putter *self, hr_session *session, const hr_batch *input)
{
    hr_arena *scratch = hr_session_scratch(session);
    const hr_evaluation parts[] = {
        [DIRECTORY] = hr_evaluate_path(session, self->place.directory, input),
        [SUBFOLDER] = self->subfolder ? hr_evaluate(session, self->subfolder, input)
                                      : (hr_evaluation){.errors = NULL},
        [FILENAME] = hr_evaluate_path(session, self->filename, input),
    };
    hr_column uuids = hr_batch_attribute(session, input, "uuid"), content = hr_batch_content(input);
    job *jobs = HR_ARENA_ARRAY(scratch, job, hr_batch_count(input));
    for (size_t row = 0; row < hr_batch_count(input); row++) {
        const char *uuid = hr_arena_copy(scratch, uuids.texts[row]).data;
        job *each = &jobs[row];
        *each = (job){uuid, hr_arena_printf(scratch, ".%s.tmp", uuid),
                      .content = hr_column_text(&content, row, NULL)};
        const char *note = hr_state_get(session, uuid).data;
        hr_error error;
        if (note) {
            each->step = (step)*note;
            each->path = note + 1;
            each->detail = each->path + strlen(each->path) + 1;
        } else if ((each->path = path_for(self, parts, row, uuids.texts[row], scratch, &error))) {
            advance(each, PLANNED, "", session);
        } else {
            advance(each, REFUSED, error.message, session);
        }
    }
    return jobs;
}

static bool take_notes(hr_session *session, job *jobs, size_t count, hr_error *error)
{
    hr_arena *scratch = hr_session_scratch(session);
    hr_state_entry *notes = HR_ARENA_ARRAY(scratch, hr_state_entry, count);
    size_t taken = 0;
    for (job *each = jobs; each < jobs + count; each++) {
        if (!each->changed || !each->path)
            continue;
        char *note = hr_arena_printf(scratch, "%c%s %s", each->step, each->path, each->detail);
        notes[taken++] = (hr_state_entry){each->key, hr_bytes_of(note)};
        note[1 + strlen(each->path)] = '\0';
        each->changed = false;
    }
    return taken == 0 || hr_state_put_now(session, notes, taken, error);
}

/* ---- The steps. False means that the storage is unavailable. ---- */

static bool give_up(const putter *self, hr_session *session, job *each, hr_error *error)
{
    bool taken = error->code == EEXIST;
    if (taken)
        hr_fail(error, "%s exists; give files unique names, or set conflict to replace or ignore",
                each->path);
    else if (!hr_place_blames_path(&self->place, error))
        return false;
    advance(each, taken && self->conflict == CONFLICT_IGNORE ? IGNORED : REFUSED, error->message,
            session);
    return true;
}

static char *upload(const hr_storage *storage, const job *each, hr_error *error)
{
    hr_upload *upload = storage->upload(each->path, each->hidden, error);
    if (!upload)
        return NULL;
    bool sent = true;
    for (hr_bytes rest = each->content, piece = {0}; sent && hr_content_next(&rest, &piece);)
        sent = rest.size && hr_cancelled() ? hr_fail_errno(error, ECANCELED, "%s", each->path)
                                           : storage->send(upload, piece, error);
    char *receipt = sent ? storage->end_upload(upload, error) : NULL;
    storage->close_upload(upload);
    return receipt;
}

static bool send_file(const putter *self, hr_session *session, job *each, hr_error *error)
{
    const hr_storage *storage = self->place.storage;
    g_autofree char *folder =
        g_strndup(each->path, (size_t)(strrchr(each->path, '/') + 1 - each->path));
    if (!storage->make_folders(folder, error))
        return storage->make_folders(self->place.root, &(hr_error){0}) &&
               give_up(self, session, each, error);
    g_autofree char *receipt = upload(storage, each, error);
    if (receipt)
        advance(each, SENT, receipt, session);
    /* Wrong credentials must not turn every FlowFile into a failure. */
    return receipt || (error->code != EACCES && give_up(self, session, each, error));
}

static bool publish(const putter *self, hr_session *session, job *each, hr_error *error)
{
    if (self->place.storage->publish(each->detail, self->conflict == CONFLICT_REPLACE, error))
        return true;
    if (error->code != ENOENT)
        return error->code != EACCES && give_up(self, session, each, error);
    advance(each, PLANNED, "", session);
    take_notes(session, each, 1, &(hr_error){0});
    return false;
}

static bool put_group(const putter *self, hr_session *session, job *jobs, size_t count,
                      hr_error *error)
{
    bool going = take_notes(session, jobs, count, error);
    for (size_t i = 0; going && i < count; i++)
        going = jobs[i].step != PLANNED || send_file(self, session, &jobs[i], error);
    /* What has been sent is worth noting even if the rest has failed. */
    if (!take_notes(session, jobs, count, going ? error : &(hr_error){0}) || !going)
        return false;
    for (size_t i = 0; i < count; i++)
        if (jobs[i].step == SENT && !publish(self, session, &jobs[i], error))
            return false;
    if (!take_notes(session, jobs, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (jobs[i].step != SENT && jobs[i].path &&
            !self->place.storage->discard(jobs[i].path, jobs[i].hidden, error) &&
            !hr_place_blames_path(&self->place, error))
            return false;
    return true;
}

static hr_result trigger(void *instance, hr_session *session, hr_error *error)
{
    const hr_batch *input = hr_session_input(session);
    size_t count = hr_batch_count(input);
    job *jobs = plan(instance, session, input);
    for (size_t at = 0; at < count; at += GROUP) {
        if (at && hr_cancelled())
            hr_fail_errno(error, ECANCELED, "writing files");
        else if (put_group(instance, session, jobs + at, MIN(count - at, GROUP), error))
            continue;
        return HR_UNAVAILABLE;
    }
    hr_arena *arena = hr_session_arena(session);
    const char **causes = HR_ARENA_ARRAY(hr_session_scratch(session), const char *, count);
    hr_bytes *paths = HR_ARENA_ARRAY(arena, hr_bytes, count);
    for (size_t i = 0; i < count; i++) {
        causes[i] = jobs[i].step == REFUSED ? jobs[i].detail : NULL;
        paths[i] = hr_arena_copy(arena, hr_bytes_of(jobs[i].path));
        hr_state_put(session, jobs[i].key, (hr_bytes){0});
    }
    hr_batch *put = hr_batch_edit(session, input);
    hr_batch_set_attribute(put, "file.location", hr_column_texts(paths));
    hr_session_transfer(session, hr_session_reject_rows(session, put, causes), SUCCESS);
    return HR_OK;
}

static const hr_property properties[] = {
    {"directory", HR_PROPERTY_LOCATION,
     "The folder, made as needed. Text from an attribute can neither add a folder nor leave one.",
     .required = true},
    {"subfolder", HR_PROPERTY_EXPRESSION,
     "Folders below it, such as `${path}`. It may hold `/`, but not `..`."},
    {"filename", HR_PROPERTY_EXPRESSION, "The file's name; the FlowFile's uuid if this is empty.",
     "${filename}"},
    {"conflict", HR_PROPERTY_CHOICE,
     "If the name is taken: the FlowFile fails, replaces that file, or goes on unwritten.", "fail",
     (const char *const[]){"fail", "replace", "ignore", NULL}},
    {0},
};

static const hr_relationship relationships[] = {
    [SUCCESS] = {"success", HR_RELATIONSHIP_OPTIONAL, "Once the file is durable under its name."},
    {"failure", HR_RELATIONSHIP_FAILURE, "The name is taken, or the path is unusable."},
    {0},
};

const hr_processor_type hr_put_file = {
    .name = "PutFile",
    .help = "Writes each FlowFile to a local, HDFS or S3 file of its own, which appears whole and "
            "exactly once, across crashes too.",
    .flags = HR_BLOCKING | HR_PARALLEL | HR_JOURNALED,
    .properties = properties,
    .relationships = relationships,
    .attributes = (const hr_attribute_help[]){{"file.location", "The file's path or URL."}, {0}},
    .start = start,
    .stop = stop,
    .trigger = trigger,
};
