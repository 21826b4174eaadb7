#include "record/convert.h"

#include "base/arena.h"
#include "record/times_as_text.h"

#include <pthread.h>

/* Hands batches to the writer, on a thread of its own if there is to be one. */
typedef struct relay {
    const hr_record_format *format;
    void *writer;
    bool threaded;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    hr_arena *arena; /* of `records`, until they are written */
    hr_array records;
    bool ended, failed;
    hr_error error;
} relay;

static void *write_batches(void *argument)
{
    relay *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->failed && (self->arena || !self->ended)) {
        if (!self->arena) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        hr_arena *arena = g_steal_pointer(&self->arena);
        hr_array records = self->records;
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
        bool written = self->format->write(self->writer, &records, &self->error);
        hr_arena_unref(arena);
        pthread_mutex_lock(&self->lock);
        self->failed = !written;
    }
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* False once the writer has failed. */
static bool pass_on(relay *self, hr_arena *arena, hr_array records)
{
    if (!self->threaded)
        return !(self->failed = !self->format->write(self->writer, &records, &self->error));
    pthread_mutex_lock(&self->lock);
    while (self->arena && !self->failed)
        pthread_cond_wait(&self->changed, &self->lock);
    bool going = !self->failed;
    if (going) {
        self->arena = hr_arena_ref(arena);
        self->records = records;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return going;
}

static void wait_for_writer(relay *self)
{
    if (!self->threaded)
        return;
    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    hr_arena_unref(self->arena);
}

/* One pass over the input, with the schema that the reader has now. */
static hr_read_result copy(hr_conversion *conversion, void *reader, hr_error *error)
{
    const hr_record_format *from = conversion->from, *to = conversion->to;
    g_autoptr(hr_arena) fields = hr_arena_new(NULL);
    const hr_field *schema = from->schema(reader);
    hr_field written = to->lacks_time_of_day ? hr_times_as_text_field(schema, fields) : *schema;
    relay out = {to, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    out.writer = to->open_writer(&written, &conversion->output, &conversion->write_options, error);
    if ((conversion->failed_writing = !out.writer))
        return HR_READ_FAILED;
    out.threaded =
        !conversion->one_thread && pthread_create(&out.thread, NULL, write_batches, &out) == 0;

    hr_read_result result = HR_READ_RECORDS;
    for (conversion->records = 0; result == HR_READ_RECORDS;) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array records = {0};
        result = from->read(reader, arena, &records, error);
        if (result == HR_READ_RECORDS && to->lacks_time_of_day)
            records = hr_times_as_text_array(schema, &records, arena);
        if (result != HR_READ_RECORDS || !pass_on(&out, arena, records))
            break;
        conversion->records += records.length;
    }
    wait_for_writer(&out);
    if (result == HR_READ_END && !out.failed)
        out.failed = !to->finish(out.writer, &out.error);
    to->close_writer(out.writer);
    if ((conversion->failed_writing = out.failed))
        *error = out.error;
    return out.failed ? HR_READ_FAILED : result;
}

bool hr_convert_records(hr_conversion *conversion, hr_error *error)
{
    void *reader =
        conversion->from->open_reader(&conversion->input, &conversion->read_options, error);
    if (!reader)
        return false;
    hr_read_result result = copy(conversion, reader, error);
    while (result == HR_READ_WIDENED && conversion->start_again(conversion->owner, error))
        result = copy(conversion, reader, error);
    conversion->from->close_reader(reader);
    return result == HR_READ_END;
}
