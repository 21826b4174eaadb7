#include "record/convert.h"

#include "base/arena.h"
#include "record/cast.h"
#include "record/json/encode.h"
#include "record/microseconds.h"
#include "record/rows.h"
#include "record/schema.h"
#include "record/times_as_text.h"

#include <inttypes.h>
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

static bool can_cast(const hr_field *own, const hr_field *given, hr_error *error)
{
    for (size_t i = 0; i < given->child_count; i++)
        if (hr_field_child(own, given->children[i].name))
            return true;
    return hr_fail(error, "the file has none of the schema's columns");
}

/* For a reader that takes no schema. A row that does not fit is a bad row, known by its number. */
static bool cast_batch(const hr_read_options *options, const hr_field *own, uint64_t rows_before,
                       hr_array *records, hr_arena *arena, hr_error *error)
{
    hr_cast cast = hr_array_cast(own, records, options->schema, arena);
    if (!cast.causes) {
        *records = cast.array;
        return true;
    }
    g_autoptr(hr_json_encoder) encoder = hr_json_encoder_new(own);
    g_auto(hr_buffer) text = {0};
    uint32_t *good = HR_ARENA_ARRAY(arena, uint32_t, records->length);
    size_t count = 0;
    for (uint32_t row = 0; row < records->length; row++) {
        uint64_t number = rows_before + row + 1;
        if (!cast.causes[row]) {
            good[count++] = row;
            continue;
        }
        if (!options->bad_row)
            return hr_fail(error, "row %" PRIu64 ": %s", number, cast.causes[row]);
        text.size = 0;
        hr_json_encode(encoder, &text, records, row);
        options->bad_row(options->owner,
                         &(hr_bad_row){number, hr_buffer_bytes(&text), cast.causes[row]});
    }
    *records = hr_array_take(options->schema, &cast.array, good, count, arena);
    return true;
}

/* One pass over the input, with the schema that the reader has now. */
static hr_read_result copy(hr_conversion *conversion, void *reader, hr_error *error)
{
    const hr_record_format *from = conversion->from, *to = conversion->to;
    g_autoptr(hr_arena) fields = hr_arena_new(NULL);
    const hr_field *own = from->schema(reader), *given = conversion->read_options.schema;
    const hr_field *schema = given && !hr_field_equal(own, given) ? given : own;
    if (schema != own && !can_cast(own, given, error))
        return HR_READ_FAILED;
    bool coarsens = to->prefers_microseconds && conversion->stands_alone && !given && from != to;
    hr_field written = *schema;
    if (coarsens)
        written = hr_microseconds_field(schema, from, &conversion->input, conversion->read_options,
                                        fields);
    else if (to->lacks_time_of_day)
        written = hr_times_as_text_field(schema, fields);
    relay out = {to, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    out.writer = to->open_writer(&written, &conversion->output, &conversion->write_options, error);
    if ((conversion->failed_writing = !out.writer))
        return HR_READ_FAILED;
    out.threaded =
        !conversion->one_thread && pthread_create(&out.thread, NULL, write_batches, &out) == 0;

    hr_read_result result = HR_READ_RECORDS;
    uint64_t rows_read = 0;
    for (conversion->records = 0; result == HR_READ_RECORDS;) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array records = {0};
        result = from->read(reader, arena, &records, error);
        rows_read += records.length;
        if (result == HR_READ_RECORDS && schema != own &&
            !cast_batch(&conversion->read_options, own, rows_read - records.length, &records, arena,
                        error))
            result = HR_READ_FAILED;
        if (result == HR_READ_RECORDS && !records.length)
            continue;
        if (result == HR_READ_RECORDS && coarsens)
            records = hr_microseconds_array(schema, &records, &written, arena);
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
