/* PutRollingFile's work for each batch: find each run of rows its file, and append them. */
#include "processors/files/rolling.h"

enum {
    WRITE_AT = 128 << 10,
    COMPRESS_AT = 1 << 20,
    MOST_UNWRITTEN = 12 << 20, /* over all files */
};

typedef struct appender {
    hr_rolling *self;
    hr_session *session;
    hr_arena *scratch;
    size_t count;
    hr_column content;
    hr_evaluation directories, prefixes;
    hr_buffer key;
    const char **causes; /* of rejected rows; NULL while there are none */
    int64_t now_ms;
    bool wrote;
} appender;

static const char *path_error(const appender *batch, size_t row)
{
    const char *cause = batch->directories.errors ? batch->directories.errors[row] : NULL;
    return cause || !batch->prefixes.errors ? cause : batch->prefixes.errors[row];
}

/* Where the run of rows that share `row`'s value ends, at `end` at the latest. */
static size_t end_of_run(const hr_evaluation *paths, size_t row, size_t end)
{
    if (paths->errors && paths->errors[row])
        return row + 1;
    if (paths->values.kind == HR_COLUMN_INTEGER)
        return row + 1;
    if (paths->values.kind == HR_COLUMN_CONSTANT && !paths->errors)
        return end;
    hr_bytes first = hr_column_text(&paths->values, row, NULL);
    while (++row < end && !(paths->errors && paths->errors[row])) {
        hr_bytes next = hr_column_text(&paths->values, row, NULL);
        if (next.data != first.data || next.size != first.size)
            break;
    }
    return row;
}

static void reject(appender *batch, size_t row, size_t end, const char *cause)
{
    if (!batch->causes) {
        batch->causes = HR_ARENA_ARRAY(batch->scratch, const char *, batch->count);
        memset(batch->causes, 0, batch->count * sizeof *batch->causes);
    }
    while (row < end)
        batch->causes[row++] = cause;
}

static hr_result find_file(appender *batch, size_t row, hr_rolling_file **file, hr_error *error)
{
    hr_bytes directory = hr_column_text(&batch->directories.values, row, batch->scratch);
    hr_bytes prefix = hr_column_text(&batch->prefixes.values, row, batch->scratch);
    batch->key.size = 0;
    hr_put_raw(&batch->key, directory.data, directory.size);
    hr_put_raw(&batch->key, "/", 1);
    hr_put_raw(&batch->key, prefix.data, prefix.size);
    hr_bytes key = hr_buffer_bytes(&batch->key);
    *file = g_hash_table_lookup(batch->self->open, &key);
    return *file ? HR_OK : hr_rolling_open(batch->self, batch->session, key, row, file, error);
}

static hr_bytes content_of(const appender *batch, size_t row)
{
    return batch->content.kind == HR_COLUMN_TEXT ? batch->content.texts[row]
                                                 : batch->content.constant;
}

/* Copies rows until `end`, a roll or a full buffer, and returns the first row left. */
static size_t copy_rows(const appender *batch, hr_rolling_file *file, size_t row, size_t end)
{
    hr_rolling *self = batch->self;
    if (self->roll_count)
        end = MIN(end, row + (self->roll_count - file->record.count));
    uint64_t room =
        self->roll_size ? MIN(self->roll_size - file->content_bytes, COMPRESS_AT) : COMPRESS_AT;
    size_t bytes = 0, last = row;
    while (last < end && bytes < room)
        bytes += content_of(batch, last++).size;

    size_t count = last - row, step = self->newline;
    char *out = hr_buffer_reserve(&file->unwritten, bytes + count + 1);
    for (; row < last; row++) {
        hr_bytes content = content_of(batch, row);
        memcpy(out, content.data, content.size);
        out[content.size] = '\n';
        out += content.size + step;
    }
    size_t added = bytes + count * step;
    file->unwritten.size += added;
    file->content_bytes += bytes;
    file->record.count += count;
    file->written_ms = batch->now_ms;
    file->changed = true;
    self->unwritten_bytes += added;
    self->unconfirmed_bytes += added;
    return last;
}

static bool write_out(const appender *batch, hr_rolling_file *file, hr_error *error)
{
    hr_rolling *self = batch->self;
    if ((self->roll_count && file->record.count >= self->roll_count) ||
        (self->roll_size && file->content_bytes >= self->roll_size))
        return hr_rolling_close(self, batch->session, file, error);
    if (file->unwritten.size >= (self->compressed ? COMPRESS_AT : WRITE_AT))
        return hr_rolling_flush(self, batch->session, file, error);
    return self->unwritten_bytes < MOST_UNWRITTEN ||
           hr_rolling_flush_all(self, batch->session, error);
}

static bool append_run(appender *batch, size_t row, size_t end, hr_error *error)
{
    while (row < end) {
        hr_rolling_file *file = NULL;
        hr_result found = find_file(batch, row, &file, error);
        if (found == HR_FAILED)
            reject(batch, row, end, hr_arena_printf(batch->scratch, "%s", error->message));
        if (found != HR_OK)
            return found == HR_FAILED;
        row = copy_rows(batch, file, row, end);
        batch->wrote = true;
        if (!write_out(batch, file, error))
            return false;
    }
    return true;
}

static bool append_all(appender *batch, hr_error *error)
{
    size_t directory_end = 0, prefix_end = 0;
    for (size_t row = 0, end = 0; row < batch->count; row = end) {
        if (row == directory_end)
            directory_end = end_of_run(&batch->directories, row, batch->count);
        if (row == prefix_end)
            prefix_end = end_of_run(&batch->prefixes, row, batch->count);
        end = MIN(directory_end, prefix_end);
        const char *cause = path_error(batch, row);
        if (cause)
            reject(batch, row, end, cause);
        else if (!append_run(batch, row, end, error))
            return false;
    }
    return true;
}

hr_result hr_rolling_trigger(void *instance, hr_session *session, hr_error *error)
{
    hr_rolling *self = instance;
    const hr_batch *input = hr_session_input(session);
    appender batch = {
        .self = self,
        .session = session,
        .scratch = hr_session_scratch(session),
        .count = hr_batch_count(input),
        .content = hr_batch_content(input),
        .directories = hr_evaluate_path(session, self->directory, input),
        .prefixes = hr_evaluate_path(session, self->prefix, input),
        .now_ms = hr_clock_steady_ms(),
    };
    if (self->unconfirmed_bytes == 0)
        self->unconfirmed_since_ms = batch.now_ms;
    bool appended = append_all(&batch, error);
    hr_buffer_clear(&batch.key);
    if (!appended)
        return HR_UNAVAILABLE;
    hr_session_reject_rows(session, input, batch.causes);
    if (batch.wrote)
        hr_session_hold(session);
    hr_rolling_set_timer(self, session);
    return HR_OK;
}
