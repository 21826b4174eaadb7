/* PutRollingFile against a clock that the test moves. */
#include "support/feed.h"
#include "support/sim_remote.h"
#include "support/test.h"

#define ROLLING(settings) "    store: {type: PutRollingFile, from: feed, " settings "}\n"
#define BY_MINUTE                                                                \
    "directory: \"/out/${timestamp:format('HHmm', 'UTC')}\", roll: {every: 0}, " \
    "bucket: {grace: 10 s, marker: _SUCCESS}"

/* Each file below /out as NAME=LINES, with every run of more than four digits or tag as #. */
static void expect_files(const char *expected)
{
    g_autoptr(GTree) files = sim_disk_files("/out");
    g_autoptr(GString) listing = g_string_new(NULL);
    for (GTreeNode *it = g_tree_node_first(files); it; it = g_tree_node_next(it)) {
        hr_bytes bytes = hr_value_bytes(g_tree_node_value(it));
        g_string_append_printf(listing, "%s=%.*s ", (char *)g_tree_node_key(it) + strlen("/out/"),
                               (int)bytes.size, bytes.data);
    }
    g_autoptr(GRegex) varying = g_regex_new("hr[0-9a-f]{10}|\\d{5,}", 0, 0, NULL);
    g_autofree char *actual = g_regex_replace_literal(varying, listing->str, -1, 0, "#", 0, NULL);
    assert_string_equal(g_strchomp(g_strdelimit(actual, "\n", ',')), expected);
}

static void rolls_by_count(void **state)
{
    feed_open(*state, ROLLING("directory: /out, roll: {count: 2}, prefix: x., suffix: .log"), NULL);
    feed("a b c", NULL);
    feed("d e", NULL);
    sim_run_for(*state, 100);
    expect_files(".x.#.log.#.tmp=e, x.#.log=a,b, x.#.log=c,d,");
}

static void rolls_by_size_without_counting_newlines(void **state)
{
    feed_open(*state, ROLLING("directory: /out, roll: {size: 4 B}"), NULL);
    feed("aa b c dddddd e", NULL);
    sim_run_for(*state, 100);
    expect_files(".part-#.#.tmp=e, part-#=aa,b,c, part-#=dddddd,");
}

static void rolls_by_age_and_by_idleness(void **state)
{
    feed_open(*state, ROLLING("directory: /out, roll: {every: 10 s, idle: 4 s}, newline: false"),
              NULL);
    for (char word[] = "a"; *word <= 'e'; ++*word) {
        feed(word, NULL);
        sim_run_for(*state, 3000);
    }
    expect_files(".part-#.#.tmp=e part-#=abcd");
    sim_run_for(*state, 1100);
    expect_files("part-#=abcd part-#=e");
}

static void publishes_the_least_recent_beyond_the_open_limit(void **state)
{
    feed_open(*state, ROLLING("directory: '/out/${tag}', max_open_files: 2"), NULL);
    feed("1", "a");
    feed("2", "b");
    feed("3", "a");
    feed("4", "c");
    sim_run_for(*state, 100);
    expect_files("a/.part-#.#.tmp=1,3, b/part-#=2, c/.part-#.#.tmp=4,");
}

static void a_file_without_an_in_use_name_shows_as_it_grows(void **state)
{
    const char *flow = ROLLING(
        "directory: /out, in_use: {prefix: '', suffix: ''}, prefix: '', numbering: start-sequence");
    feed_open(*state, flow, NULL);
    feed("a", NULL);
    sim_run_for(*state, 100);
    expect_files("#-1=a,");
    ((simulation *)*state)->frozen = HR_TASK_SYNC;
    feed("unacknowledged", NULL);
    sim_run_for(*state, 100);
    expect_files("#-1=a,unacknowledged,");
    sim_crash(*state, false);
    feed_open(*state, flow, NULL);
    expect_output(*state, "a");
}

