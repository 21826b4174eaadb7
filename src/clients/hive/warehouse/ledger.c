#include "clients/hive/warehouse/ledger.h"

#include "base/buffer.h"
#include "base/disk.h"

#define FILE_NAME "_headrace_table"
#define TABLE "table"
#define WRITES "writes"
#define WRITERS "writers"
#define CHECK_LINE "# crc32c %08x\n"

enum {
    FORMAT = 1,
    CHECK_LINE_SIZE = sizeof "# crc32c 01234567\n" - 1,
    MAX_SIZE = 1 << 30,
};

struct hr_ledger {
    char *folder, *path;
    GKeyFile *keys;
};

char *hr_table_folder(const char *warehouse, const char *database, const char *name)
{
    return g_str_equal(database, "default")
               ? g_strdup_printf("%s/%s", warehouse, name)
               : g_strdup_printf("%s/%s.db/%s", warehouse, database, name);
}

static hr_ledger *new_ledger(const char *folder)
{
    hr_ledger *self = g_new(hr_ledger, 1);
    *self =
        (hr_ledger){g_strdup(folder), g_strconcat(folder, "/" FILE_NAME, NULL), g_key_file_new()};
    return self;
}

void hr_ledger_free(hr_ledger *self)
{
    g_free(self->folder);
    g_free(self->path);
    g_key_file_unref(self->keys);
    g_free(self);
}

/* ---- The file ---- */

static bool refuse_damaged(const hr_ledger *self, hr_error *error)
{
    return hr_fail(error, "%s is damaged; restore the table's folder from a backup", self->path);
}

static bool parse(hr_ledger *self, const char *text, size_t size, hr_error *error)
{
    if (size < CHECK_LINE_SIZE ||
        !g_key_file_load_from_data(self->keys, text, size, G_KEY_FILE_NONE, NULL))
        return refuse_damaged(self, error);
    int format = g_key_file_get_integer(self->keys, TABLE, "format", NULL);
    if (format > FORMAT)
        return hr_fail(error, "%s has format %d, from a later Headrace; use that version",
                       self->path, format);
    hr_bytes body = {text, size - CHECK_LINE_SIZE};
    g_autofree char *check = g_strdup_printf(CHECK_LINE, hr_crc32c(0, body));
    return memcmp(text + body.size, check, CHECK_LINE_SIZE) == 0 || refuse_damaged(self, error);
}

hr_ledger *hr_ledger_read(const char *folder, hr_error *error)
{
    g_autoptr(hr_ledger) self = new_ledger(folder);
    g_autoptr(hr_file) file = hr_file_open(self->path, HR_OPEN_READ, error);
    uint64_t size = 0;
    if (!file || !hr_file_size(file, &size, error) ||
        (size > MAX_SIZE && !refuse_damaged(self, error)))
        return NULL;
    g_autofree char *text = g_malloc0(size + 1);
    if (!hr_file_read(file, text, size, 0, error) || !parse(self, text, size, error))
        return NULL;
    return g_steal_pointer(&self);
}

bool hr_ledger_save(const hr_ledger *self, hr_error *error)
{
    g_autofree char *body = g_key_file_to_data(self->keys, NULL, NULL);
    g_autofree char *text = g_strdup_printf("%s" CHECK_LINE, body, hr_crc32c(0, hr_bytes_of(body)));
    g_autofree char *draft = g_strconcat(self->path, ".new", NULL);
    /* After a power cut the draft's name might lead to the ledger itself, so it is not reused. */
    return hr_disk_remove(draft, error) && hr_disk_write_file(draft, hr_bytes_of(text), error) &&
           hr_disk_rename(draft, self->path, true, error) &&
           hr_disk_sync_folder(self->folder, error);
}

/* ---- The table ---- */

static void put_columns(hr_ledger *self, const char *key, const hr_hive_column *columns,
                        size_t count)
{
    g_autofree const char **items = g_new(const char *, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        items[2 * i] = columns[i].name;
        items[2 * i + 1] = columns[i].type;
    }
    g_key_file_set_string_list(self->keys, TABLE, key, items, 2 * count);
}

