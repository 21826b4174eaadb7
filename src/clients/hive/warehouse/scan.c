#include "clients/hive/warehouse/scan.h"

#include "base/disk.h"
#include "clients/storage.h"
#include "record/cast.h"
#include "record/orc/reader.h"
#include "record/rows.h"

#include <errno.h>

/* ---- Listing ---- */

/* A listing that runs beside a merge can miss both the old names and the new one. */
static GStrv list_at_rest(const char *folder, hr_error *error)
{
    g_auto(GStrv) before = NULL;
    for (;;) {
        GStrv names = hr_disk_list(folder, error);
        if (!names ||
            (before && g_strv_equal((const char *const *)before, (const char *const *)names)))
            return names;
        g_strfreev(before);
        before = names;
    }
}

/* A delta comes before those that it holds. */
static int compare_deltas(const void *a, const void *b)
{
    const hr_delta *one = a, *other = b;
    int64_t difference = hr_delta_first(*one) - hr_delta_first(*other);
    if (difference == 0)
        difference = hr_delta_last(*other) - hr_delta_last(*one);
    return (difference > 0) - (difference < 0);
}

GArray *hr_list_deltas(const char *partition, GArray *replaced, hr_error *error)
{
    g_auto(GStrv) names = list_at_rest(partition, error);
    if (!names)
        return NULL;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(hr_delta));
    hr_delta delta;
    for (char **name = names; *name; name++)
        if (hr_delta_parse(*name, &delta))
            g_array_append_val(all, delta);
    g_array_sort(all, compare_deltas);

    GArray *live = g_array_new(false, false, sizeof(hr_delta));
    int64_t reached = -1;
    for (unsigned i = 0; i < all->len; i++) {
        delta = g_array_index(all, hr_delta, i);
        GArray *list = hr_delta_last(delta) > reached ? live : replaced;
        if (list)
            g_array_append_val(list, delta);
        reached = MAX(reached, hr_delta_last(delta));
    }
    return live;
}

/* ---- Reading ---- */

struct hr_scan {
    const hr_hive_shape *shape;
    char *partition;
    int64_t first, last; /* positions */
    GArray *deltas;

    unsigned bucket, index; /* into `deltas` */
    int64_t next;           /* in this bucket, the positions before it are done */
    char *path;
    hr_record_input input;
    void *reader;
};

hr_scan *hr_scan_open(const hr_hive_shape *shape, const char *partition, int64_t low, int64_t high,
                      hr_error *error)
{
    GArray *deltas = hr_list_deltas(partition, NULL, error);
    if (!deltas)
        return NULL;
    hr_delta range = {low, high, HR_HIVE_NO_STATEMENT};
    hr_scan *self = g_new(hr_scan, 1);
    *self =
        (hr_scan){shape,  g_strdup(partition),          hr_delta_first(range), hr_delta_last(range),
                  deltas, .next = hr_delta_first(range)};
    return self;
}

static void close_file(hr_scan *self)
{
    g_clear_pointer(&self->reader, hr_orc_close_reader);
    hr_storage_close_input(&self->input);
    g_clear_pointer(&self->path, g_free);
}

void hr_scan_close(hr_scan *self)
{
    close_file(self);
    g_array_unref(self->deltas);
    g_free(self->partition);
    g_free(self);
}

static bool blame_file(const hr_scan *self, const char *cause, hr_error *error)
{
    g_autofree char *copy = g_strdup(cause);
    return hr_fail(error, "%s: %s", self->path, copy);
}

static void pass_delta(hr_scan *self)
{
    hr_delta passed = g_array_index(self->deltas, hr_delta, self->index++);
    self->next = MAX(self->next, hr_delta_last(passed) + 1);
}

