/* Hive's hash and names, and the embedded warehouse through its catalog. */
#include "base/disk.h"
#include "clients/hive/insert.h"
#include "clients/hive/names.h"
#include "clients/hive/warehouse/snapshot.h"
#include "record/schema.h"
#include "record/text/scalar.h"
#include "support/records.h"
#include "support/sim_disk.h"
#include "support/test.h"

/* ---- The hash. The expected values are those of Hive 3.1's classes. ---- */

static void mix(uint32_t hashes[2], const char *type, const char *value)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    const hr_field *field = hr_field_parse(type, arena, &(hr_error){0});
    g_autoptr(hr_builder) builder = hr_builder_new(field);
    if (value)
        assert_true(hr_scalar_parse(builder, hr_bytes_of(value)));
    else
        hr_builder_add_null(builder);
    hr_array column = hr_builder_finish(builder, arena);
    hr_hive_text text = *type == 'v'   ? HR_HIVE_VARCHAR
                        : *type == 'c' ? HR_HIVE_CHAR
                                       : HR_HIVE_STRING;
    for (unsigned version = 1; version <= 2; version++)
        hr_bucket_hash(&hashes[version - 1], &column, field->type, text, version);
}

static void hashes_as_hive_does(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *type, *value;
        int32_t hashes[2];
    } cases[] = {
        {"boolean", "true", {1, 1}},
        {"tinyint", "-1", {-1, -1}},
        {"smallint", "200", {200, 1271759031}},
        {"int", "0", {0, 1362653161}},
        {"int", "3", {3, 1183246022}},
        {"int", "-1", {-1, 1626716813}},
        {"int", NULL, {0, 0}},
        {"bigint", "123456789012", {-1097262584, -1536255035}},
        {"float", "1.25", {1067450368, 1264425459}},
        {"double", "16.0", {1076887552, 1011351273}},
        {"string", "", {0, -965378730}},
        {"string", "abc", {96354, -885266671}},
        {"string", "é", {-1978, -527561221}},
        {"varchar(5)", "abc", {126145, -885266671}},
        {"char(5)", "abc  ", {126145, -885266671}},
        {"date", "2020-01-02", {18263, -1202230363}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t hashes[2] = {0};
        mix(hashes, cases[i].type, cases[i].value);
        assert_memory_equal(hashes, cases[i].hashes, sizeof hashes);
    }
    uint32_t hashes[2] = {0};
    mix(hashes, "int", "3");
    mix(hashes, "string", "abc");
    assert_memory_equal(hashes, ((int32_t[]){96447, 1435621643}), sizeof hashes);
    assert_int_equal(hr_bucket_of(UINT32_MAX, 10), 7);
}

