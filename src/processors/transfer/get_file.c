/* GetFile: a FlowFile with the content of each new file. */
#include "processors/builtin.h"
#include "processors/transfer/listing.h"

#include <errno.h>

enum {
    SUCCESS
};

/* A session ends at either. */
enum {
    MOST_FILES = 1000,
    MOST_BYTES = 4 << 20,
};

typedef struct getter {
    hr_listing listing;
    bool removes;
    GHashTable *unreadable; /* paths that have been reported */
} getter;

static void stop(void *instance)
{
    getter *self = instance;
    hr_listing_clear(&self->listing);
    g_hash_table_unref(self->unreadable);
    g_free(self);
}

static void *start(hr_context *context, const hr_settings *settings, hr_error *error)
{
    getter *self = g_new(getter, 1);
    self->removes = hr_removes_input(context, settings);
    self->unreadable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!hr_listing_init(&self->listing, context, settings, error))
        g_clear_pointer(&self, stop);
    return self;
}

/* One file that cannot be read must not hold up the others. A later run tries it again. */
static bool passes_over(getter *self, const char *path, const hr_error *error)
{
    if (error->code == ENOENT || error->code == ESTALE)
        return true;
    if (!hr_place_blames_path(&self->listing.place, error))
        return false;
    if (g_hash_table_add(self->unreadable, g_strdup(path)))
        hr_context_log(self->listing.context, HR_LOG_WARNING, "%s; it stays, and is tried again",
                       error->message);
    return true;
}

static hr_result trigger(void *instance, hr_session *session, hr_error *error)
{
    getter *self = instance;
    if (!hr_listing_begin(&self->listing, session, error))
        return HR_UNAVAILABLE;
    hr_arena *scratch = hr_session_scratch(session);
    hr_file_version *files = HR_ARENA_ARRAY(scratch, hr_file_version, MOST_FILES);
    hr_bytes *contents = HR_ARENA_ARRAY(hr_session_arena(session), hr_bytes, MOST_FILES);
    size_t count = 0, bytes = 0;
    for (const hr_file_version *listed;
         count < MOST_FILES && bytes < MOST_BYTES && (listed = hr_listing_next(&self->listing));) {
        hr_file_version *file = &files[count];
        file->path = listed->path;
        hr_result result =
            hr_read_input_file(self->listing.place.storage, session, file, &contents[count], error);
        if (result == HR_FAILED && passes_over(self, file->path, error))
            continue;
        if (result != HR_OK) {
            hr_listing_forget(&self->listing);
            return HR_UNAVAILABLE;
        }
        /* It is being written after all. A download's time may be in whole seconds. */
        if (file->size != listed->size || file->modified_ms / 1000 != listed->modified_ms / 1000)
            continue;
        *file = *listed;
        if (self->removes)
            hr_session_intend(session, hr_bytes_of(hr_file_version_key(file, scratch)));
        bytes += contents[count++].size;
    }
    hr_batch *batch = hr_listing_end(&self->listing, session, files, count);
    hr_batch_set_content(batch, hr_column_texts(contents));
    hr_session_transfer(session, batch, SUCCESS);
    return HR_OK;
}

static hr_result carry_out(void *self, hr_session *session, hr_error *error)
{
    return hr_remove_input_files(((getter *)self)->listing.context, session, error);
}

static const hr_property properties[] = {
    HR_LISTING_PROPERTIES,
    {"remove", HR_PROPERTY_BOOLEAN,
     "Removes each file once its FlowFile is durable. A file that stays is read again only if it "
     "changes.",
     "true"},
    {0},
};

const hr_processor_type hr_get_file = {
    .name = "GetFile",
    .help = "Makes a FlowFile of each file, of any size, in a local, HDFS or S3 folder: exactly "
            "once, across crashes too.",
    .flags = HR_SOURCE | HR_TIMED | HR_BLOCKING,
    .properties = properties,
    .relationships =
        (const hr_relationship[]){{"success", HR_RELATIONSHIP_REQUIRED, "Oldest first."}, {0}},
    .attributes = (const hr_attribute_help[]){HR_LISTING_ATTRIBUTES, {0}},
    .check = hr_listing_check,
    .start = start,
    .stop = stop,
    .trigger = trigger,
    .carry_out = carry_out,
};
