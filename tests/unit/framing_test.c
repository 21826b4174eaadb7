#include "support/framing.h"
#include "support/test.h"

#include "base/arena.h"

static const hr_framing plain = {.max_line = 8};
static const hr_framing syslog = {.max_line = 32, .syslog = true};

static void expect_ending(hr_framing rules, const char *stream, hr_flaw ending, const char *result)
{
    for (size_t largest_read = 0; largest_read < 8; largest_read++) {
        g_autofree char *got =
            transcribe_stream(rules, hr_bytes_of(stream), ending, largest_read, 1);
        assert_string_equal(got, result);
    }
}

static void expect(hr_framing rules, const char *stream, const char *result)
{
    expect_ending(rules, stream, HR_FLAW_NONE, result);
}

static void cuts_at_newlines(void **state G_GNUC_UNUSED)
{
    expect(plain, "", "0");
    expect(plain, "a\n\nb\r\n\xff\nlast", "[a][][b][\\xff][last]5");
    expect((hr_framing){.max_line = 8, .keep_cr = true}, "a\r\n", "[a\\r]1");
    expect(plain, "4 <1>a\n", "[4 <1>a]1");
    expect(syslog, "a\n\n\r\nb\n", "[a][b]4");
}

static void takes_octet_counts_message_by_message(void **state G_GNUC_UNUSED)
{
    expect(syslog, "4 <1>a7 <13>b\nc<2>d\n5 <3>e\n", "[<1>a][<13>b\\nc][<2>d][<3>e]4");
    expect(syslog, "3 <1>\n5 <191>", "[<1>][<191>]3");
}

static void leaves_other_numbers_alone(void **state G_GNUC_UNUSED)
{
    expect(syslog, "2024 was a year\n404 <html>\n12\n", "[2024 was a year][404 <html>][12]3");
    expect(syslog, "04 <1>a\n2 <1>a\n9 <1234>\n9 <>\n", "[04 <1>a][2 <1>a][9 <1234>][9 <>]4");
    expect(syslog, "1234567890 <1>a\n12 <3", "[1234567890 <1>a][12 <3]2");
}

static void refuses_long_lines_in_pieces(void **state G_GNUC_UNUSED)
{
    expect(plain, "12345678\n123456789\nok\n", "[12345678][ok]{long A0 12345678}{long A1 9}.3");
    expect(plain, "aaaaaaaabbbbbbbb\nccccccccd",
           "{long A0 aaaaaaaa}{long A1 bbbbbbbb}.{long B0 cccccccc}{long B1 d}.2");
    expect((hr_framing){.max_line = 4, .syslog = true}, "9 <1>ab\ncde4 <2>f",
           "[<2>f]{long A0 <1>a}{long A1 b\\ncd}{long A2 e}.2");
}

static void refuses_lines_that_are_cut_off(void **state G_GNUC_UNUSED)
{
    expect_ending(plain, "a\n", HR_FLAW_RESET, "[a]1");
    expect_ending(plain, "a\nb", HR_FLAW_RESET, "[a]{reset A0 b}.1");
    expect_ending(plain, "123456789", HR_FLAW_STOPPED, "{long A0 12345678}{stopped A1 9}.0");
    expect(syslog, "20 <1>abc", "{short A0 <1>abc}.0");
}

static void eviction_keeps_the_stream_in_step(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) result = g_string_new("");
    hr_frames frames;
    hr_frames_init(&frames, syslog, 0);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    frames.arena = arena;
    hr_framer framer = {0};
    assert_int_equal(hr_framer_feed(&framer, &frames, hr_bytes_of("6 <1>a")), 0);
    hr_framer_evict(&framer, &frames);
    assert_int_equal(hr_framer_held(&framer), 0);
    assert_int_equal(hr_framer_feed(&framer, &frames, hr_bytes_of("bcnext\n")), 2);
    transcribe_frames(&frames, result, result);
    assert_string_equal(result->str, "[next]{crowded A0 <1>a}{crowded A1 bc}.");
    hr_frames_clear(&frames);
}

static void a_datagram_is_one_line(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) result = g_string_new("");
    hr_frames frames;
    hr_frames_init(&frames, (hr_framing){.max_line = 6, .syslog = true}, 0);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    frames.arena = arena;
    const hr_bytes datagrams[] = {{"a\nb\n", 4}, {"c\n\0", 3},  {"d\r\n", 3},
                                  {"", 0},       {"4 <1>e", 6}, {"1234567", 7}};
    for (size_t i = 0; i < G_N_ELEMENTS(datagrams); i++)
        hr_frames_add_datagram(&frames, datagrams[i]);
    transcribe_frames(&frames, result, result);
    assert_string_equal(result->str, "[a\\nb][c][d][4 <1>e]{long A0 123456}{long A1 7}.");
    hr_frames_clear(&frames);
}

static void any_split_gives_the_same_lines(void **state G_GNUC_UNUSED)
{
    static const char *const parts[] = {"\n", "\n", "\r\n",  "1",     "7",      "0",   " ",
                                        "<",  ">",  "5 <1>", "12 <3", "9 <13>", "abc", "x y"};
    g_autoptr(GRand) random = g_rand_new_with_seed(5424);
    for (uint32_t round = 0; round < 5000; round++) {
        g_autoptr(GString) stream = g_string_new("");
        for (int left = g_rand_int_range(random, 0, 40); left > 0; left--)
            g_string_append(stream, parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
        hr_framing rules = {(size_t)g_rand_int_range(random, 1, 30), round % 4 > 0, round % 3 == 0};
        hr_flaw ending = round % 5 ? HR_FLAW_NONE : HR_FLAW_RESET;
        hr_bytes bytes = {stream->str, stream->len};
        g_autofree char *whole = transcribe_stream(rules, bytes, ending, 0, 0);
        g_autofree char *split = transcribe_stream(rules, bytes, ending, 1 + round % 17, round);
        assert_string_equal(split, whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_at_newlines),
        cmocka_unit_test(takes_octet_counts_message_by_message),
        cmocka_unit_test(leaves_other_numbers_alone),
        cmocka_unit_test(refuses_long_lines_in_pieces),
        cmocka_unit_test(refuses_lines_that_are_cut_off),
        cmocka_unit_test(eviction_keeps_the_stream_in_step),
        cmocka_unit_test(a_datagram_is_one_line),
        cmocka_unit_test(any_split_gives_the_same_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