static void reads_only_the_names_of_deltas(G_GNUC_UNUSED void **state)
{
    hr_delta delta;
    assert_true(hr_delta_parse("delta_0000002_12345678_0003", &delta));
    g_autofree char *path = hr_delta_path("/t", delta);
    assert_string_equal(path, "/t/delta_0000002_12345678_0003");
    static const char *const others[] = {
        "delta",          "delta_1",       "delta_2_1",  "delta_1_1_",
        "delta_1_1_4096", "delta_1_1.old", "_delta_1_1", "delta_1_99999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(hr_delta_parse(others[i], &delta));
}

/* ---- A table of the numbers from 0 ---- */

typedef struct fixture {
    hr_arena *arena;
    hr_catalog *catalog;
    const hr_hive_shape *shape;
    int64_t next, partition;
    char note[32]; /* of the latest transaction */
    size_t statement_rows;
} fixture;

static int set_up(void **state)
{
    static const hr_hive_column column = {"n", "bigint"}, partition = {"p", "bigint"};
    static const hr_hive_table table = {
        "default",
        "t",
        &column,
        &partition,
        .column_count = 1,
        .partition_column_count = 1,
        .bucket_columns = &column.name,
        1,
        .bucket_count = 2,
        2,
    };
    sim_disk_start(1);
    hr_error error;
    fixture *self = *state = g_new0(fixture, 1);
    self->arena = hr_arena_new(NULL);
    self->catalog = hr_catalog_open(&(hr_catalog_options){"/w"}, &error);
    self->shape = hr_hive_shape_new(&table, false, self->arena, &error);
    self->statement_rows = HR_INSERT_ROWS;
    return !self->catalog->create(self->catalog, &table, &error);
}

static int tear_down(void **state)
{
    fixture *self = *state;
    hr_catalog_close(self->catalog);
    hr_arena_unref(self->arena);
    g_free(self);
    sim_disk_stop();
    return 0;
}

static const hr_hive_load load = {"writer", "load"};

static char *stay(G_GNUC_UNUSED const void *owner, const char *location,
                  G_GNUC_UNUSED hr_error *error)
{
    return g_strdup(location);
}

static void write_numbers(fixture *self, int64_t count)
{
    hr_error error;
    hr_hive_transaction transaction;
    assert_true(
        self->catalog->begin(self->catalog, self->shape->table, &load, &transaction, &error));
    g_strlcpy(self->note, transaction.note, sizeof self->note);
    g_autoptr(hr_insert) insert = hr_insert_new(&(hr_insert_target){
        self->catalog, self->shape, transaction.write_id, self->statement_rows, stay});
    for (int64_t n = self->next; n < self->next + count; n++)
        assert_true(
            hr_insert_add(insert,
                          &(hr_array){1, .children = (hr_array[]){{1, .values = &n},
                                                                  {1, .values = &self->partition}}},
                          &error));
    assert_true(hr_insert_finish(insert, &error));
}

static void commit_numbers(fixture *self, int64_t count)
{
    hr_error error;
    write_numbers(self, count);
    assert_true(self->catalog->commit(self->catalog, &error));
    assert_true(self->catalog->maintain(self->catalog, &error));
    self->catalog->end(self->catalog);
    self->next += count;
}

/* Commits `meanwhile` transactions after each batch that it reads. */
static void expect_numbers(fixture *self, int meanwhile)
{
    hr_error error;
    int64_t expected = self->next, count = 0;
    g_autofree bool *seen = g_new0(bool, expected + 1);
    g_autoptr(hr_snapshot) snapshot = hr_snapshot_take("/w", "t", &error);
    void *reader = hr_snapshot_format.open_reader(hr_snapshot_input(snapshot), NULL, &error);
    hr_array records;
    hr_read_result result;
    while ((result = hr_snapshot_format.read(reader, self->arena, &records, &error)) ==
           HR_READ_RECORDS) {
        for (size_t row = 0; row < records.length; row++, count++) {
            int64_t n = hr_array_integer(records.children, HR_FIELD_INT64, row);
            assert_true(n < expected && !seen[n]);
            seen[n] = true;
        }
        for (int i = 0; i < meanwhile; i++)
            commit_numbers(self, 3);
    }
    hr_snapshot_format.close_reader(reader);
    assert_int_equal(result, HR_READ_END);
    assert_int_equal(count, expected);
}

static unsigned count_deltas(void)
{
    g_auto(GStrv) names = hr_disk_list("/w/t/p=0", &(hr_error){0});
    g_autofree char *all = g_strjoinv(" ", names);
    return count_occurrences(all, "delta_");
}

static void an_open_or_aborted_transaction_is_invisible(void **state)
{
    fixture *self = *state;
    commit_numbers(self, 5);
    write_numbers(self, 5);
    assert_int_equal(count_deltas(), 2);
    expect_numbers(self, 0);
    self->catalog->end(self->catalog);
    assert_int_equal(count_deltas(), 1);
    commit_numbers(self, 1);
    expect_numbers(self, 0);
}

static void an_aborted_delta_does_not_return_when_its_id_is_used_again(void **state)
{
    fixture *self = *state;
    for (int i = 0; i < 20; i++) {
        self->partition = 0;
        write_numbers(self, 4);
        self->catalog->end(self->catalog);
        self->partition = 1;
        commit_numbers(self, 4);
        sim_disk_restart(true);
        expect_numbers(self, 0);
    }
}

static void a_commit_that_was_never_synced_is_durable_once_settled(void **state)
{
    fixture *self = *state;
    hr_error error;
    for (int i = 0; i < 20; i++, self->next++) {
        expect_numbers(self, 0);
        write_numbers(self, 1);
        sim_disk_faults.ignored_syncs = "/w/t/";
        assert_true(self->catalog->commit(self->catalog, &error));
        self->catalog->end(self->catalog);
        sim_disk_faults.ignored_syncs = NULL;
        bool committed = false;
        assert_true(self->catalog->settle(self->catalog, self->shape->table, &load, self->note,
                                          true, &committed, &error));
        assert_true(committed);
        sim_disk_restart(true);
    }
}

static void a_snapshot_outlasts_the_merges_beside_it(void **state)
{
    fixture *self = *state;
    self->statement_rows = 4;
    commit_numbers(self, 20);
    assert_true(hr_disk_inspect("/w/t/p=0/delta_0000001_0000001_0004", &(hr_disk_entry){0},
                                &(hr_error){0}));
    for (int meanwhile = 1; meanwhile <= 6; meanwhile++)
        expect_numbers(self, meanwhile);
    assert_true(count_deltas() < 20);
}

static void a_delta_that_is_taken_away_is_an_error(void **state)
{
    fixture *self = *state;
    hr_error error;
    commit_numbers(self, 10);
    commit_numbers(self, 10);
    g_autoptr(hr_snapshot) snapshot = hr_snapshot_take("/w", "t", &error);
    void *reader = hr_snapshot_format.open_reader(hr_snapshot_input(snapshot), NULL, &error);
    hr_array records;
    assert_int_equal(hr_snapshot_format.read(reader, self->arena, &records, &error),
                     HR_READ_RECORDS);
    assert_true(hr_disk_rename("/w/t/p=0/delta_0000002_0000002", "/w/t/p=0/away", false, &error));
    assert_int_equal(hr_snapshot_format.read(reader, self->arena, &records, &error),
                     HR_READ_FAILED);
    assert_contains(error.message, "moved or removed /w/t/p=0/delta_0000002_0000002");
    hr_snapshot_format.close_reader(reader);
}

static void merging_bounds_the_deltas_and_the_bytes_rewritten(void **state)
{
    fixture *self = *state;
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t written = 0, first = 0;
    for (int i = 0; i < 400; i++) {
        commit_numbers(self, 300);
        assert_true(count_deltas() <= 30);
        g_autoptr(GTree) files = sim_disk_files("/w/t");
        for (GTreeNode *it = g_tree_node_first(files); it; it = g_tree_node_next(it))
            if (strstr(g_tree_node_key(it), "bucket_") &&
                g_hash_table_add(known, g_strdup(g_tree_node_key(it))))
                written += g_bytes_get_size(g_tree_node_value(it));
        first = first ? first : written;
    }
    assert_true(written < 5 * (400 * first));
    expect_numbers(self, 0);
}

#define TABLE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_as_hive_does),
        cmocka_unit_test(reads_only_the_names_of_deltas),
        TABLE_TEST(an_open_or_aborted_transaction_is_invisible),
        TABLE_TEST(an_aborted_delta_does_not_return_when_its_id_is_used_again),
        TABLE_TEST(a_commit_that_was_never_synced_is_durable_once_settled),
        TABLE_TEST(a_snapshot_outlasts_the_merges_beside_it),
        TABLE_TEST(a_delta_that_is_taken_away_is_an_error),
        TABLE_TEST(merging_bounds_the_deltas_and_the_bytes_rewritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
