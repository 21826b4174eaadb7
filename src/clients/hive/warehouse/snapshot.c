#include "clients/hive/warehouse/snapshot.h"

#include "base/arena.h"
#include "base/disk.h"
#include "clients/hive/warehouse/ledger.h"
#include "clients/hive/warehouse/scan.h"
#include "record/cast.h"
#include "record/rows.h"

#include <errno.h>

enum {
    TYPICAL_SIZE = 64 << 20 /* for a query's planner: measuring would visit every file */
};

struct hr_snapshot {
    hr_record_input input;
    hr_arena *arena;
    char *folder;
    const hr_hive_shape *shape;
    int64_t committed;
    GPtrArray *partitions; /* their names */
};

/* ---- Taking one ---- */

static bool find_partitions(hr_snapshot *self, const char *above, size_t depth, hr_error *error)
{
    const hr_hive_table *table = self->shape->table;
    if (depth == table->partition_column_count) {
        g_ptr_array_add(self->partitions, g_strdup(above));
        return true;
    }
    g_auto(hr_buffer) key = {0};
    hr_hive_escape(&key, hr_bytes_of(table->partition_columns[depth].name));
    hr_put_raw(&key, "=", sizeof "=");
    g_autofree char *folder = g_build_filename(self->folder, above, NULL);
    g_auto(GStrv) names = hr_disk_list(folder, error);
    for (char **name = names; name && *name; name++) {
        g_autofree char *below = g_build_filename(above, *name, NULL);
        if (g_str_has_prefix(*name, key.data) && !find_partitions(self, below, depth + 1, error))
            return false;
    }
    return names;
}

hr_snapshot *hr_snapshot_take(const char *warehouse, const char *name, hr_error *error)
{
    g_autoptr(hr_snapshot) self = g_new0(hr_snapshot, 1);
    self->input = (hr_record_input){TYPICAL_SIZE, .owner = self};
    self->arena = hr_arena_new(NULL);
    self->partitions = g_ptr_array_new_with_free_func(g_free);
    const char *database, *table;
    if (!hr_hive_split_name(name, self->arena, &database, &table, error)) {
        error->code = EINVAL;
        return NULL;
    }
    self->folder = hr_table_folder(warehouse, database, table);
    g_autoptr(hr_ledger) ledger = hr_ledger_read(self->folder, error);
    if (!ledger)
        return NULL;
    self->committed = hr_ledger_committed(ledger);
    self->shape = hr_hive_shape_new(hr_ledger_table(ledger, database, table, self->arena), false,
                                    self->arena, error);
    return self->shape && find_partitions(self, "", 0, error) ? g_steal_pointer(&self) : NULL;
}

void hr_snapshot_free(hr_snapshot *self)
{
    g_ptr_array_unref(self->partitions);
    hr_arena_unref(self->arena);
    g_free(self->folder);
    g_free(self);
}

const hr_record_input *hr_snapshot_input(const hr_snapshot *self)
{
    return &self->input;
}

static void add_tables(GStrvBuilder *tables, const char *folder, const char *database)
{
    hr_error ignored;
    g_auto(GStrv) names = hr_disk_list(folder, &ignored);
    for (char **name = names; name && *name; name++) {
        g_autofree char *below = g_build_filename(folder, *name, NULL);
        g_autofree char *full = g_strconcat(database, *name, NULL);
        g_autoptr(hr_ledger) ledger = hr_ledger_read(below, &ignored);
        if (ledger) {
            g_strv_builder_add(tables, full);
        } else if (!*database && g_str_has_suffix(full, ".db")) {
            full[strlen(full) - strlen("db")] = '\0';
            add_tables(tables, below, full);
        }
    }
}

GStrv hr_warehouse_tables(const char *warehouse)
{
    g_autoptr(GStrvBuilder) tables = g_strv_builder_new();
    add_tables(tables, warehouse, "");
    return g_strv_builder_end(tables);
}

/* ---- Reading it ---- */