static void a_bucket_closes_after_its_grace_even_across_a_crash(void **state)
{
    feed_open(*state, ROLLING(BY_MINUTE), NULL);
    feed("a", NULL);
    sim_run_for(*state, 69000);
    expect_files("0800/.part-#.#.tmp=a,");
    feed("b", NULL);
    sim_run_for(*state, 1100);
    expect_files("0800/_SUCCESS= 0800/part-#=a, 0801/.part-#.#.tmp=b,");
    sim_crash(*state, true);
    feed_open(*state, ROLLING(BY_MINUTE), NULL);
    sim_run_for(*state, 59000);
    expect_files("0800/_SUCCESS= 0800/part-#=a, 0801/part-#=b,");
    sim_run_for(*state, 1100);
    expect_files("0800/_SUCCESS= 0800/part-#=a, 0801/_SUCCESS= 0801/part-#=b,");
}

#define HELD_UP(enabled)                                                                    \
    "    route: {type: RouteOnAttribute, from: feed, routes: {slow: '${tag:notNull()}'}}\n" \
    "    slow: {type: UpdateAttribute, from: route.slow, enabled: " enabled "}\n"           \
    "    store: {type: PutRollingFile, from: [route.unmatched, slow], " BY_MINUTE "}\n"

static void a_bucket_waits_for_earlier_input(void **state)
{
    feed_open(*state, HELD_UP("false"), NULL);
    feed("delayed", "slow");
    feed("prompt", NULL);
    sim_run_for(*state, 200000);
    sim_stop(*state);
    expect_files("0800/part-#=prompt,");
    feed_open(*state, HELD_UP("true"), NULL);
    sim_run_for(*state, 12000);
    expect_files("0800/_SUCCESS= 0800/part-#=prompt, 0800/part-#=delayed,");
}

static void late_data_closes_a_bucket_again_and_both_are_announced(void **state)
{
    simulation *sim = *state;
    feed_open(sim,
              "    date: {type: UpdateAttribute, from: feed, set: {timestamp: '1800000000000'}}\n"
              "    store: {type: PutRollingFile, from: date, " BY_MINUTE "}\n"
              "    log: {type: LogAttribute, from: [store.published, store.closed]}\n",
              NULL);
    feed("a b", NULL);
    sim_run_for(sim, 100000);
    feed("late", NULL);
    feed("later", NULL);
    sim_run_for(sim, 11000);
    expect_files("0800/_SUCCESS= 0800/part-#=a,b, 0800/part-#=late,later,");
    assert_int_equal(count_occurrences(sim->log->str, "1800000060000"), 2);
    assert_int_equal(count_occurrences(sim->log->str, "record.count"), 2);
}

static void an_attribute_cannot_move_a_file_or_block_the_rest(void **state)
{
    simulation *sim = *state;
    g_autofree char *too_long = g_strnfill(300, 'x');
    feed_open(sim, ROLLING("directory: '/out/${tag}', prefix: '${tag}.'"), NULL);
    assert_true(hr_disk_make_folders("/out", false, &(hr_error){0}));
    hr_file_close(hr_file_open("/out/taken", HR_OPEN_NEW, &(hr_error){0}));
    feed("1", "../up");
    feed("2", too_long);
    feed("3", "taken");
    feed("4", "ok");
    sim_run_for(sim, 100);
    assert_int_equal(sim_queue(sim, "f/dead-letters")->count, 2);
    sim_stop(sim);
    expect_files("..%2Fup/..%2Fup.#=1, ok/ok.#=4, taken=");
}

static void never_publishes_over_another_file(void **state)
{
    feed_open(
        *state,
        ROLLING(
            "directory: /out") "    twin: {type: PutRollingFile, from: feed, directory: /out}\n",
        NULL);
    feed("a", NULL);
    sim_run_for(*state, 100);
    sim_stop(*state);
    expect_files("part-#=a, part-#=a,");
}

static void move(const char *from, const char *to)
{
    assert_true(hr_disk_rename(from, to, false, &(hr_error){0}));
}

static void a_file_on_a_disk_that_is_not_mounted_yet_is_published_later(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STORE("feed"), NULL);
    feed("a b", NULL);
    sim_run_for(sim, 100);
    sim_crash(sim, true);
    move("/out", "/unmounted");
    feed_open(sim, STORE("feed"), NULL);
    expect_output(sim, "");
    assert_contains(sim->log->str, ".tmp, which held 2 FlowFiles");
    move("/unmounted", "/out");
    feed_open(sim, STORE("feed"), NULL);
    expect_output(sim, "a b");
}

