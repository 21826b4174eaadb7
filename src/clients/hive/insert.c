#include "clients/hive/insert.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "clients/hive/delta.h"
#include "record/rows.h"

#include <errno.h>

enum {
    PIECE_ROWS = 4096 /* picked at a time, to stay in the cache until they are encoded */
};

struct hr_insert {
    hr_insert_target target;
    int statement;

    hr_arena *arena;
    GArray *partitions;  /* of hr_hive_partition */
    GHashTable *numbers; /* by name, each one's index plus one */
    size_t enlisted;     /* the first so many */
    hr_buffer name;

    /* The statement in hand. */
    hr_builder *rows;
    hr_buffer row_partitions, row_buckets; /* of uint32_t */
};

hr_insert *hr_insert_new(const hr_insert_target *target)
{
    hr_insert *self = g_new(hr_insert, 1);
    *self = (hr_insert){
        .target = *target,
        .arena = hr_arena_new(NULL),
        .partitions = g_array_new(false, false, sizeof(hr_hive_partition)),
        .numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .rows = hr_builder_new(target->shape->row),
    };
    return self;
}

void hr_insert_free(hr_insert *self)
{
    hr_arena_unref(self->arena);
    g_array_unref(self->partitions);
    g_hash_table_unref(self->numbers);
    hr_builder_free(self->rows);
    hr_buffer_clear(&self->name);
    hr_buffer_clear(&self->row_partitions);
    hr_buffer_clear(&self->row_buckets);
    g_free(self);
}

/* ---- Finding each row's partition ---- */

static bool is_as_before(const hr_field *field, const hr_array *column, size_t row)
{
    if (hr_array_is_null(column, row) != hr_array_is_null(column, row - 1))
        return false;
    if (field->type == HR_FIELD_STRING)
        return hr_bytes_equal(hr_array_bytes(column, row), hr_array_bytes(column, row - 1));
    if (field->type == HR_FIELD_BOOLEAN)
        return hr_bit(column->values, row) == hr_bit(column->values, row - 1);
    size_t width = hr_field_width(field->type);
    const char *value = (const char *)column->values + row * width;
    return memcmp(value, value - width, width) == 0;
}

static uint32_t number_partition(hr_insert *self, const hr_array *records, size_t row)
{
    const hr_hive_shape *shape = self->target.shape;
    self->name.size = 0;
    hr_hive_partition_name(shape, records, row, &self->name);
    hr_put_raw(&self->name, "", 1);
    unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, self->name.data));
    if (known)
        return known - 1;
    hr_hive_partition found = {hr_arena_printf(self->arena, "%s", self->name.data)};
    found.values = hr_hive_partition_values(shape, found.name, self->arena);
    g_array_append_val(self->partitions, found);
    g_hash_table_insert(self->numbers, (char *)found.name, GUINT_TO_POINTER(self->partitions->len));
    return self->partitions->len - 1;
}

static void number_partitions(hr_insert *self, const hr_array *records, uint32_t *numbers)
{
    const hr_hive_shape *shape = self->target.shape;
    size_t first = shape->row->child_count, end = shape->record.child_count;
    for (size_t row = 0; row < records->length; row++) {
        bool same = row > 0;
        for (size_t i = first; same && i < end; i++)
            same = is_as_before(&shape->record.children[i], &records->children[i], row);
        numbers[row] = same ? numbers[row - 1] : number_partition(self, records, row);
    }
}

/* ---- Writing a statement ---- */

typedef struct statement {
    hr_delta delta;
    hr_array rows;
    const uint32_t *partitions, *buckets; /* of each row */
    uint32_t *order;                      /* the rows by partition, bucket and arrival */
} statement;

