/* Every file is a multipart upload, which S3 keeps out of sight until it is completed: that is the
 * publication. S3 forgets a completed upload just as it forgets an aborted one, so two things are
 * kept beside it:
 *
 * - An empty marker under the hidden name holds the upload's id until it is published. It lets
 *   `discard` find this upload and no other, and its absence shows that the file has appeared.
 * - The file carries a random stamp, which shows whose it is while the marker still stands. */
#include "clients/s3/upload.h"

#include "clients/s3/request.h"
#include "clients/storage_receipt.h"

#include <errno.h>

#define UPLOAD_HEADER "x-amz-meta-headrace-upload"
#define STAMP_HEADER "x-amz-meta-headrace-stamp"

/* S3 takes 10,000 parts, so they double in size every thousand: 8 MiB of memory serves a file of
 * 7.8 GiB, and the largest is 2.4 TiB. */
enum {
    FIRST_PART = 8 << 20,
    PARTS_OF_ONE_SIZE = 1000,
    MOST_DOUBLINGS = 6,
    MOST_PARTS = 10000,
};

/* A receipt's fields. An ETag for each part follows them. */
enum {
    FILE_FIELD,
    MARKER_FIELD,
    ID_FIELD, /* percent-encoded */
    STAMP_FIELD,
    FIELD_COUNT
};

typedef struct upload {
    GPtrArray *fields;
    GString *part;
    bool ended;
} upload;

/* `*value` is NULL if there is no such object, and empty if it lacks the header. */
static bool read_header(const char *location, const char *name, char **value, hr_error *error)
{
    g_autoptr(hr_http) reply = hr_s3_open(&(hr_s3_request){"write", "HEAD", location}, error);
    const char *found = reply ? hr_http_header(reply, name) : NULL;
    *value = reply ? g_strdup(found ? found : "") : NULL;
    return reply || error->code == ENOENT;
}

static bool remove_marker(const char *marker, hr_error *error)
{
    return hr_s3_perform(&(hr_s3_request){"remove", "DELETE", marker}, error);
}

static bool abort_upload(const char *file, const char *marker, const char *id, hr_error *error)
{
    g_autofree char *query = g_strconcat("uploadId=", id, NULL);
    const hr_s3_request request = {"abort the upload of", "DELETE", file, .query = query};
    return (!*id || hr_s3_perform(&request, error) || error->code == ENOENT) &&
           remove_marker(marker, error);
}

bool hr_s3_discard(const char *file, const char *hidden, hr_error *error)
{
    g_autofree char *marker = hr_hidden_location(file, hidden);
    g_autofree char *id = NULL;
    return read_header(marker, UPLOAD_HEADER, &id, error) &&
           (!id || abort_upload(file, marker, id, error));
}

static char *begin(const char *file, const char *stamp, hr_error *error)
{
    g_autofree char *header = g_strconcat(STAMP_HEADER ":", stamp, NULL);
    g_autoptr(hr_xml) answer = hr_s3_ask(
        &(hr_s3_request){"write", "POST", file, .query = "uploads=", .headers = {header}}, error);
    const char *id = hr_xml_text(answer, "UploadId");
    if (answer && !id)
        hr_remote_fail(error, EPROTO, "cannot write %s: the server gave the upload no id", file);
    return id ? g_uri_escape_string(id, NULL, false) : NULL;
}

hr_upload *hr_s3_upload(const char *file, const char *hidden, hr_error *error)
{
    g_autofree char *stamp = g_uuid_string_random();
    char *id = hr_s3_discard(file, hidden, error) ? begin(file, stamp, error) : NULL;
    if (!id)
        return NULL;
    char *marker = hr_hidden_location(file, hidden);
    upload *self = g_new0(upload, 1);
    self->part = g_string_new(NULL);
    self->fields = g_ptr_array_new_null_terminated(FIELD_COUNT + 1, g_free, true);
    g_ptr_array_add(self->fields, g_strdup(file));
    g_ptr_array_add(self->fields, marker);
    g_ptr_array_add(self->fields, id);
    g_ptr_array_add(self->fields, g_steal_pointer(&stamp));

    g_autofree char *header = g_strconcat(UPLOAD_HEADER ":", id, NULL);
    if (hr_s3_perform(&(hr_s3_request){"write", "PUT", marker, .headers = {header}}, error))
        return (hr_upload *)self;
    hr_s3_close_upload((hr_upload *)self);
    return NULL;
}

static unsigned parts_sent(const upload *self)
{
    return self->fields->len - FIELD_COUNT;
}

