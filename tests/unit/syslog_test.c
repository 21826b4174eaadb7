#include "support/test.h"

#include "base/arena.h"
#include "processors/network/syslog_columns.h"

static int64_t utc_ms(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
}

#define NOW "2024-03-10T00:00:00Z"

static hr_syslog_options options_for(const hr_syslog_dialect *dialect, unsigned keep)
{
    return (hr_syslog_options){dialect, hr_zone_find("UTC", &(hr_error){0}), keep};
}

/* "facility.severity name=value... |content" */
static char *describe(const hr_syslog_dialect *dialect, const hr_syslog_columns *columns,
                      size_t row, hr_bytes content, hr_arena *arena)
{
    GString *out = g_string_new("");
    hr_bytes facility = hr_column_text(&columns->facility, row, arena);
    hr_bytes severity = hr_column_text(&columns->severity, row, arena);
    if (facility.data)
        g_string_append_printf(out, "%.*s.%.*s ", (int)facility.size, facility.data,
                               (int)severity.size, severity.data);
    for (size_t i = 0; i < HR_SYSLOG_FIELDS; i++) {
        hr_bytes value = hr_column_text(&columns->fields[i], row, arena);
        if (!value.data)
            continue;
        const char *name = dialect->attributes[i], *dot = strrchr(name, '.');
        g_string_append_printf(out, "%s=%.*s ", dot ? dot + 1 : name, (int)value.size, value.data);
    }
    g_string_append_printf(out, "|%.*s", (int)content.size, content.data);
    return g_string_free(out, false);
}

typedef struct example {
    const char *line;
    const char *time; /* NULL if there is no timestamp */
    const char *result;
} example;

/* Parses them as one batch, so that a row would show what it wrongly kept from the one before. */
static void expect_all(hr_syslog_options options, const example *examples, size_t count)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_bytes *lines = HR_ARENA_ARRAY(arena, hr_bytes, count);
    for (size_t i = 0; i < count; i++)
        lines[i] = hr_bytes_of(examples[i].line);
    hr_syslog_columns columns = hr_syslog_parse_lines(&options, utc_ms(NOW), lines, count, arena);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *result = describe(options.dialect, &columns, i, lines[i], arena);
        assert_string_equal(result, examples[i].result);
        hr_bytes time = hr_column_text(&columns.timestamp, i, arena);
        int64_t expected = examples[i].time ? utc_ms(examples[i].time) : HR_NO_INTEGER;
        if (!hr_bytes_equal(time, hr_integer_text(arena, expected)))
            fail_msg("%s has the time %.*s", examples[i].line, (int)time.size, time.data);
    }
}

#define EXPECT(options, ...)                            \
    expect_all(options, (const example[]){__VA_ARGS__}, \
               sizeof((const example[]){__VA_ARGS__}) / sizeof(example))

#define STAMP "Mar  5 06:07:08"
#define TIME "2024-03-05T06:07:08Z"

static void reads_rfc3164(void **state G_GNUC_UNUSED)
{
    static const example examples[] = {
        {"<134>" STAMP " lb1 proxy[21]: a\tb ", TIME, "16.6 host=lb1 app=proxy pid=21 |a\tb "},
        {"<134>" STAMP " proxy[21]: \tfirst", TIME, "16.6 app=proxy pid=21 |\tfirst"},
        {"<13>" STAMP " cron: ran", TIME, "1.5 app=cron |ran"},
        {"<13>Mar 5 06:07:08 h mail/smtp[7]:x", TIME, "1.5 host=h app=mail/smtp pid=7 |x"},
        {"<13>" STAMP " fe80::1 app: x", TIME, "1.5 host=fe80::1 app=app |x"},
        {"<13>" STAMP " ::1 app: x", TIME, "1.5 host=::1 app=app |x"},
        {"<13>" STAMP " h no tag: here", TIME, "1.5 host=h |no tag: here"},
        {"<13>" STAMP " h http://h/p", TIME, "1.5 host=h |http://h/p"},
        {"<13>" STAMP " key=value other=1", TIME, "1.5 |key=value other=1"},
        {"<13>" STAMP " h app:", TIME, "1.5 host=h app=app |"},
        {"<13>" STAMP, TIME, "1.5 |"},
        {"<13>" STAMP ".25 h a: \xff", "2024-03-05T06:07:08.250Z", "1.5 host=h app=a |\xff"},
        {"<13>2024-03-05T15:07:08+09:00 h a: x", TIME, "1.5 host=h app=a |x"},
        {"<13>2024-03-05T04:37:08-0130 h a: x", TIME, "1.5 host=h app=a |x"},
        {"<11>ERROR: no space", NOW, "1.3 |ERROR: no space"},
        {"<11>app[3]: no time", NOW, "1.3 app=app pid=3 |no time"},
        {"<11>1 row was skipped", NOW, "1.3 invalid=true |<11>1 row was skipped"},
    };
    expect_all(options_for(&hr_syslog_standard, 0), examples, G_N_ELEMENTS(examples));
}