typedef struct reader {
    const hr_snapshot *snapshot;
    size_t next_partition;
    hr_scan *scan;
    hr_arena *arena;  /* the partition's */
    hr_array *values; /* of its columns: one row each */
} reader;

static void *open_reader(const hr_record_input *input, const hr_read_options *options G_GNUC_UNUSED,
                         hr_error *error G_GNUC_UNUSED)
{
    reader *self = g_new0(reader, 1);
    self->snapshot = input->owner;
    return self;
}

static const hr_field *schema(void *state)
{
    return &((reader *)state)->snapshot->shape->record;
}

static void close_partition(reader *self)
{
    g_clear_pointer(&self->scan, hr_scan_close);
    g_clear_pointer(&self->arena, hr_arena_unref);
}

static void close_reader(void *state)
{
    close_partition(state);
    g_free(state);
}

static bool read_value(const hr_field *field, const char *text, hr_arena *arena, hr_array *value)
{
    const hr_field string = {field->name, HR_FIELD_STRING, .nullable = true};
    g_autoptr(hr_builder) builder = hr_builder_new(&string);
    if (g_str_equal(text, HR_HIVE_NULL_PARTITION))
        hr_builder_add_null(builder);
    else
        hr_builder_add_bytes(builder, hr_bytes_of(text));
    hr_array spelt = hr_builder_finish(builder, arena);
    hr_cast cast = hr_array_cast(&string, &spelt, field, arena);
    *value = cast.array;
    return !cast.causes && g_utf8_validate(text, -1, NULL);
}

static bool open_partition(reader *self, hr_error *error)
{
    const hr_snapshot *snapshot = self->snapshot;
    const hr_hive_shape *shape = snapshot->shape;
    const char *name = snapshot->partitions->pdata[self->next_partition++];
    g_autofree char *folder = g_build_filename(snapshot->folder, name, NULL);
    size_t count = shape->table->partition_column_count;
    self->arena = hr_arena_new(NULL);
    self->values = HR_ARENA_ARRAY(self->arena, hr_array, count);
    const char *const *texts = hr_hive_partition_values(shape, name, self->arena);
    for (size_t i = 0; i < count; i++)
        if (!texts || !read_value(&shape->record.children[shape->row->child_count + i], texts[i],
                                  self->arena, &self->values[i]))
            return hr_fail(error, "%s is not a partition of table %s; move it away", folder,
                           shape->name);
    return (self->scan = hr_scan_open(shape, folder, 1, snapshot->committed, error));
}

static hr_array add_partition_columns(const reader *self, const hr_array *rows, hr_arena *arena)
{
    const hr_hive_shape *shape = self->snapshot->shape;
    size_t own = shape->row->child_count, all = shape->record.child_count;
    hr_array *columns = HR_ARENA_ARRAY(arena, hr_array, all);
    g_autofree uint32_t *zeros = g_new0(uint32_t, rows->length);
    for (size_t i = 0; i < all; i++)
        columns[i] = i < own ? rows->children[i]
                             : hr_array_take(&shape->record.children[i], &self->values[i - own],
                                             zeros, rows->length, arena);
    return (hr_array){rows->length, .children = columns};
}

static hr_read_result read_records(void *state, hr_arena *arena, hr_array *records, hr_error *error)
{
    reader *self = state;
    while (self->scan || self->next_partition < self->snapshot->partitions->len) {
        if (!self->scan && !open_partition(self, error))
            return HR_READ_FAILED;
        hr_array events;
        hr_read_result result = hr_scan_read(self->scan, arena, &events, &(unsigned){0}, error);
        if (result == HR_READ_FAILED)
            return result;
        if (result == HR_READ_END) {
            close_partition(self);
        } else if (events.length) {
            *records = add_partition_columns(self, &events.children[HR_ACID_ROW], arena);
            return result;
        }
    }
    return HR_READ_END;
}

const hr_record_format hr_snapshot_format = {
    .name = "table",
    .extensions = (const char *const[]){NULL},
    .open_reader = open_reader,
    .schema = schema,
    .read = read_records,
    .close_reader = close_reader,
};