static void input_is_not_released_into_a_file_that_was_moved_away(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STORE("feed"), NULL);
    feed("before", NULL);
    sim_run_for(sim, 100);
    move("/out", "/old");
    feed("after", NULL);
    sim_run_for(sim, 2000);
    assert_contains(sim->log->str, "which held 1 FlowFiles");
    expect_output(sim, "after");
}

static void a_compressed_bucket_closes_on_time(void **state)
{
    simulation *sim = *state;
    feed_open(sim,
              ROLLING(BY_MINUTE
                      ", compression: zstd") "    log: {type: LogAttribute, from: store.closed}\n",
              NULL);
    sim_run_for(sim, 59000);
    feed("a", NULL);
    sim_run_for(sim, 9000);
    feed("b", NULL);
    sim_run_for(sim, 4000);
    assert_contains(sim->log->str, "bucket.end");
}

static void a_failing_sink_is_not_reported_well_while_its_rival_does_the_work(void **state)
{
    simulation *sim = *state;
    feed_open(
        sim,
        "    both: {type: Queue, from: feed}\n" STORE(
            "both") "    broken: {type: PutRollingFile, from: both, directory: /data/lock/out}\n",
        NULL);
    for (int i = 0; i < 50; i++)
        feed("a", NULL);
    sim_run_for(sim, 5000);
    assert_non_null(sim_node(sim, "f/broken")->outage.problem);
    assert_int_equal(count_occurrences(sim->log->str, "f/broken"), 1);
    assert_int_equal(sim_node(sim, "f/store")->taken, 50);
}

#define FAILURES                                                                               \
    "    failures: {type: PutRollingFile, from: store.failure, directory: /out/failed, roll: " \
    "{count: 1}}\n"

static void expect_nothing_staged(void)
{
    g_autoptr(GTree) files = sim_disk_files("/data/rolling");
    assert_int_equal(g_tree_nnodes(files), 0);
}

static void records_roll_by_count_and_gain_columns(void **state)
{
    feed_open(*state, ROLLING("directory: /out, format: csv, roll: {count: 3}") FAILURES, NULL);
    feed("{\"a\":1} {\"a\":2}", NULL);
    sim_run_for(*state, 100);
    expect_files("");
    feed("{\"a\":0.5,\"b\":\"x\"} {\"a\": {\"a\":4}", NULL);
    sim_run_for(*state, 100);
    sim_stop(*state);
    expect_files("failed/part-#={\"a\":, part-#.csv=a,b,1.0,,2.0,,0.5,x, part-#.csv=a,4,");
    expect_nothing_staged();
}

static void records_find_their_partitions(void **state)
{
    feed_open(*state,
              "    name: {type: UpdateAttribute, from: feed, set: {n: '${fileSize}'}}\n"
              "    store: {type: PutRollingFile, from: name, directory: '/out/${n}', format: csv,"
              " read: {pattern: '(?<w>.+)'}, roll: {count: 2}}\n",
              NULL);
    feed("a bb c dd e fff", NULL);
    sim_run_for(*state, 100);
    sim_stop(*state);
    expect_files("1/part-#.csv=w,a,c, 1/part-#.csv=w,e, 2/part-#.csv=w,bb,dd, 3/part-#.csv=w,fff,");
}

static void a_server_that_is_down_costs_only_disk(void **state)
{
    const char *flow =
        ROLLING("directory: 'sim:/out', roll: {count: 2}") "    log: {type: LogAttribute, from: "
                                                           "store.published}\n";
    simulation *sim = *state;
    sim_remote_start();
    sim_remote.down = true;
    feed_open(sim, flow, NULL);
    feed("a b c", NULL);
    sim_run_for(sim, 20000);
    assert_int_equal(feed_acknowledged(), 1);
    assert_int_equal(count_occurrences(sim->log->str, "cannot reach"), 1);
    sim_crash(sim, true);
    sim_remote.down = false;
    feed_open(sim, flow, NULL);
    sim_run_for(sim, 2000);
    expect_files("part-#=a,b, part-#=c,");
    assert_int_equal(count_occurrences(sim->log->str, "file.size"), 2);
    expect_nothing_staged();
}