static bool send_part(upload *self, hr_error *error)
{
    char **fields = (char **)self->fields->pdata;
    if (parts_sent(self) == MOST_PARTS)
        return hr_fail_errno(error, EFBIG, "cannot write %s", fields[FILE_FIELD]);
    g_autofree char *query =
        g_strdup_printf("partNumber=%u&uploadId=%s", parts_sent(self) + 1, fields[ID_FIELD]);
    g_autoptr(hr_http) reply =
        hr_s3_open(&(hr_s3_request){"write", "PUT", fields[FILE_FIELD], .query = query,
                                    .body = {self->part->str, self->part->len}},
                   error);
    const char *tag = reply ? hr_http_header(reply, "ETag") : NULL;
    if (!tag)
        return reply && hr_remote_fail(error, EPROTO, "cannot write %s: a part got no ETag",
                                       fields[FILE_FIELD]);
    g_ptr_array_add(self->fields, g_strdup(tag));
    g_string_truncate(self->part, 0);
    return true;
}

bool hr_s3_send(hr_upload *handle, hr_bytes bytes, hr_error *error)
{
    upload *self = (upload *)handle;
    for (size_t done = 0; done < bytes.size;) {
        /* GString keeps a byte for a NUL, and would double its memory to fit that. */
        size_t full =
            ((size_t)FIRST_PART << MIN(parts_sent(self) / PARTS_OF_ONE_SIZE, MOST_DOUBLINGS)) - 1;
        size_t size = MIN(bytes.size - done, full - self->part->len);
        g_string_append_len(self->part, bytes.data + done, (gssize)size);
        done += size;
        if (self->part->len == full && !send_part(self, error))
            return false;
    }
    return true;
}

char *hr_s3_end_upload(hr_upload *handle, hr_error *error)
{
    upload *self = (upload *)handle;
    self->ended = (self->part->len == 0 && parts_sent(self) > 0) || send_part(self, error);
    return self->ended ? hr_receipt_write((const char *const *)self->fields->pdata) : NULL;
}

void hr_s3_close_upload(hr_upload *handle)
{
    upload *self = (upload *)handle;
    char **fields = (char **)self->fields->pdata;
    if (!self->ended)
        abort_upload(fields[FILE_FIELD], fields[MARKER_FIELD], fields[ID_FIELD], &(hr_error){0});
    g_ptr_array_unref(self->fields);
    g_string_free(self->part, true);
    g_free(self);
}

/* ---- Publishing ---- */

static bool complete(char **fields, bool replace, hr_error *error)
{
    g_autoptr(GString) parts = g_string_new("<CompleteMultipartUpload>");
    for (unsigned i = 0; fields[FIELD_COUNT + i]; i++) {
        g_autofree char *part =
            g_markup_printf_escaped("<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                                    i + 1, fields[FIELD_COUNT + i]);
        g_string_append(parts, part);
    }
    g_string_append(parts, "</CompleteMultipartUpload>");
    g_autofree char *query = g_strconcat("uploadId=", fields[ID_FIELD], NULL);
    g_autoptr(hr_xml) answer =
        hr_s3_ask(&(hr_s3_request){"publish", "POST", fields[FILE_FIELD], .query = query,
                                   .headers = {"content-type:application/xml",
                                               replace ? NULL : "if-none-match:*"},
                                   .body = {parts->str, parts->len}},
                  error);
    return answer || (error->code == ENOTSUP && !replace && complete(fields, true, error));
}

/* After a refusal, which is in `error`: succeeds if the file has appeared all the same. */
static bool has_appeared(char **fields, hr_error *error)
{
    g_autofree char *stamp = NULL, *id = NULL;
    hr_error refusal = *error;
    if (!read_header(fields[MARKER_FIELD], UPLOAD_HEADER, &id, error))
        return false;
    if (g_strcmp0(id, fields[ID_FIELD]) != 0)
        return true;
    if (!read_header(fields[FILE_FIELD], STAMP_HEADER, &stamp, error))
        return false;
    if (g_strcmp0(stamp, fields[STAMP_FIELD]) == 0)
        return remove_marker(fields[MARKER_FIELD], error);
    *error = refusal;
    return false;
}

bool hr_s3_publish(const char *receipt, bool replace, hr_error *error)
{
    g_auto(GStrv) fields = hr_receipt_read(receipt, FIELD_COUNT + 1, error);
    g_autofree char *stamp = NULL;
    /* Some servers ignore If-None-Match, so we look first as well. */
    if (!fields || (!replace && !read_header(fields[FILE_FIELD], STAMP_HEADER, &stamp, error)))
        return false;
    if (stamp)
        hr_fail_errno(error, EEXIST, "cannot publish %s", fields[FILE_FIELD]);
    else if (complete(fields, replace, error))
        return remove_marker(fields[MARKER_FIELD], error);
    return (error->code == EEXIST || error->code == ENOENT) && has_appeared(fields, error);
}