static void reads_rfc5424(void **state G_GNUC_UNUSED)
{
    static const example examples[] = {
        {"<165>1 2024-03-05T06:07:08.123456Z h a 9 ID1 - \xef\xbb\xbfhi",
         "2024-03-05T06:07:08.123Z", "20.5 host=h app=a pid=9 msgid=ID1 |hi"},
        {"<0>1 - - - - - -", NOW, "0.0 |"},
        {"<0>1 " TIME " - - - - [a b=\"\\\"] \\]\"][c] [x]", TIME,
         "0.0 structured_data=[a b=\"\\\"] \\]\"][c] |[x]"},
    };
    expect_all(options_for(&hr_syslog_standard, 0), examples, G_N_ELEMENTS(examples));
}

static void keeps_and_marks_what_it_cannot_parse(void **state G_GNUC_UNUSED)
{
    static const example examples[] = {
        {"plain text", NOW, "invalid=true |plain text"},
        {"<192>x", NOW, "invalid=true |<192>x"},
        {"<>x", NOW, "invalid=true |<>x"},
        {"<9>Feb 30 00:00:00 h x", NOW, "1.1 invalid=true |<9>Feb 30 00:00:00 h x"},
        {"<9>1 - h a - - [open x", NOW, "1.1 invalid=true |<9>1 - h a - - [open x"},
        {"<9>1 " TIME " h", NOW, "1.1 invalid=true |<9>1 " TIME " h"},
    };
    expect_all(options_for(&hr_syslog_standard, 0), examples, G_N_ELEMENTS(examples));
}

static void supplies_the_year_and_the_zone(void **state G_GNUC_UNUSED)
{
    hr_syslog_options options = options_for(&hr_syslog_standard, 0);
    options.zone = hr_zone_find("America/New_York", &(hr_error){0});
    static const example examples[] = {
        {"<0>Mar 10 01:59:59", "2024-03-10T06:59:59Z", "0.0 |"},
        {"<0>Mar 10 01:59:01", "2024-03-10T06:59:01Z", "0.0 |"},
        {"<0>Mar 10 03:00:00", "2024-03-10T07:00:00Z", "0.0 |"},
        {"<0>Feb 29 12:00:00", "2024-02-29T17:00:00Z", "0.0 |"},
        {"<0>Apr  9 12:00:00", "2024-04-09T16:00:00Z", "0.0 |"},
        {"<0>Apr 11 12:00:00", "2023-04-11T16:00:00Z", "0.0 |"},
        {"<0>Dec 31 23:00:00", "2024-01-01T04:00:00Z", "0.0 |"},
        {"<0>2020-07-01T00:00:00", "2020-07-01T04:00:00Z", "0.0 |"},
    };
    expect_all(options, examples, G_N_ELEMENTS(examples));

    hr_syslog_clock clock = {.zone = options.zone, .now_ms = utc_ms("2024-12-31T23:59:00Z")};
    assert_int_equal(hr_read_bsd_stamp(&clock, hr_bytes_of("Jan  1 00:00:01")).ms,
                     utc_ms("2025-01-01T05:00:01Z"));
}

