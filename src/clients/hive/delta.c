#include "clients/hive/delta.h"

#include "clients/storage.h"
#include "record/orc/writer.h"

#include <inttypes.h>

#define ACID_VERSION "2"

enum {
    BUCKET_CODEC = 1 << 29,
    BUCKET_SHIFT = 16,
    SEND_BYTES = 1 << 20,
};

/* ---- A file that appears whole ---- */

typedef struct upload {
    const hr_storage *storage;
    hr_upload *handle;
    char *folder;
    hr_buffer unsent; /* ORC writes many short streams */
} upload;

static bool upload_open(upload *self, const char *path, hr_error *error)
{
    g_autofree char *hidden = g_strconcat(".", strrchr(path, '/') + 1, ".tmp", NULL);
    self->folder = g_strndup(path, (size_t)(strrchr(path, '/') - path));
    return (self->storage = hr_storage_for(path, error)) &&
           (self->handle = self->storage->upload(path, hidden, error));
}

static bool upload_flush(upload *self, hr_error *error)
{
    hr_bytes bytes = hr_buffer_bytes(&self->unsent);
    self->unsent.size = 0;
    return self->storage->send(self->handle, bytes, error);
}

static bool upload_write(void *owner, hr_bytes bytes, hr_error *error)
{
    upload *self = owner;
    hr_put_raw(&self->unsent, bytes.data, bytes.size);
    return self->unsent.size < SEND_BYTES || upload_flush(self, error);
}

/* No receipt is kept: until its transaction commits, nobody reads a delta. */
static bool upload_finish(upload *self, hr_error *error)
{
    if (self->unsent.size && !upload_flush(self, error))
        return false;
    g_autofree char *receipt = self->storage->end_upload(self->handle, error);
    return receipt && self->storage->publish(receipt, HR_PUBLISH_FIRST, error) &&
           self->storage->sync_uploads(self->folder, error);
}

static void upload_clear(upload *self)
{
    if (self->handle)
        self->storage->close_upload(self->handle);
    hr_buffer_clear(&self->unsent);
    g_free(self->folder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(upload, upload_clear)

bool hr_delta_begin(const char *folder, hr_error *error)
{
    const hr_storage *storage = hr_storage_for(folder, error);
    g_autofree char *path = g_strconcat(folder, "/_orc_acid_version", NULL);
    g_auto(upload) marker = {0};
    return storage && storage->make_folders(folder, error) && upload_open(&marker, path, error) &&
           upload_write(&marker, hr_bytes_of(ACID_VERSION), error) && upload_finish(&marker, error);
}

/* ---- A bucket ---- */

typedef struct row_key {
    int64_t write_id, bucket, row_id;
} row_key;

struct hr_delta_file {
    upload upload;
    hr_record_output output;
    hr_orc_writer *writer;
    unsigned bucket;
    uint64_t rows;
    row_key last;
    GString *index; /* the last key of each stripe, by which Hive splits the file */
    size_t stripes; /* that are in it */
    hr_buffer scratch;
};

hr_delta_file *hr_delta_file_open(const hr_hive_shape *shape, const char *folder, unsigned bucket,
                                  hr_error *error)
{
    static const hr_write_options defaults;
    g_autoptr(hr_delta_file) self = g_new0(hr_delta_file, 1);
    self->output = (hr_record_output){upload_write, &self->upload};
    self->bucket = bucket;
    self->index = g_string_new(NULL);
    g_autofree char *path = hr_bucket_path(folder, bucket);
    if (!upload_open(&self->upload, path, error) ||
        !(self->writer = hr_orc_open_writer(&shape->acid, &self->output, &defaults, error)))
        return NULL;
    return g_steal_pointer(&self);
}

void hr_delta_file_close(hr_delta_file *self)
{
    if (self->writer)
        hr_orc_close_writer(self->writer);
    upload_clear(&self->upload);
    g_string_free(self->index, true);
    hr_buffer_clear(&self->scratch);
    g_free(self);
}

static row_key key_at(const hr_array *events, size_t row)
{
    const hr_array *columns = events->children;
    return (row_key){hr_array_integer(&columns[HR_ACID_WRITE_ID], HR_FIELD_INT64, row),
                     hr_array_integer(&columns[HR_ACID_BUCKET], HR_FIELD_INT32, row),
                     hr_array_integer(&columns[HR_ACID_ROW_ID], HR_FIELD_INT64, row)};
}

static void add_to_index(hr_delta_file *self, row_key key)
{
    g_string_append_printf(self->index, "%" PRId64 ",%" PRId64 ",%" PRId64 ";", key.write_id,
                           key.bucket, key.row_id);
    self->stripes++;
}

bool hr_delta_file_copy(hr_delta_file *self, const hr_array *events, hr_error *error)
{
    if (!hr_orc_write(self->writer, events, error))
        return false;
    size_t stripes;
    const uint64_t *ends = hr_orc_stripe_ends(self->writer, &stripes);
    while (self->stripes < stripes) {
        uint64_t end = ends[self->stripes];
        add_to_index(self, end > self->rows ? key_at(events, end - self->rows - 1) : self->last);
    }
    if (events->length)
        self->last = key_at(events, events->length - 1);
    self->rows += events->length;
    return true;
}

bool hr_delta_file_insert(hr_delta_file *self, hr_delta delta, const hr_array *rows,
                          hr_error *error)
{
    size_t count = rows->length;
    int64_t *write_ids = (int64_t *)hr_buffer_reserve(&self->scratch, 3 * count * sizeof(int64_t));
    int64_t *row_ids = write_ids + count;
    int32_t *operations = (int32_t *)(row_ids + count), *buckets = operations + count;
    int32_t bucket = BUCKET_CODEC | (int32_t)self->bucket << BUCKET_SHIFT | MAX(delta.statement, 0);
    int64_t first = (int64_t)self->rows;
    for (size_t i = 0; i < count; i++) {
        write_ids[i] = delta.low;
        row_ids[i] = first + (int64_t)i;
        operations[i] = 0;
        buckets[i] = bucket;
    }
    const hr_array columns[HR_ACID_COLUMNS] = {
        {count, .values = operations}, {count, .values = write_ids}, {count, .values = buckets},
        {count, .values = row_ids},    {count, .values = write_ids}, *rows,
    };
    return hr_delta_file_copy(self, &(hr_array){count, .children = columns}, error);
}

bool hr_delta_file_finish(hr_delta_file *self, hr_error *error)
{
    if (!hr_orc_end_stripe(self->writer, error))
        return false;
    size_t stripes;
    hr_orc_stripe_ends(self->writer, &stripes);
    if (self->stripes < stripes)
        add_to_index(self, self->last);
    g_autofree char *counts = g_strdup_printf("%" PRIu64 ",0,0", self->rows);
    hr_orc_add_metadata(self->writer, "hive.acid.key.index", hr_bytes_of(self->index->str));
    hr_orc_add_metadata(self->writer, "hive.acid.stats", hr_bytes_of(counts));
    hr_orc_add_metadata(self->writer, "hive.acid.version", hr_bytes_of(ACID_VERSION));
    return hr_orc_finish(self->writer, error) && upload_finish(&self->upload, error);
}