void hr_ledger_set_columns(hr_ledger *self, const hr_hive_table *table)
{
    put_columns(self, "columns", table->columns, table->column_count);
}

hr_ledger *hr_ledger_new(const char *folder, const hr_hive_table *table)
{
    hr_ledger *self = new_ledger(folder);
    g_key_file_set_integer(self->keys, TABLE, "format", FORMAT);
    hr_ledger_set_columns(self, table);
    put_columns(self, "partitioned_by", table->partition_columns, table->partition_column_count);
    g_key_file_set_string_list(self->keys, TABLE, "clustered_by", table->bucket_columns,
                               table->bucket_column_count);
    g_key_file_set_uint64(self->keys, TABLE, "buckets", table->bucket_count);
    g_key_file_set_uint64(self->keys, TABLE, "bucketing_version", table->bucketing_version);
    g_key_file_set_int64(self->keys, WRITES, "committed", 0);
    return self;
}

static const char *const *get_list(const hr_ledger *self, const char *key, hr_arena *arena,
                                   size_t *count)
{
    g_auto(GStrv) items = g_key_file_get_string_list(self->keys, TABLE, key, count, NULL);
    const char **copies = HR_ARENA_ARRAY(arena, const char *, *count);
    for (size_t i = 0; i < *count; i++)
        copies[i] = hr_arena_printf(arena, "%s", items[i]);
    return copies;
}

static const hr_hive_column *get_columns(const hr_ledger *self, const char *key, hr_arena *arena,
                                         size_t *count)
{
    const char *const *items = get_list(self, key, arena, count);
    *count /= 2;
    hr_hive_column *columns = HR_ARENA_ARRAY(arena, hr_hive_column, *count);
    for (size_t i = 0; i < *count; i++)
        columns[i] = (hr_hive_column){items[2 * i], items[2 * i + 1]};
    return columns;
}

const hr_hive_table *hr_ledger_table(const hr_ledger *self, const char *database, const char *name,
                                     hr_arena *arena)
{
    hr_hive_table *table = HR_ARENA_ARRAY(arena, hr_hive_table, 1);
    *table = (hr_hive_table){
        hr_arena_printf(arena, "%s", database),
        hr_arena_printf(arena, "%s", name),
        .bucket_count = g_key_file_get_uint64(self->keys, TABLE, "buckets", NULL),
        .bucketing_version = g_key_file_get_uint64(self->keys, TABLE, "bucketing_version", NULL),
    };
    table->columns = get_columns(self, "columns", arena, &table->column_count);
    table->partition_columns =
        get_columns(self, "partitioned_by", arena, &table->partition_column_count);
    table->bucket_columns = get_list(self, "clustered_by", arena, &table->bucket_column_count);
    return table;
}

/* ---- Transactions ---- */

int64_t hr_ledger_committed(const hr_ledger *self)
{
    return g_key_file_get_int64(self->keys, WRITES, "committed", NULL);
}

void hr_ledger_commit(hr_ledger *self, const hr_hive_load *load)
{
    int64_t write_id = hr_ledger_committed(self) + 1;
    g_key_file_set_int64(self->keys, WRITES, "committed", write_id);
    g_key_file_set_int64(self->keys, WRITERS, load->writer, write_id);
}

int64_t hr_ledger_latest_of(const hr_ledger *self, const hr_hive_load *load)
{
    return g_key_file_get_int64(self->keys, WRITERS, load->writer, NULL);
}

GStrv hr_ledger_touched(const hr_ledger *self)
{
    GStrv names = g_key_file_get_string_list(self->keys, WRITES, "touched", NULL, NULL);
    return names ? names : g_new0(char *, 1);
}

void hr_ledger_set_touched(hr_ledger *self, const char *const *names, size_t count)
{
    g_key_file_set_string_list(self->keys, WRITES, "touched", names, count);
}