static void an_upload_never_replaces_another_file(void **state)
{
    sim_remote_start();
    feed_open(*state, ROLLING("directory: 'sim:/out'"), NULL);
    feed("ours", NULL);
    sim_run_for(*state, 100);
    g_autoptr(GTree) staged = sim_disk_files("/data/rolling");
    const char *stem = strstr(g_tree_node_key(g_tree_node_first(staged)), "part-");
    g_autofree char *taken = g_strdup_printf("/out/%.*s", (int)strcspn(stem, "."), stem);
    assert_true(hr_disk_make_folders("/out", false, &(hr_error){0}));
    assert_true(hr_disk_write_file(taken, hr_bytes_of("theirs"), &(hr_error){0}));
    sim_stop(*state);
    expect_files("part-#=theirs part-#=ours,");
}

static void a_forbidden_remote_folder_holds_up_nothing_else(void **state)
{
    sim_remote_start();
    sim_remote.forbidden = "/out/b";
    feed_open(*state, ROLLING("directory: 'sim:/out/${tag}', roll: {count: 2}") FAILURES, NULL);
    feed("1 2", "b");
    feed("3 4", "c");
    sim_run_for(*state, 2000);
    expect_files("c/part-#=3,4, failed/part-#=1,2,,");
    expect_nothing_staged();
}

static void records_that_cannot_be_published_fail_as_json(void **state)
{
    sim_remote_start();
    sim_remote.forbidden = "/out/b";
    feed_open(*state,
              ROLLING("directory: 'sim:/out/${tag}', format: orc, roll: {count: 2}") FAILURES,
              NULL);
    feed("{\"a\":1} {\"a\":2}", "b");
    sim_run_for(*state, 2000);
    expect_files("failed/part-#={\"a\":1},{\"a\":2},,");
    expect_nothing_staged();
}

static void a_damaged_staged_file_holds_up_nothing_else(void **state)
{
    simulation *sim = *state;
    feed_open(sim, ROLLING("directory: /out, format: jsonl, roll: {count: 2}"), NULL);
    feed("{\"a\":\"precious\"}", NULL);
    sim_run_for(sim, 100);
    g_autoptr(GTree) staged = sim_disk_files("/data/rolling");
    GByteArray *bytes = sim_disk_contents(g_tree_node_key(g_tree_node_first(staged)));
    bytes->data[bytes->len - 1] ^= 1;
    feed("{\"a\":2} {\"a\":3} {\"a\":4}", NULL);
    sim_run_for(sim, 2000);
    expect_files("part-#.jsonl={\"a\":3},{\"a\":4},");
    assert_int_equal(sim_node(sim, "f/store")->dead_lettered.count, 1);
    assert_contains(sim->log->str, "its content goes to failure");
    expect_nothing_staged();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(rolls_by_count),
        FEED_TEST(rolls_by_size_without_counting_newlines),
        FEED_TEST(rolls_by_age_and_by_idleness),
        FEED_TEST(publishes_the_least_recent_beyond_the_open_limit),
        FEED_TEST(a_file_without_an_in_use_name_shows_as_it_grows),
        FEED_TEST(a_bucket_closes_after_its_grace_even_across_a_crash),
        FEED_TEST(a_bucket_waits_for_earlier_input),
        FEED_TEST(late_data_closes_a_bucket_again_and_both_are_announced),
        FEED_TEST(an_attribute_cannot_move_a_file_or_block_the_rest),
        FEED_TEST(a_file_on_a_disk_that_is_not_mounted_yet_is_published_later),
        FEED_TEST(input_is_not_released_into_a_file_that_was_moved_away),
        FEED_TEST(a_compressed_bucket_closes_on_time),
        FEED_TEST(a_failing_sink_is_not_reported_well_while_its_rival_does_the_work),
        FEED_TEST(never_publishes_over_another_file),
        FEED_TEST(records_roll_by_count_and_gain_columns),
        FEED_TEST(records_find_their_partitions),
        FEED_TEST(a_server_that_is_down_costs_only_disk),
        FEED_TEST(an_upload_never_replaces_another_file),
        FEED_TEST(a_forbidden_remote_folder_holds_up_nothing_else),
        FEED_TEST(records_that_cannot_be_published_fail_as_json),
        FEED_TEST(a_damaged_staged_file_holds_up_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