/* A stable counting sort. */
static void sort_by(statement *self, const uint32_t *keys, size_t key_count)
{
    if (key_count == 1)
        return;
    size_t count = self->rows.length;
    g_autofree uint32_t *starts = g_new0(uint32_t, key_count + 1);
    for (size_t row = 0; row < count; row++)
        starts[keys[row] + 1]++;
    for (size_t key = 1; key < key_count; key++)
        starts[key] += starts[key - 1];
    g_autofree uint32_t *before = self->order;
    self->order = g_new0(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        self->order[starts[keys[before[i]]]++] = before[i];
}

static bool write_bucket(const hr_hive_shape *shape, const statement *self, const char *folder,
                         size_t start, size_t end, hr_error *error)
{
    g_autoptr(hr_delta_file) file =
        hr_delta_file_open(shape, folder, self->buckets[self->order[start]], error);
    if (!file)
        return false;
    for (size_t count; start < end; start += count) {
        if (hr_cancelled())
            return hr_fail_errno(error, ECANCELED, "cannot write to table %s", shape->name);
        count = MIN(end - start, PIECE_ROWS);
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        const uint32_t *picked = self->order + start;
        hr_array piece = picked[count - 1] - picked[0] == count - 1
                             ? hr_array_slice(shape->row, &self->rows, picked[0], count, arena)
                             : hr_array_take(shape->row, &self->rows, picked, count, arena);
        if (!hr_delta_file_insert(file, self->delta, &piece, error))
            return false;
    }
    return hr_delta_file_finish(file, error);
}

static size_t end_of_run(const statement *self, const uint32_t *keys, size_t start, size_t end)
{
    uint32_t key = keys[self->order[start]];
    while (start < end && keys[self->order[start]] == key)
        start++;
    return start;
}

static bool write_partition(const hr_insert *insert, const statement *self, size_t start,
                            size_t end, hr_error *error)
{
    const hr_insert_target *target = &insert->target;
    const hr_hive_partition *partition =
        &g_array_index(insert->partitions, hr_hive_partition, self->partitions[self->order[start]]);
    g_autofree char *location = target->relocate(target->owner, partition->location, error);
    g_autofree char *folder = location ? hr_delta_path(location, self->delta) : NULL;
    if (!folder || !hr_delta_begin(folder, error))
        return false;
    for (size_t next; start < end; start = next) {
        next = end_of_run(self, self->buckets, start, end);
        if (!write_bucket(target->shape, self, folder, start, next, error))
            return false;
    }
    return true;
}

static bool enlist_new_partitions(hr_insert *self, hr_error *error)
{
    hr_catalog *catalog = self->target.catalog;
    size_t first = self->enlisted;
    self->enlisted = self->partitions->len;
    return first == self->enlisted ||
           catalog->enlist(catalog, &g_array_index(self->partitions, hr_hive_partition, first),
                           self->enlisted - first, error);
}

static bool write_statement(hr_insert *insert, int number, hr_error *error)
{
    if (number >= HR_HIVE_MAX_STATEMENTS)
        return hr_fail(error, "table %s: the records are too many for one transaction",
                       insert->target.shape->name);
    if (!enlist_new_partitions(insert, error))
        return false;
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    statement self = {
        {insert->target.write_id, insert->target.write_id, number},
        hr_builder_finish(insert->rows, arena),
        (const uint32_t *)insert->row_partitions.data,
        (const uint32_t *)insert->row_buckets.data,
    };
    insert->row_partitions.size = insert->row_buckets.size = 0;
    size_t count = self.rows.length;
    self.order = g_new(uint32_t, count);
    for (size_t row = 0; row < count; row++)
        self.order[row] = (uint32_t)row;
    sort_by(&self, self.buckets, insert->target.shape->bucket_count);
    sort_by(&self, self.partitions, insert->partitions->len);

    bool written = true;
    for (size_t start = 0, next; written && start < count; start = next) {
        next = end_of_run(&self, self.partitions, start, count);
        written = write_partition(insert, &self, start, next, error);
    }
    g_free(self.order);
    return written;
}

static uint32_t *extend(hr_buffer *numbers, size_t count)
{
    uint32_t *room = (uint32_t *)hr_buffer_reserve(numbers, count * sizeof *room);
    numbers->size += count * sizeof *room;
    return room;
}

bool hr_insert_add(hr_insert *self, const hr_array *records, hr_error *error)
{
    bool full = self->rows->length >= self->target.max_rows ||
                hr_builder_size(self->rows) >= HR_INSERT_BYTES;
    if (full && !write_statement(self, self->statement++, error))
        return false;
    number_partitions(self, records, extend(&self->row_partitions, records->length));
    hr_hive_buckets(self->target.shape, records, extend(&self->row_buckets, records->length));
    hr_builder_add_rows(self->rows, records, 0, records->length);
    return true;
}

bool hr_insert_finish(hr_insert *self, hr_error *error)
{
    return self->rows->length == 0 ||
           write_statement(self, self->statement ? self->statement : HR_HIVE_NO_STATEMENT, error);
}
