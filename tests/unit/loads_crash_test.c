/* Whole loads across power cuts and disk errors: lots of records, files, and large content. */
#include "base/blob.h"
#include "processors/records/walk.h"
#include "processors/staging/stager.h"
#include "record/packed.h"
#include "support/test.h"

#include "support/simulation.h"

enum {
    SEEDS = 120,
    FILES = 12,
    ROWS = 5, /* in each */
};

/* ---- Load, a sink whose database keeps a lot's sequence with its rows ---- */

static struct {
    unsigned times_loaded[FILES * ROWS];
    uint64_t sequence;
    GRand *random;
} database;

typedef struct loader {
    hr_stager *stager; /* first, for its hooks */
    hr_record_io io;
} loader;

static hr_result deliver(G_GNUC_UNUSED void *owner, G_GNUC_UNUSED hr_session *session,
                         const hr_lot *lot, hr_error *error)
{
    if (lot->sequence <= database.sequence)
        return HR_OK;
    assert_int_equal(lot->sequence, database.sequence + 1);
    assert_in_range(lot->count, 1, 7);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_array rows = {0};
    void *reader = hr_packed_format.open_reader(&lot->content, NULL, error);
    bool read = reader && hr_packed_format.read(reader, arena, &rows, error) == HR_READ_RECORDS;
    g_clear_pointer(&reader, hr_packed_format.close_reader);
    if (!read)
        return HR_UNAVAILABLE;
    assert_int_equal(rows.length, lot->count);
    for (size_t i = 0; i < rows.length; i++)
        database.times_loaded[hr_array_integer(rows.children, HR_FIELD_INT64, i)]++;
    database.sequence = lot->sequence;
    hr_fail(error, "the reply was lost");
    return g_rand_int_range(database.random, 0, 5) ? HR_OK : HR_UNAVAILABLE;
}

static void *start(hr_context *context, const hr_settings *settings, hr_error *error)
{
    loader *self = g_new(loader, 1);
    assert_true(hr_record_io_init(&self->io, settings, false, error));
    self->stager = hr_stager_new(
        context, &(hr_stager_rules){.every_ms = 1500, .max_count = 7, .deliver = deliver});
    return self;
}

static void stop(void *instance)
{
    loader *self = instance;
    hr_record_io_clear(&self->io);
    hr_stager_free(self->stager);
    g_free(self);
}

static hr_result trigger(void *instance, hr_session *session, hr_error *error)
{
    loader *self = instance;
    g_autoptr(hr_walk) walk = hr_walk_begin(session, &self->io);
    for (hr_part part; hr_walk_next(walk, &part);) {
        hr_bytes key = hr_bytes_of(g_rand_boolean(database.random) ? "a" : "b");
        if (!hr_stager_add(self->stager, hr_stager_open(self->stager, key, key),
                           part.records.schema, &part.records.rows, error))
            return HR_UNAVAILABLE;
    }
    hr_stager_hold(self->stager, session);
    return hr_walk_end(walk, error);
}

static const hr_processor_type load = {
    "Load",
    "",
    HR_KEEPS_RECORDS,
    (const hr_property[]){HR_READER_PROPERTIES, {0}},
    (const hr_relationship[]){{0}},
    .start = start,
    .stop = stop,
    .trigger = trigger,
    HR_STAGER_HOOKS,
};

/* ---- The runs ---- */

static void put_input(const char *name, hr_bytes content)
{
    g_autofree char *path = g_strconcat("/in/", name, NULL);
    hr_error error;
    assert_true(hr_disk_make_folders("/in", false, &error) &&
                hr_disk_write_file(path, content, &error) && hr_disk_sync_name(path, NULL, &error));
}

static unsigned count_files(const char *folder)
{
    g_autoptr(GTree) files = sim_disk_files(folder);
    return (unsigned)g_tree_nnodes(files);
}

static void run_into_a_crash(simulation *sim, const char *yaml, int most_operations)
{
    sim_disk_faults.dies_after = g_rand_int_range(sim->random, 20, most_operations);
    sim_disk_faults.error_rate = g_rand_int_range(sim->random, 0, 3) ? 0 : 0.02;
    if (sim_open(sim, yaml, (const hr_processor_type *[]){&load, NULL}, &(hr_error){0}))
        for (int i = 0; i < 40 && !sim_disk_is_dead(); i++)
            sim_run_for(sim, 100);
    sim_crash(sim, g_rand_boolean(sim->random));
    sim_disk_faults.error_rate = 0;
}

static void run_to_the_end(simulation *sim, const char *yaml)
{
    hr_error error;
    assert_true(sim_open(sim, yaml, (const hr_processor_type *[]){&load, NULL}, &error));
    sim_run_for(sim, 60000);
    assert_true(sim_stop(sim));
    assert_null(strstr(sim->log->str, "dead-lettered"));
    assert_int_equal(count_files("/in"), 0);
}