static void keeps_fields_in_front(void **state G_GNUC_UNUSED)
{
    const unsigned each = HR_KEEP_PRIORITY | HR_KEEP_VERSION | HR_KEEP_TIMESTAMP | HR_KEEP_HOSTNAME;
    const char *line = "<9>1 " TIME " h a - - - x";
    EXPECT(options_for(&hr_syslog_standard, HR_KEEP_ALL),
           {line, TIME, "1.1 host=h app=a |<9>1 " TIME " h a - - - x"});
    EXPECT(options_for(&hr_syslog_standard, HR_KEEP_HOSTNAME),
           {line, TIME, "1.1 host=h app=a |h x"}, {"<9>x", NOW, "1.1 |x"});
    EXPECT(options_for(&hr_syslog_flume, each),
           {line, TIME, "1.1 host=h priority=9 version=1 |<9>1 " TIME " h a - - - x"},
           {"<9>- - x", NULL, "1.1 priority=9 |<9>null null x"});
    EXPECT(options_for(&hr_syslog_flume_multiport, HR_KEEP_TIMESTAMP),
           {"<9>" STAMP " h x", TIME, "1.1 host=h Priority=9 |" STAMP " x"});
}

static void agrees_with_flume(void **state G_GNUC_UNUSED)
{
    static const example examples[] = {
        {"<134>" STAMP " h a[1]: x", TIME, "16.6 host=h priority=134 |a[1]: x"},
        {"<134>" STAMP " a[1]: x", NULL, "16.6 |<134>" STAMP " a[1]: x"},
        {"<09>1 2024-03-05T07:07:08.5+01:00 h a - x", "2024-03-05T06:07:08.500Z",
         "1.1 host=h priority=09 version=1 |a - x"},
        {"<9>" TIME " h x", TIME, "1.1 host=h priority=9 |x"},
        {"<999>1 - - x", NULL, "124.7 priority=999 version=1 |x"},
        {"<9>" STAMP " - x", NULL, "1.1 |<9>" STAMP " - x"},
        {"<9>" STAMP " h x\r", NULL, "1.1 |<9>" STAMP " h x\r"},
        {"<9>" STAMP " h x\xe2\x80\xa8", NULL, "1.1 |<9>" STAMP " h x\xe2\x80\xa8"},
        {"<9>" STAMP " h x\ny", TIME, "1.1 host=h priority=9 |x\ny"},
        {"<9>" STAMP " h ", TIME, "1.1 host=h priority=9 |<9>" STAMP " h "},
        {"<9>Feb 30 00:00:00 h x", "2024-03-01T00:00:00Z", "1.1 host=h priority=9 |x"},
        {"<9>Xyz 30 00:00:00 h x", NULL, "1.1 host=h priority=9 |x"},
        {"<1234>x", NULL, "0.0 status=Invalid |<1234>x"},
    };
    expect_all(options_for(&hr_syslog_flume, 0), examples, G_N_ELEMENTS(examples));
}

static void agrees_with_flume_multiport(void **state G_GNUC_UNUSED)
{
    static const example examples[] = {
        {"<134>" STAMP " a[1]: x\r", TIME, "16.6 host=a[1]: Priority=134 |x\r"},
        {"<9>1 2024-03-05T07:07:08.5+01:00 h a x", "2024-03-05T06:07:08.500Z",
         "1.1 host=h Priority=9 Version=1 |a x"},
        {"<9>1 - - x", NOW, "1.1 host=- Priority=9 Version=1 |x"},
        {"<9>Not a timestamp h x", NOW, "1.1 host=h Priority=9 |x"},
        {"<9>" STAMP " h ", TIME, "1.1 host=h Priority=9 |<9>" STAMP " h "},
        {"<9>" STAMP " h", NULL, "status=Invalid |<9>" STAMP " h"},
        {"<9>2024-03-05T06:07:08 h x", NULL, "status=Invalid |<9>2024-03-05T06:07:08 h x"},
        {"<9>words only", NULL, "status=Invalid |<9>words only"},
        {"<9>", NULL, "status=Invalid |<9>"},
    };
    expect_all(options_for(&hr_syslog_flume_multiport, 0), examples, G_N_ELEMENTS(examples));
}

