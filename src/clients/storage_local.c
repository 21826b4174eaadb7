/* Storage on the local disk. */
#include "clients/storage_local.h"

#include "base/disk.h"
#include "clients/storage_receipt.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

/* Sending bytes to the disk as they come leaves little for a sync to wait for. */
enum {
    WRITE_BEHIND = 2 << 20
};

struct hr_writer {
    hr_file *file;
    char *later_name;
    _Atomic uint64_t size;
    uint64_t size_sent; /* the appending thread's */

    /* The kernel reports a lost write to one sync only, so syncs take turns and remember. */
    pthread_mutex_t sync_lock;
    hr_error *failure;
    bool name_is_durable;
    bool ended; /* if it is an upload */
};

static bool local_make_folders(const char *folder, hr_error *error)
{
    return hr_disk_make_folders(folder, false, error);
}

static bool local_size(const char *path, uint64_t *size, hr_error *error)
{
    g_autoptr(hr_file) file = hr_file_open(path, HR_OPEN_READ, error);
    return file && hr_file_size(file, size, error);
}

static bool local_truncate(const char *path, uint64_t size, hr_error *error)
{
    g_autoptr(hr_file) file = hr_file_open(path, HR_OPEN_WRITE, error);
    return file && hr_file_truncate(file, size, error) && hr_file_sync(file, error);
}

static bool local_rename(const char *from, const char *to, hr_error *error)
{
    return hr_disk_rename(from, to, false, error);
}

static hr_writer *local_create(const char *path, const char *later_name, hr_error *error)
{
    hr_file *file = hr_file_open(path, HR_OPEN_NEW, error);
    if (!file)
        return NULL;
    hr_writer *writer = g_new0(hr_writer, 1);
    writer->file = file;
    writer->later_name = g_strdup(later_name);
    pthread_mutex_init(&writer->sync_lock, NULL);
    return writer;
}

/* Writing on after someone has emptied the file, as log rotators do, would leave a hole. */
static bool is_whole(hr_writer *writer, hr_error *error)
{
    uint64_t written = writer->size, size = 0;
    return hr_file_size(writer->file, &size, error) &&
           (size >= written ||
            hr_fail(error, "something else has cut %s short", hr_file_path(writer->file)));
}

static bool is_in_place(const hr_writer *writer, hr_error *error)
{
    return hr_file_is_at(writer->file, hr_file_path(writer->file), error) ||
           (error->code == ENOENT && writer->later_name &&
            hr_file_is_at(writer->file, writer->later_name, error));
}

static bool local_append(hr_writer *writer, hr_bytes bytes, hr_error *error)
{
    if (!is_whole(writer, error) || !hr_file_write(writer->file, bytes, writer->size, error))
        return false;
    writer->size += bytes.size;
    if (writer->size - writer->size_sent >= WRITE_BEHIND) {
        hr_file_start_sync(writer->file);
        writer->size_sent = writer->size;
    }
    return true;
}

static bool sync_writer(hr_writer *writer, GHashTable *synced_folders, hr_error *error)
{
    pthread_mutex_lock(&writer->sync_lock);
    if (writer->failure)
        *error = *writer->failure;
    else if (hr_file_sync(writer->file, error) && is_whole(writer, error) &&
             is_in_place(writer, error) &&
             (writer->name_is_durable ||
              hr_disk_sync_name(hr_file_path(writer->file), synced_folders, error)))
        writer->name_is_durable = true;
    else
        writer->failure = g_memdup2(error, sizeof *error);
    bool synced = !writer->failure;
    pthread_mutex_unlock(&writer->sync_lock);
    return synced;
}

static bool local_sync(hr_writer *const *writers, size_t count, hr_error *error)
{
    /* Started together, the files share the file system's own commit. */
    for (size_t i = 1; i < count; i++)
        hr_file_start_sync(writers[i]->file);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++)
        if (!sync_writer(writers[i], folders, error))
            return false;
    return true;
}

static void local_close(hr_writer *writer)
{
    hr_file_close(writer->file);
    pthread_mutex_destroy(&writer->sync_lock);
    g_free(writer->later_name);
    g_free(writer->failure);
    g_free(writer);
}

static hr_file_info info_of(const char *name, hr_disk_entry entry)
{
    return (hr_file_info){name, entry.is_folder, entry.size, entry.modified_ms};
}

static bool local_inspect(const char *path, hr_file_info *info, hr_error *error)
{
    hr_disk_entry entry;
    if (!hr_disk_inspect(path, &entry, error))
        return false;
    *info = info_of(NULL, entry);
    return true;
}