static char *rows_of_file(int file)
{
    GString *text = g_string_new("n\n");
    for (int row = 0; row < ROWS; row++)
        g_string_append_printf(text, "%d\n", file * ROWS + row);
    return g_string_free(text, false);
}

static void files_and_records_arrive_exactly_once(G_GNUC_UNUSED void **state)
{
    static const char yaml[] =
        "flows:\n  f:\n"
        "    get: {type: GetFile, directory: /in, schedule: 300 ms}\n"
        "    parse: {type: ConvertRecord, from: get}\n"
        "    load: {type: Load, from: parse}\n"
        "    put: {type: PutFile, from: parse, directory: /out}\n"
        "    again: {type: PutFile, from: put, directory: /copies, filename: ''}\n";
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(simulation) sim = sim_new(seed);
        sim->jittery = true;
        memset(&database, 0, sizeof database);
        database.random = sim->random;
        g_autoptr(GString) expected = g_string_new(NULL);
        for (int file = 0; file < FILES; file++) {
            g_autofree char *name = g_strdup_printf("%02d.csv", file), *rows = rows_of_file(file);
            put_input(name, hr_bytes_of(rows));
            g_string_append(expected, rows);
            if (file % 2)
                run_into_a_crash(sim, yaml, 400);
        }
        run_to_the_end(sim, yaml);

        for (size_t i = 0; i < G_N_ELEMENTS(database.times_loaded); i++)
            if (database.times_loaded[i] != 1)
                fail_msg("seed %u: row %zu came %u times", seed, i, database.times_loaded[i]);
        g_autofree char *published = sim_published("/out");
        assert_string_equal(published, expected->str);
        assert_int_equal(count_files("/out"), FILES);
        assert_int_equal(count_files("/copies"), FILES);
        assert_int_equal(count_files("/data/lots"), 0);
    }
}

static const char LARGE_FLOW[] = "limits: {disk: 1 GiB}\nflows:\n  f:\n"
                                 "    get: {type: GetFile, directory: /in}\n"
                                 "    tag: {type: UpdateAttribute, from: get, set: {a: b}}\n"
                                 "    put: {type: PutFile, from: tag, directory: /out%s}\n";

static char *large_input(void)
{
    char *content = g_strnfill(HR_LARGE_CONTENT + 1, 'x');
    for (size_t at = 0; at < HR_LARGE_CONTENT; at += 4001)
        content[at] = (char)('a' + at % 23);
    sim_disk_faults.capacity = 1 << 30;
    put_input("large", hr_bytes_of(content));
    return content;
}

static void large_content_survives_power_cuts(G_GNUC_UNUSED void **state)
{
    g_autofree char *yaml = g_strdup_printf(LARGE_FLOW, "");
    g_autofree char *paused = g_strdup_printf(LARGE_FLOW, ", enabled: false");
    for (uint32_t seed = 1; seed <= 3; seed++) {
        g_autoptr(simulation) sim = sim_new(seed);
        g_autofree char *content = large_input();
        assert_true(sim_open(sim, paused, NULL, &(hr_error){0}));
        sim_run_for(sim, 3000);
        assert_int_equal(count_files("/in"), 0);
        assert_true(hr_engine_disk_used(sim->engine) > HR_LARGE_CONTENT);
        assert_true(sim->engine->commit.journaled_bytes < 4096);
        sim_crash(sim, true);
        run_into_a_crash(sim, yaml, 200);
        run_to_the_end(sim, yaml);
        g_autofree char *published = sim_published("/out");
        assert_true(g_str_equal(published, content));
        assert_true(sim_disk_used() < HR_LARGE_CONTENT * 3 / 2);
    }
}

static gboolean damage_content(void *path, G_GNUC_UNUSED void *bytes, G_GNUC_UNUSED void *data)
{
    if (g_str_has_suffix(path, ".content"))
        sim_disk_contents(path)->data[HR_LARGE_CONTENT / 2] ^= 1;
    return false;
}

static void damaged_content_is_kept_and_not_passed_on(G_GNUC_UNUSED void **state)
{
    g_autofree char *yaml = g_strdup_printf(LARGE_FLOW, "");
    g_autofree char *paused = g_strdup_printf(LARGE_FLOW, ", enabled: false");
    g_autoptr(simulation) sim = sim_new(1);
    g_free(large_input());
    run_to_the_end(sim, paused);
    g_autoptr(GTree) files = sim_disk_files("/data/queues");
    g_tree_foreach(files, damage_content, NULL);
    run_to_the_end(sim, yaml);
    assert_int_equal(count_files("/out"), 0);
    assert_contains(sim->log->str, ".content.damaged");
    assert_true(sim_disk_used() > HR_LARGE_CONTENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_and_records_arrive_exactly_once),
        cmocka_unit_test(large_content_survives_power_cuts),
        cmocka_unit_test(damaged_content_is_kept_and_not_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
