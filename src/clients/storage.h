/* Places where files live, behind one interface. A location is an absolute path or a URL. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* A file being written. One thread may append while another syncs. */
typedef struct hr_writer hr_writer;

/* A failure sets the error's code as POSIX would: ENOENT, EEXIST, ENOTDIR, ENOSPC. */
typedef struct hr_storage {
    /* Fails too if the folder exists and cannot be written. */
    bool (*make_folders)(const char *folder, hr_error *error);
    /* The names in a folder, which the caller frees. */
    GStrv (*list)(const char *folder, hr_error *error);
    bool (*size)(const char *file, uint64_t *size, hr_error *error);
    /* Cuts a file down, durably. */
    bool (*truncate)(const char *file, uint64_t size, hr_error *error);
    /* Within one folder, and never over another file. Durable after `sync_folder`, as is
     * `remove`. */
    bool (*rename)(const char *from, const char *to, hr_error *error);
    bool (*remove)(const char *file, hr_error *error);
    bool (*sync_folder)(const char *folder, hr_error *error);

    /* Fails if the file exists. `later_name`, or NULL, is one it may be given while it is open. */
    hr_writer *(*create)(const char *file, const char *later_name, hr_error *error);
    bool (*append)(hr_writer *writer, hr_bytes bytes, hr_error *error);
    /* Makes the files and their names durable. Fails if something else has moved, removed or cut
     * one of them. Once it has failed for a writer, it always will. */
    bool (*sync)(hr_writer *const *writers, size_t count, hr_error *error);
    void (*close)(hr_writer *writer);
} hr_storage;

/* The storage that serves a path or URL, judged by its scheme alone; or NULL with `error` set. */
const hr_storage *hr_storage_for(const char *location, hr_error *error);
/* A URL as it is, and a local path or file: URL as an absolute path. The caller frees it. */
char *hr_storage_resolve(const char *location);
