/* The data folder when things go wrong with it, in a simulation. */
#include "support/feed.h"
#include "support/test.h"

#define STOPPED_STORE \
    "    store: {type: PutRollingFile, directory: /out, from: feed, enabled: false}\n"

static void queue_up(simulation *sim, const char *const *batches)
{
    feed_open(sim, STOPPED_STORE, NULL);
    for (; *batches; batches++)
        feed(*batches, NULL);
    sim_run_for(sim, 200);
    sim_crash(sim, false);
}

static void feed_kilobytes(unsigned batches, size_t kilobytes)
{
    g_autofree char *word = g_strnfill(kilobytes * 1000 - 1, 'x');
    for (unsigned i = 0; i < batches; i++)
        feed(word, NULL);
}

static size_t published_kilobytes(simulation *sim)
{
    assert_true(sim_stop(sim));
    g_autofree char *output = sim_published("/out");
    return strlen(output) / 1000;
}

static guint8 *find_in(const char *path, const char *text)
{
    GByteArray *bytes = sim_disk_contents(path);
    guint8 *found = memmem(bytes->data, bytes->len, text, strlen(text));
    assert_non_null(found);
    return found;
}

static const char SEGMENT[] = "/data/queues/f+store/0000000001.segment";

static void a_second_engine_is_refused(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STORE("feed"), NULL);
    hr_error error;
    assert_null(hr_engine_open(sim->plan, &(hr_engine_options){"/data"}, &error));
    assert_contains(error.message, "another instance is using the data folder /data");
}

static void a_read_only_disk_stops_intake_until_it_recovers(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STORE("feed"), NULL);
    feed("a", NULL);
    sim_run_for(sim, 100);
    sim_disk_faults.read_only = true;
    feed("b", NULL);
    feed("c", NULL);
    sim_run_for(sim, 30000);
    assert_int_equal(feed_emitted(), 2);
    assert_int_equal(feed_acknowledged(), 1);
    assert_int_equal(count_occurrences(sim->log->str, "intake is stopped"), 1);
    assert_contains(sim->log->str, "Read-only file system");
    sim_disk_faults.read_only = false;
    sim_run_for(sim, 10000);
    assert_int_equal(feed_acknowledged(), 3);
    assert_contains(sim->log->str, "intake resumes");
    expect_output(sim, "a b c");
}

static void a_full_disk_still_commits_what_was_read(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STOPPED_STORE, NULL);
    sim_disk_faults.capacity = sim_disk_used() + 250000;
    feed_kilobytes(10, 100);
    sim_run_for(sim, 30000);
    assert_int_equal(feed_emitted(), 3);
    assert_int_equal(feed_acknowledged(), 3);
    assert_int_equal(count_occurrences(sim->log->str, "intake is stopped"), 1);
    sim_disk_faults.capacity = 0;
    sim_run_for(sim, 2000);
    assert_int_equal(feed_acknowledged(), 10);
    sim_crash(sim, true);
    feed_open(sim, STORE("feed"), NULL);
    assert_int_equal(published_kilobytes(sim), 1000);
}

static void a_full_disk_that_holds_the_output_too_drains_unaided(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STOPPED_STORE, NULL);
    feed_kilobytes(200, 100);
    sim_run_for(sim, 3000);
    sim_stop(sim);
    feed_open(sim, STORE("feed"), NULL);
    sim_disk_faults.capacity = sim_disk_used() + 500000;
    sim_run_for(sim, 20000);
    assert_int_equal(sim_queue(sim, "f/store")->count, 0);
    assert_int_equal(published_kilobytes(sim), 20000);
}

static void a_removed_data_folder_stops_intake(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STOPPED_STORE, NULL);
    assert_true(hr_disk_rename("/data", "/elsewhere", false, &(hr_error){0}));
    feed("a", NULL);
    sim_run_for(sim, 2000);
    assert_int_equal(feed_acknowledged(), 0);
    assert_contains(sim->log->str, "intake is stopped: something else has moved or removed /data");
}

static void a_missing_journal_is_reported_with_nothing_queued(void **state)
{
    simulation *sim = *state;
    queue_up(sim, (const char *[]){NULL});
    assert_int_equal(sim->log->len, 0);
    assert_true(hr_disk_remove("/data/journal", &(hr_error){0}));
    feed_open(sim, STORE("feed"), NULL);
    assert_contains(sim->log->str, "the journal in /data is missing");
}

static void the_budget_stops_intake_and_draining_gives_the_space_back(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STOPPED_STORE "limits: {disk: 2 MB}\n", NULL);
    feed_kilobytes(40, 100);
    sim_run_for(sim, 5000);
    assert_in_range(feed_emitted(), 14, 20);
    assert_int_equal(count_occurrences(sim->log->str, "reached the disk budget"), 1);
    sim_stop(sim);

    feed_open(sim, STORE("feed") "limits: {disk: 2 MB}\n", NULL);
    sim_run_for(sim, 5000);
    assert_int_equal(published_kilobytes(sim), 4000);
    g_autoptr(GTree) left = sim_disk_files("/data");
    assert_int_equal(g_tree_nnodes(left), 2); /* the journal and the lock */
}

