/* Two PutHiveStreaming share a table through crashes, power cuts and disk errors. */
#include "base/arena.h"
#include "clients/hive/warehouse/snapshot.h"
#include "support/simulation.h"
#include "support/test.h"

#include <errno.h>

enum {
    SEEDS = 24,
    ROUNDS = 12,
    ROWS = 600,
};

static const char flow[] =
    "flows:\n"
    "  f:\n"
    "    make: {type: GenerateFlowFile, count: 4, limit: 600, schedule: 40 ms,\n"
    "           text: '{\"n\":${sequence},\"p\":${sequence:divide(7):mod(3)}}'}\n"
    "    route: {type: RouteOnAttribute, from: make, routes: {odd: '${sequence:mod(2):gt(0)}'}}\n"
    "    one: {type: PutHiveStreaming, from: route.odd, table: t, commit.every: 50 ms,\n"
    "          create: {partitioned_by: p, clustered_by: n, buckets: 2}}\n"
    "    two: {type: PutHiveStreaming, from: route.unmatched, table: t, commit.every: 90 ms,\n"
    "          create: {partitioned_by: p, clustered_by: n, buckets: 2}}\n";

/* Each row is there at most once, and none that was in `seen` has gone. Returns their number. */
static size_t check_table(bool seen[ROWS], bool remember)
{
    hr_error error;
    bool present[ROWS] = {0};
    size_t count = 0;
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    g_autoptr(hr_snapshot) snapshot = hr_snapshot_take("/data/warehouse", "t", &error);
    if (snapshot) {
        void *reader = hr_snapshot_format.open_reader(hr_snapshot_input(snapshot), NULL, &error);
        hr_array records;
        for (hr_read_result result;
             (result = hr_snapshot_format.read(reader, arena, &records, &error)) != HR_READ_END;) {
            if (result != HR_READ_RECORDS)
                fail_msg("%s", error.message);
            for (size_t row = 0; row < records.length; row++, count++) {
                int64_t n = hr_array_integer(&records.children[0], HR_FIELD_INT64, row);
                assert_int_equal(hr_array_integer(&records.children[1], HR_FIELD_INT64, row),
                                 n / 7 % 3);
                assert_false(present[n]);
                present[n] = true;
            }
        }
        hr_snapshot_format.close_reader(reader);
    } else {
        assert_int_equal(error.code, ENOENT);
    }
    for (size_t n = 0; n < ROWS; n++) {
        assert_true(present[n] || !seen[n]);
        seen[n] |= remember && present[n];
    }
    return count;
}

static void run_seed(uint32_t seed)
{
    g_autoptr(simulation) sim = sim_new(seed);
    hr_error error;
    bool seen[ROWS] = {0};
    sim->jittery = seed % 2;
    for (int round = 0; round < ROUNDS; round++) {
        sim_disk_faults.dies_after = g_rand_int_range(sim->random, 1, 2500);
        sim_disk_faults.error_rate = seed % 3 ? 0 : 0.002;
        if (sim_open(sim, flow, NULL, &error))
            sim_run_for(sim, 5000);
        bool power_cut = g_rand_boolean(sim->random);
        sim_crash(sim, power_cut);
        sim_disk_faults.error_rate = 0;
        /* Only what has outlasted a power cut is known to be durable. */
        check_table(seen, power_cut);
    }
    assert_true(sim_open(sim, flow, NULL, &error));
    sim_run_for(sim, 60000);
    assert_true(sim_stop(sim));
    sim_disk_restart(true);
    assert_int_equal(check_table(seen, true), ROWS);

    g_autoptr(GTree) files = sim_disk_files("/data/warehouse");
    for (GTreeNode *it = g_tree_node_first(files); it; it = g_tree_node_next(it))
        if (g_regex_match_simple("tmp|_merging|_removing", g_tree_node_key(it), 0, 0))
            fail_msg("seed %u leaves %s", seed, (char *)g_tree_node_key(it));
}

static void every_row_is_stored_exactly_once(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++)
        run_seed(seed);
}

static void a_table_that_is_dropped_is_made_again(G_GNUC_UNUSED void **state)
{
    g_autoptr(simulation) sim = sim_new(1);
    hr_error error;
    assert_true(sim_open(sim, flow, NULL, &error));
    sim_run_for(sim, 1000);
    size_t dropped = check_table((bool[ROWS]){0}, false);
    assert_in_range(dropped, 1, ROWS - 1);
    assert_true(hr_disk_rename("/data/warehouse/t", "/data/warehouse/old", false, &error));
    sim_run_for(sim, 20000);
    assert_true(sim_stop(sim));
    assert_int_equal(dropped + check_table((bool[ROWS]){0}, false), ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_stored_exactly_once),
        cmocka_unit_test(a_table_that_is_dropped_is_made_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