static bool list_again(hr_scan *self, const char *missing, hr_error *error)
{
    GArray *deltas = hr_list_deltas(self->partition, NULL, error);
    if (!deltas)
        return false;
    hr_delta gone = g_array_index(self->deltas, hr_delta, self->index);
    g_array_unref(self->deltas);
    self->deltas = deltas;
    self->index = 0;
    for (unsigned i = 0; i < deltas->len; i++) {
        hr_delta found = g_array_index(deltas, hr_delta, i);
        if (hr_delta_first(found) <= hr_delta_first(gone) &&
            hr_delta_last(found) >= hr_delta_last(gone) && compare_deltas(&found, &gone) != 0)
            return true;
    }
    return hr_fail(error, "something else has moved or removed %s", missing);
}

/* Opens the bucket's file in the delta in hand, or else moves on. */
static bool open_file(hr_scan *self, hr_error *error)
{
    static const hr_read_options defaults;
    g_autofree char *folder =
        hr_delta_path(self->partition, g_array_index(self->deltas, hr_delta, self->index));
    close_file(self);
    self->path = hr_bucket_path(folder, self->bucket);
    if (hr_storage_open_input(self->path, &self->input, error))
        return (self->reader = hr_orc_open_reader(&self->input, &defaults, error)) ||
               blame_file(self, error->message, error);
    if (error->code != ENOENT)
        return false;
    /* A delta is renamed before it is emptied: if it is still there, the bucket had no rows. */
    if (!hr_disk_inspect(folder, &(hr_disk_entry){0}, error))
        return error->code == ENOENT && list_again(self, folder, error);
    pass_delta(self);
    return true;
}

/* Leaves no reader at the end. */
static bool find_file(hr_scan *self, hr_error *error)
{
    while (!self->reader && self->bucket < self->shape->bucket_count) {
        const hr_delta *deltas = (const hr_delta *)self->deltas->data;
        if (self->index == self->deltas->len || hr_delta_first(deltas[self->index]) > self->last) {
            self->bucket++;
            self->index = 0;
            self->next = self->first;
        } else if (hr_delta_last(deltas[self->index]) < self->next) {
            self->index++;
        } else if (!open_file(self, error)) {
            return false;
        }
    }
    return true;
}

static int64_t position_at(const hr_array *events, size_t row)
{
    int64_t write_id = hr_array_integer(&events->children[HR_ACID_WRITE_ID], HR_FIELD_INT64, row);
    int64_t bucket = hr_array_integer(&events->children[HR_ACID_BUCKET], HR_FIELD_INT32, row);
    return (int64_t)((uint64_t)write_id * HR_HIVE_MAX_STATEMENTS +
                     (uint64_t)bucket % HR_HIVE_MAX_STATEMENTS);
}

static bool keep_wanted(const hr_scan *self, hr_arena *arena, hr_array *events, hr_error *error)
{
    const hr_field *schema = &self->shape->acid;
    hr_cast cast = hr_array_cast(hr_orc_schema(self->reader), events, schema, arena);
    for (size_t row = 0; cast.causes && row < events->length; row++)
        if (cast.causes[row])
            return blame_file(self, cast.causes[row], error);
    size_t start = 0, end = events->length;
    while (start < end && position_at(&cast.array, start) < self->next)
        start++;
    while (start < end && position_at(&cast.array, end - 1) > self->last)
        end--;
    *events = end - start == events->length
                  ? cast.array
                  : hr_array_slice(schema, &cast.array, start, end - start, arena);
    return true;
}

hr_read_result hr_scan_read(hr_scan *self, hr_arena *arena, hr_array *events, unsigned *bucket,
                            hr_error *error)
{
    for (;;) {
        if (!find_file(self, error))
            return HR_READ_FAILED;
        if (!self->reader)
            return HR_READ_END;
        hr_read_result result = hr_orc_read(self->reader, arena, events, error);
        if (result == HR_READ_RECORDS) {
            *bucket = self->bucket;
            return keep_wanted(self, arena, events, error) ? result : HR_READ_FAILED;
        }
        if (result != HR_READ_END) {
            blame_file(self, error->message, error);
            return HR_READ_FAILED;
        }
        close_file(self);
        pass_delta(self);
    }
}