static void timestamps_agree_with_glib(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3164);
    g_autoptr(GTimeZone) tokyo = g_time_zone_new_identifier("Asia/Tokyo");
    hr_syslog_clock clock = {hr_zone_find("Asia/Tokyo", &(hr_error){0}), utc_ms(NOW)};
    for (int round = 0; round < 5000; round++) {
        int spread = round % 100 < 50 ? 100 : 300 * 86400;
        int64_t second = clock.now_ms / 1000 - g_rand_int_range(random, 0, spread);
        g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(second);
        g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, tokyo);
        g_autofree char *bsd = g_date_time_format(local, "%b %_d %H:%M:%S");
        g_autofree char *iso = g_date_time_format(local, round % 2 ? "%FT%T%:z" : "%FT%T");
        assert_int_equal(hr_read_bsd_stamp(&clock, hr_bytes_of(bsd)).ms, second * 1000);
        assert_int_equal(hr_read_iso_stamp(&clock, hr_bytes_of(iso)).ms, second * 1000);
    }
}

static void a_line_reads_the_same_alone_as_in_a_batch(void **state G_GNUC_UNUSED)
{
    static const char *const parts[] = {"host ", "::1 ", "app", "[1]", ":", ": ", " ", "\t", "x"};
    enum {
        COUNT = 20000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(514);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_bytes *lines = HR_ARENA_ARRAY(arena, hr_bytes, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        const char *line = i % 2 ? "<13>" STAMP " " : "<13>" STAMP " a-long-name";
        for (int left = g_rand_int_range(random, 0, 7); left > 0; left--)
            line = hr_arena_printf(arena, "%s%s", line,
                                   parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
        lines[i] = hr_bytes_of(line);
    }
    g_autofree hr_bytes *contents = g_memdup2(lines, COUNT * sizeof *lines);
    hr_syslog_options options = options_for(&hr_syslog_standard, 0);
    hr_syslog_columns batch = hr_syslog_parse_lines(&options, 0, contents, COUNT, arena);
    for (size_t i = 0; i < COUNT; i++) {
        hr_syslog_columns one = hr_syslog_parse_lines(&options, 0, &lines[i], 1, arena);
        g_autofree char *alone = describe(options.dialect, &one, 0, lines[i], arena);
        g_autofree char *together = describe(options.dialect, &batch, i, contents[i], arena);
        assert_string_equal(together, alone);
    }
}

static void columns_that_agree_stay_constant(void **state G_GNUC_UNUSED)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_bytes lines[] = {hr_bytes_of("<8>" STAMP " a app: x"), hr_bytes_of("<9>" STAMP " b app: y")};
    hr_syslog_options options = options_for(&hr_syslog_standard, 0);
    hr_syslog_columns columns = hr_syslog_parse_lines(&options, utc_ms(NOW), lines, 2, arena);
    assert_int_equal(columns.fields[HR_SYSLOG_APP].kind, HR_COLUMN_CONSTANT);
    assert_int_equal(columns.facility.kind, HR_COLUMN_CONSTANT);
    assert_int_equal(columns.fields[HR_SYSLOG_HOST].kind, HR_COLUMN_TEXT);
    assert_int_equal(columns.severity.kind, HR_COLUMN_INTEGER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_rfc3164),
        cmocka_unit_test(reads_rfc5424),
        cmocka_unit_test(keeps_and_marks_what_it_cannot_parse),
        cmocka_unit_test(supplies_the_year_and_the_zone),
        cmocka_unit_test(keeps_fields_in_front),
        cmocka_unit_test(agrees_with_flume),
        cmocka_unit_test(agrees_with_flume_multiport),
        cmocka_unit_test(timestamps_agree_with_glib),
        cmocka_unit_test(a_line_reads_the_same_alone_as_in_a_batch),
        cmocka_unit_test(columns_that_agree_stay_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