static void a_removed_queue_is_reported_and_kept(void **state)
{
    simulation *sim = *state;
    queue_up(sim, (const char *[]){"a b", "c", NULL});
    feed_open(sim, "    log: {type: LogAttribute, from: feed}\n", NULL);
    assert_contains(sim->log->str,
                    "the queue \"store\" is no longer in the definition but holds 3");
    sim_stop(sim);
    feed_open(sim, STORE("feed"), NULL);
    expect_output(sim, "a b c");
}

static void damage_anywhere_in_the_journal_is_reported_and_loses_nothing(void **state)
{
    simulation *sim = *state;
    queue_up(sim, (const char *[]){"a", "b", "c", NULL});
    GByteArray *journal = sim_disk_contents("/data/journal");
    unsigned end = journal->len;
    while (journal->data[end - 1] == 0)
        end--;
    /* The last 16 bytes are the seal, which holds nothing. */
    for (unsigned at = 0; at < end - 16; at++) {
        feed_tear_down(state);
        feed_set_up(state);
        queue_up(sim = *state, (const char *[]){"a", "b", "c", NULL});
        sim_disk_contents("/data/journal")->data[at] ^= 0x10;
        feed_open(sim, STORE("feed"), NULL);
        assert_contains(sim->log->str, "the journal in /data is damaged at byte");
        expect_output(sim, "a b c");
    }
}

static void a_missing_or_short_journal_is_rebuilt_from_the_queues(void **state)
{
    simulation *sim = *state;
    queue_up(sim, (const char *[]){"a b", NULL});
    assert_true(hr_disk_remove("/data/journal", &(hr_error){0}));
    queue_up(sim, (const char *[]){"c", NULL});
    assert_contains(
        sim->log->str,
        "is missing; recovered 0 intact records, which name 0 queued FlowFiles, and 2 more");
    g_byte_array_set_size(sim_disk_contents("/data/journal"), 30);
    feed_open(sim, STORE("feed"), NULL);
    assert_contains(sim->log->str, "and 3 more FlowFiles");
    expect_output(sim, "a b c");
}

static void a_damaged_journal_does_not_cut_confirmed_output(void **state)
{
    simulation *sim = *state;
    feed_open(sim, STORE("feed"), NULL);
    feed("a", NULL);
    feed("b", NULL);
    sim_run_for(sim, 100);
    sim_crash(sim, false);
    GByteArray *journal = sim_disk_contents("/data/journal");
    guint8 *first = find_in("/data/journal", "file/") + 1;
    guint8 *last = memmem(first, journal->len - (size_t)(first - journal->data), "file/", 5);
    *last ^= 1;
    /* The doubt must outlive a start that gets no further than reading the journal. */
    feed_open(sim, STORE("feed"), NULL);
    sim_crash(sim, true);
    feed_open(sim, STORE("feed"), NULL);
    expect_output(sim, "a b");
    assert_contains(sim->log->str, "is published whole");
}

static void a_later_format_is_refused_and_left_alone(void **state)
{
    simulation *sim = *state;
    queue_up(sim, (const char *[]){"a", NULL});
    guint8 *header = sim_disk_contents("/data/journal")->data;
    header[8] = HR_FORMAT_VERSION + 1;
    uint32_t checksum = GUINT32_TO_LE(hr_crc32c(0, (hr_bytes){(char *)header, 20}));
    memcpy(header + 20, &checksum, sizeof checksum);
    hr_error error;
    assert_false(
        sim_open(sim, "flows: {f: {g: {type: GenerateFlowFile, discard: success}}}", NULL, &error));
    assert_contains(error.message, "has format version 2 and this program reads version 1");
    assert_int_equal(sim_disk_contents("/data/journal")->data[8], 2);
    assert_true(sim_disk_contents(SEGMENT)->len > 0);
}

static void a_damaged_chunk_is_saved_and_the_rest_goes_on(void **state)
{
    simulation *sim = *state;
    queue_up(sim, (const char *[]){"first", "payload", "third", "header", "fifth", NULL});
    *find_in(SEGMENT, "payload") = 'P';
    guint8 *third = find_in(SEGMENT, "third");
    ((guint8 *)memmem(third, 200, "HRc", 3))[4] ^= 1;
    feed_open(sim, STORE("feed"), NULL);
    sim_run_for(sim, 2000);
    assert_int_equal(count_occurrences(sim->log->str, "are damaged (saved as /data/queues/"), 2);
    assert_int_equal(sim_queue(sim, "f/store")->count, 0);
    expect_output(sim, "first third fifth");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(a_second_engine_is_refused),
        FEED_TEST(a_read_only_disk_stops_intake_until_it_recovers),
        FEED_TEST(a_full_disk_still_commits_what_was_read),
        FEED_TEST(a_full_disk_that_holds_the_output_too_drains_unaided),
        FEED_TEST(a_removed_data_folder_stops_intake),
        FEED_TEST(a_missing_journal_is_reported_with_nothing_queued),
        FEED_TEST(the_budget_stops_intake_and_draining_gives_the_space_back),
        FEED_TEST(a_removed_queue_is_reported_and_kept),
        FEED_TEST(damage_anywhere_in_the_journal_is_reported_and_loses_nothing),
        FEED_TEST(a_missing_or_short_journal_is_rebuilt_from_the_queues),
        FEED_TEST(a_damaged_journal_does_not_cut_confirmed_output),
        FEED_TEST(a_later_format_is_refused_and_left_alone),
        FEED_TEST(a_damaged_chunk_is_saved_and_the_rest_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
