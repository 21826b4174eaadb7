/* ORC's run-length encodings and its clocks. */
#include "record/hybrid_calendar.h"
#include "record/orc/runs.h"
#include "record/orc/time.h"
#include "support/test.h"

static int64_t random_bits(GRand *random, int bits)
{
    uint64_t word = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return (int64_t)word >> (64 - bits);
}

/* Stretches of noise, repeats, slopes and outliers, of any width. */
static void fill(GRand *random, int64_t *values, size_t count)
{
    for (size_t at = 0; at < count;) {
        int shape = g_rand_int_range(random, 0, 6), bits = g_rand_int_range(random, 1, 65);
        int length = g_rand_int_range(random, 1, g_rand_boolean(random) ? 20 : 2000);
        int rarity = g_rand_int_range(random, 10, 400);
        uint64_t value = (uint64_t)random_bits(random, bits);
        uint64_t step = (uint64_t)random_bits(random, g_rand_int_range(random, 1, 65));
        for (; length-- && at < count; at++) {
            uint64_t noise = (uint64_t)random_bits(random, bits), size = noise ^ -(noise >> 63);
            if (shape == 0)
                value = noise;
            else if (shape == 1)
                value += step;
            else if (shape == 2)
                value += step % 2 ? size : -size;
            else if (shape == 3)
                value = g_rand_int_range(random, 0, rarity) ? size % 8 - step % 3 : size;
            values[at] = (int64_t)value;
        }
    }
}

static void test_integers_come_back_from_every_kind_of_run(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned kinds[4] = {0};
    for (int round = 0; round < 20000; round++) {
        int64_t values[HR_ORC_LONGEST_RUN], run[HR_ORC_LONGEST_RUN];
        uint8_t bytes[HR_ORC_RUNS_ROOM + HR_ORC_PADDING];
        size_t count = round % 3 ? HR_ORC_LONGEST_RUN : (size_t)g_rand_int_range(random, 1, 512);
        bool is_signed = round % 2;
        fill(random, values, count);
        hr_reader in = {{(char *)bytes, hr_orc_pack_integers(values, count, is_signed, bytes)}};
        for (size_t at = 0, length; at < count; at += length) {
            kinds[(uint8_t)*in.rest.data >> 6]++;
            length = hr_orc_unpack_v2(&in, is_signed, run);
            assert_false(in.failed);
            assert_in_range(length, 1, count - at);
            assert_memory_equal(run, values + at, length * sizeof *run);
        }
        assert_int_equal(in.rest.size, 0);
    }
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
        assert_true(kinds[kind] > 100);
}

static void test_version_1_has_slopes_and_literals(void **state)
{
    (void)state;
    const uint8_t bytes[] = {1, 0xfe, 20, 0xfe, 3, 0x80, 1};
    hr_reader in = {{(const char *)bytes, sizeof bytes}};
    int64_t run[HR_ORC_LONGEST_RUN];
    assert_int_equal(hr_orc_unpack_v1(&in, true, run), 4);
    assert_memory_equal(run, ((int64_t[]){10, 8, 6, 4}), 4 * sizeof *run);
    assert_int_equal(hr_orc_unpack_v1(&in, true, run), 2);
    assert_memory_equal(run, ((int64_t[]){-2, 64}), 2 * sizeof *run);
    assert_false(in.failed);
    hr_orc_unpack_v1(&in, true, run);
    assert_true(in.failed);
}

static int64_t day_of(int year, int month, int day)
{
    return hr_days_from_date((hr_date){year, month, day});
}

static void test_julian_dates_keep_their_names(void **state)
{
    (void)state;
    int64_t reform = day_of(1582, 10, 15);
    assert_int_equal(hr_day_from_hybrid(reform), reform);
    assert_int_equal(hr_day_from_hybrid(reform - 1), day_of(1582, 10, 4));
    assert_int_equal(hr_day_from_hybrid(day_of(1, 1, 1) - 2), day_of(1, 1, 1));
    assert_int_equal(hr_day_from_hybrid(day_of(1500, 3, 9)), day_of(1500, 2, 28));
    assert_int_equal(hr_day_from_hybrid(day_of(1500, 3, 11)), day_of(1500, 3, 1));
}

static int64_t wall_seconds(int64_t stored, hr_orc_clock clock)
{
    int64_t ms = 0;
    hr_error error;
    assert_true(hr_orc_join_timestamps(&stored, &(int64_t){0}, 1, clock, 3, &ms, &error));
    return ms / HR_SECOND_MS;
}

static void test_timestamps_are_read_on_the_writers_clock(void **state)
{
    (void)state;
    hr_error error;
    hr_orc_clock clock = {hr_zone_find("America/Los_Angeles", &error), .java = true};
    assert_int_equal(wall_seconds(0, clock), HR_ORC_EPOCH);
    int64_t july = day_of(2015, 7, 1) * 86400, old = day_of(1850, 1, 1) * 86400;
    assert_int_equal(wall_seconds(july - HR_ORC_EPOCH - 3600, clock), july);
    assert_int_equal(wall_seconds(old - HR_ORC_EPOCH, clock), old);
    int64_t far = day_of(9999, 7, 1) * 86400;
    assert_int_equal(wall_seconds(far - HR_ORC_EPOCH - 3600, clock), far);
    clock.java = false; /* local mean time was 7:52:58 behind */
    assert_int_equal(wall_seconds(old - HR_ORC_EPOCH, clock), old + 422);
}

static void test_a_timestamp_is_never_rounded_or_wrapped(void **state)
{
    (void)state;
    int64_t far = day_of(9999, 12, 31) * 86400 - HR_ORC_EPOCH, one_nano = 8, value;
    hr_error error;
    for (unsigned scale = 3; scale <= 9; scale += 3) {
        assert_false(
            hr_orc_join_timestamps(&far, &one_nano, 1, (hr_orc_clock){0}, scale, &value, &error));
        assert_contains(error.message, "does not fit");
    }
    assert_int_equal(hr_orc_finest_scale(0, day_of(2262, 1, 1) * HR_DAY_MS), 9);
    assert_int_equal(hr_orc_finest_scale(HR_FIRST_TIME_MS, 0), 6);
    assert_int_equal(hr_orc_finest_scale(0, INT64_MAX), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_integers_come_back_from_every_kind_of_run),
        cmocka_unit_test(test_version_1_has_slopes_and_literals),
        cmocka_unit_test(test_julian_dates_keep_their_names),
        cmocka_unit_test(test_timestamps_are_read_on_the_writers_clock),
        cmocka_unit_test(test_a_timestamp_is_never_rounded_or_wrapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