/* Passes over what has gone meanwhile, links that lead nowhere, pipes and devices. */
static bool local_browse(const char *folder, bool (*visit)(void *, const hr_file_info *),
                         void *owner, hr_error *error)
{
    g_auto(GStrv) names = hr_disk_list(folder, error);
    for (size_t i = 0; names && names[i]; i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        hr_disk_entry entry = {0};
        if (!hr_disk_inspect(path, &entry, error) && error->code != ENOENT &&
            error->code != ELOOP && error->code != ENOTDIR)
            return false;
        hr_file_info info = info_of(names[i], entry);
        if ((entry.is_file || entry.is_folder) && !visit(owner, &info))
            break;
    }
    return names != NULL;
}

/* A download is an open file, which stays the same one whatever happens to its name. */
static hr_download *local_download(const char *path, hr_file_info *info, hr_error *error)
{
    hr_disk_entry entry;
    if (!hr_disk_inspect(path, &entry, error))
        return NULL;
    if (!entry.is_file) {
        hr_fail_errno(error, entry.is_folder ? EISDIR : ESPIPE, "cannot read %s as a file", path);
        return NULL;
    }
    g_autoptr(hr_file) file = hr_file_open(path, HR_OPEN_READ, error);
    *info = info_of(NULL, entry);
    return file && hr_file_size(file, &info->size, error) ? (hr_download *)g_steal_pointer(&file)
                                                          : NULL;
}

static bool local_read(hr_download *download, void *into, size_t size, uint64_t at, hr_error *error)
{
    if (hr_file_read((hr_file *)download, into, size, at, error))
        return true;
    if (error->code == ENODATA) {
        hr_fail(error, "something else has cut %s short", hr_file_path((hr_file *)download));
        error->code = ESTALE;
    }
    return false;
}

static void local_close_download(hr_download *download)
{
    hr_file_close((hr_file *)download);
}

/* An upload is a writer of the hidden file. */
static hr_upload *local_upload(const char *file, const char *hidden, hr_error *error)
{
    g_autofree char *path = hr_hidden_location(file, hidden);
    return hr_disk_remove(path, error) ? (hr_upload *)local_create(path, file, error) : NULL;
}

static bool local_send(hr_upload *upload, hr_bytes bytes, hr_error *error)
{
    return local_append((hr_writer *)upload, bytes, error);
}

static char *local_end_upload(hr_upload *upload, hr_error *error)
{
    hr_writer *writer = (hr_writer *)upload;
    writer->ended =
        hr_file_sync(writer->file, error) && is_whole(writer, error) && is_in_place(writer, error);
    if (!writer->ended)
        return NULL;
    return hr_receipt_write((const char *[]){writer->later_name, hr_file_path(writer->file), NULL});
}

static void local_close_upload(hr_upload *upload)
{
    hr_writer *writer = (hr_writer *)upload;
    if (!writer->ended)
        hr_disk_remove(hr_file_path(writer->file), &(hr_error){0});
    local_close(writer);
}

static bool local_sync_uploads(const char *folder, hr_error *error)
{
    g_autofree char *any_name = g_build_filename(folder, "upload", NULL);
    return hr_disk_sync_name(any_name, NULL, error);
}

/* The hidden name was durable before its receipt was: if a repeat finds it gone from its folder,
 * it was renamed. */
static bool local_publish(const char *receipt, unsigned how, hr_error *error)
{
    g_auto(GStrv) fields = hr_receipt_read(receipt, 2, error);
    if (!fields || hr_disk_rename(fields[1], fields[0], how & HR_PUBLISH_REPLACE, error))
        return fields != NULL;
    if (error->code != ENOENT)
        return false;
    if (how & HR_PUBLISH_FIRST)
        return hr_fail_errno(error, ENOENT, "something else has removed %s", fields[1]);
    g_autofree char *folder = g_path_get_dirname(fields[0]);
    return hr_disk_inspect(folder, &(hr_disk_entry){0}, error);
}

static bool local_discard(const char *file, const char *hidden, hr_error *error)
{
    g_autofree char *path = hr_hidden_location(file, hidden);
    return hr_disk_remove(path, error);
}

const hr_storage hr_local_storage = {
    .make_folders = local_make_folders,
    .browse = local_browse,
    .inspect = local_inspect,
    .download = local_download,
    .read = local_read,
    .close_download = local_close_download,
    .upload = local_upload,
    .send = local_send,
    .end_upload = local_end_upload,
    .close_upload = local_close_upload,
    .sync_uploads = local_sync_uploads,
    .publish = local_publish,
    .discard = local_discard,
    .list = hr_disk_list,
    .size = local_size,
    .truncate = local_truncate,
    .rename = local_rename,
    .remove = hr_disk_remove,
    .sync_folder = hr_disk_sync_folder,
    .create = local_create,
    .append = local_append,
    .sync = local_sync,
    .close = local_close,
};
