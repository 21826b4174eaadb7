#include "support/test.h"

#include "base/units.h"

#include <glib.h>

typedef bool parser(const char *text, int64_t *amount, hr_error *error);

static void assert_reads(parser *parse, const char *text, int64_t expected)
{
    int64_t amount = -1;
    hr_error error = {0};
    if (!parse(text, &amount, &error))
        fail_msg("%s", error.message);
    assert_int_equal(amount, expected);
}

static void assert_refuses(parser *parse, const char *text, const char *advice)
{
    int64_t amount = 0;
    hr_error error = {0};
    assert_false(parse(text, &amount, &error));
    assert_contains(error.message, advice);
}

static void reads_durations(void **state)
{
    (void)state;
    assert_reads(hr_parse_duration, "0", 0);
    assert_reads(hr_parse_duration, "250ms", 250);
    assert_reads(hr_parse_duration, " 30 Seconds ", 30000);
    assert_reads(hr_parse_duration, "5 min", 300000);
    assert_reads(hr_parse_duration, "1.5 h", 5400000);
    assert_reads(hr_parse_duration, "1h30m", 5400000);
    assert_reads(hr_parse_duration, "1 d 2 h", 93600000);
    assert_reads(hr_parse_duration, ".001 s", 1);
    assert_reads(hr_parse_duration, "2 weeks", 1209600000);
}

static void refuses_doubtful_durations(void **state)
{
    (void)state;
    assert_refuses(hr_parse_duration, "30", "write \"30 s\"");
    assert_refuses(hr_parse_duration, "0.1 ms", "less than 1 ms");
    assert_refuses(hr_parse_duration, "99999999999999999999 d", "too large");
    const char *const others[] = {"",        "-5 s",    "1,5 h", "1h30",
                                  "5 s 1 h", "1 month", "s",     "1 000 s"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_refuses(hr_parse_duration, others[i], "is not a duration");
}

static void reads_sizes(void **state)
{
    (void)state;
    assert_reads(hr_parse_size, "0", 0);
    assert_reads(hr_parse_size, "1_000", 1000);
    assert_reads(hr_parse_size, "10k", 10240);
    assert_reads(hr_parse_size, "256 MiB", 256 << 20);
    assert_reads(hr_parse_size, "1 GB", 1000000000);
    assert_reads(hr_parse_size, "1.5gib", 3 << 29);
    assert_reads(hr_parse_size, "9007199254740993", INT64_C(9007199254740993));
}

static void refuses_doubtful_sizes(void **state)
{
    (void)state;
    assert_refuses(hr_parse_size, "9999999 TiB", "too large");
    const char *const others[] = {"", "-1", "1,000", "1.024", "5 min", "1 MiB 2 KiB", "MiB"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_refuses(hr_parse_size, others[i], "is not a size");
}

static void assert_formatted(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    g_free(text);
}

static void formats_for_reading(void **state)
{
    (void)state;
    assert_formatted(hr_format_size(0), "0 B");
    assert_formatted(hr_format_size(1023), "1023 B");
    assert_formatted(hr_format_size(1536), "1.5 KiB");
    assert_formatted(hr_format_size(256 << 20), "256 MiB");
    assert_formatted(hr_format_duration(0), "0 s");
    assert_formatted(hr_format_duration(1), "1 ms");
    assert_formatted(hr_format_duration(300000), "5 min");
    assert_formatted(hr_format_duration(7500999), "2 h 5 min");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_durations),     cmocka_unit_test(refuses_doubtful_durations),
        cmocka_unit_test(reads_sizes),         cmocka_unit_test(refuses_doubtful_sizes),
        cmocka_unit_test(formats_for_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
