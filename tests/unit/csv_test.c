#include "support/test.h"

#include "record/csv/csv.h"
#include "record/csv/marks.h"
#include "record/schema.h"
#include "record/text/lines.h"
#include "support/records.h"

static const record_limits flat = {
    .without = FIELD_BIT(HR_FIELD_LIST) | FIELD_BIT(HR_FIELD_MAP) | FIELD_BIT(HR_FIELD_STRUCT),
    .give_schema = true,
};

static void records_round_trip(G_GNUC_UNUSED void **state)
{
    assert_round_trips(&hr_csv_format, &flat, 300);
    assert_round_trips(&hr_tsv_format, &flat, 50);
    assert_round_trips(&hr_csv_format, &(record_limits){.string_keys = true, .give_schema = true},
                       100);
}

static void damage_is_survived(G_GNUC_UNUSED void **state)
{
    assert_survives_damage(&hr_csv_format, &(record_limits){0}, 15);
}

static void vectors_find_what_the_portable_path_does(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(hr_buffer) one = {0};
    g_auto(hr_buffer) other = {0};
    char text[400];
    for (size_t size = 0; size <= sizeof text; size++) {
        for (size_t i = 0; i < size; i++)
            text[i] = ";\"\r\n,a\xbb\x01"[g_rand_int_range(random, 0, (int)(size % 8) + 1)];
        const uint32_t *fast = hr_csv_marks((hr_bytes){text, size}, ';', &one);
        const uint32_t *slow = hr_csv_marks_portable((hr_bytes){text, size}, ';', &other);
        do
            assert_int_equal(*fast++, *slow);
        while (*slow++ < size);
    }
}

/* The rows, or the error. */
static char *outcome(const hr_record_format *format, const char *file, hr_read_options options)
{
    GString *text = g_string_new(NULL);
    hr_error error;
    if (!read_records_text(format, hr_bytes_of(file), &options, text, &error))
        g_string_assign(text, error.message);
    return g_string_free(text, false);
}

static void assert_reads_as(const hr_record_format *format, const char *file,
                            hr_read_options options, const char *clean)
{
    g_autofree char *actual = outcome(format, file, options);
    g_autofree char *expected = outcome(&hr_csv_format, clean, (hr_read_options){0});
    assert_true(expected[0] == ' ');
    assert_string_equal(actual, expected);
}

static void untidy_files_read_as_clean_ones(G_GNUC_UNUSED void **state)
{
    const char *clean = "who,paid,on\nZoë,1234.5,2024-01-31\n,-2.0,2024-02-01\n";
    const char *const files[] = {
        "\xef\xbb\xbfwho,paid,on\r\nZoë,1234.5,2024-01-31\r\n,-2,2024-02-01",
        "who|paid|on\rZoë|1234.5|2024/1/31\r|-2|2024/2/1\r",
        "sep=:\nwho:paid:on\nZoë:1234.5:31-Jan-2024\n:-2:February 1, 2024\n",
        "who;paid;on\nZoë;1.234,5;31.01.2024\n;-2;01.02.2024\n",
        "who\tpaid\ton\nZoë\t1,234.5\t1/31/2024\n\t-2\t2/1/2024\n",
        "Payments,,\n,,\nwho,paid,on\n\nZoë,1234.5,31/1/2024\n,,\n,-2,1/2/2024\n\n",
        "Made on 1 May, 2024\nwho, paid, on\n\"Zoë\", 1234.5, 2024-01-31\n, -2, 2024-02-01\n",
        ",who,paid,on,\n,Zoë,\"1234.5\",2024-01-31,\n,,-2,2024-02-01\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_reads_as(&hr_csv_format, files[i], (hr_read_options){0}, clean);
    assert_reads_as(&hr_csv_format, "a,A,,a_2\n1,2,3,4\n", (hr_read_options){0},
                    "a,A_3,column_3,a_2\n1,2,3,4\n");
    assert_reads_as(&hr_tsv_format, "a\tb\n\"x\" y\t5\"\n", (hr_read_options){0},
                    "a,b\n\"\"\"x\"\" y\",\"5\"\"\"\n");
}

static void rows_of_nulls_are_told_from_blank_rows(G_GNUC_UNUSED void **state)
{
    const char *const kept[] = {"a,b\nx,y\n,\n", "a,b\n1,\n,2\n,\n", "\"a\",\"b\"\n1,2\n,\n",
                                "a,b\n1,2\n\"\",\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        g_autofree char *rows = outcome(&hr_csv_format, kept[i], (hr_read_options){0});
        assert_contains(rows, " a=null b=null\n");
    }
    assert_reads_as(&hr_csv_format, "a,b\n1,\n,\n", (hr_read_options){0}, "a,b\n1,\n");
}

static void doubts_name_the_option_that_settles_them(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *file, *option;
        hr_read_options settled;
        const char *clean;
    } cases[] = {
        {"a\n01/02/2024\n", "--date-order", {.date_order = "dmy"}, "a\n2024-02-01\n"},
        {"a\n1/2/24 1:05 PM\n", "--date-order", {.date_order = "mdy"}, "a\n2024-01-02T13:05\n"},
        {"a\n24/01/31\n", "--date-order", {.date_order = "dmy"}, "a\n2031-01-24\n"},
        {"name\na|b\nc|d\n", "--delimiter", {.delimiter = ","}, "name\n\"a|b\"\n\"c|d\"\n"},
        {"a,b\r\n1,2\r\n,\r\n3,4\r\n",
         "--empty-rows",
         {.empty_rows = "null"},
         "a,b\n1,2\n\"\",\n3,4\n"},
        {"\xef\xbb\xbfn\n1\n\n3\n", "--empty-rows", {.empty_rows = "skip"}, "n\n1\n3\n"},
        {"a;b\n1,234;x\n", "--decimal", {.decimal = ","}, "a,b\n1.234,x\n"},
        {"a;b\n1,234;x\n", "--decimal", {.decimal = "."}, "a,b\n1234,x\n"},
        {"a,b;c\nx,y;z\n", "--delimiter", {.delimiter = ";"}, "\"a,b\",c\n\"x,y\",z\n"},
        {"1,2\n3,4\n", "--header", {.header = "no"}, "column_1,column_2\n1,2\n3,4\n"},
        {"People\na,b\nx,y\n", "--skip-lines", {.skip_lines = 1}, "a,b\nx,y\n"},
        {"n\n1\n\n3\n", "--empty-rows", {.empty_rows = "null"}, "n\n1\n\"\"\n3\n"},
        {"a,b\n1,2\n,\n3,4\n", "--empty-rows", {.empty_rows = "null"}, "a,b\n1,2\n\"\",\n3,4\n"},
        {"a,b\n1,2\n,\n3,4\n", "--empty-rows", {.empty_rows = "skip"}, "a,b\n1,2\n3,4\n"},
        {"name,,\nbob,x,y\nal,z,w\n",
         "--header yes",
         {.header = "yes"},
         "name,column_2,column_3\nbob,x,y\nal,z,w\n"},
        {"a,ids\nx,\"101,102\"\ny,\"103,104,105\"\n",
         "--decimal",
         {.decimal = "."},
         "a,ids\nx,101102\ny,103104105\n"},
        {"lat;temp\n52.520;1,5\n48.137;2,25\n",
         "--decimal",
         {.decimal = ","},
         "lat,temp\n52520,1.5\n48137,2.25\n"},
        {"a;b\nx;1.200\ny;12.500\n", "--decimal", {.decimal = ","}, "a,b\nx,1200\ny,12500\n"},
        {"Sales,,\nMade,2024-01-01,\n,,\na,b,c\nx,1,2.5\ny,2,3.5\n",
         "--skip-lines 3",
         {.skip_lines = 3},
         "a,b,c\nx,1,2.5\ny,2,3.5\n"},
        {"Sales, January 2024\n\na,b\nx,1\nx,1\n",
         "--skip-lines 2",
         {.skip_lines = 2},
         "a,b\nx,1\nx,1\n"},
        {"# made 2024-01-01, by me\na,b\n1,2\n3,4\n",
         "--skip-lines 1",
         {.skip_lines = 1},
         "a,b\n1,2\n3,4\n"},
        {"a\tb\n1\t\"x\n2\t5\"\n", "--quotes", {.quotes = "no"}, "a,b\n1,\"\"\"x\"\n2,\"5\"\"\"\n"},
        {"a\tb\n1\t\"x\n2\t5\"\n", "--quotes", {.quotes = "yes"}, "a,b\n1,\"x\n2\t5\"\n"},
        {"a\nZo\xeb\n", "--charset", {.charset = "windows-1252"}, "a\nZoë\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = outcome(&hr_csv_format, cases[i].file, (hr_read_options){0});
        assert_contains(message, cases[i].option);
        assert_reads_as(&hr_csv_format, cases[i].file, cases[i].settled, cases[i].clean);
    }
}

static void evidence_spares_the_question(G_GNUC_UNUSED void **state)
{
    const char *const cases[][2] = {
        {"a\n1/31/24 1:05 PM\n12/11/99 0:00\n", "a\n2024-01-31T13:05\n1999-12-11T00:00\n"},
        {"a\n31/01/24\n1/2/49\n", "a\n2024-01-31\n2049-02-01\n"},
        {"a\n31-Jan-24\n05-Mar-50\n", "a\n2024-01-31\n1950-03-05\n"},
        {"a,b\n1,2\n\n3,4\n,\n,\n", "a,b\n1,2\n3,4\n"},
        {"a;b\n1.200;x\n2,5;y\n", "a,b\n1200,x\n2.5,y\n"},
        {"a;b\nx;NA\ny;1\nz;2\n", "a,b\nx,NA\ny,1\nz,2\n"},
        {"a;b\nx;1\ny;lost\nz;2\n", "a,b\nx,1\ny,lost\nz,2\n"},
        {"a;b\n1;\"Main St\nLeeds, UK\"\n", "a,b\n1,\"Main St\nLeeds, UK\"\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_reads_as(&hr_csv_format, cases[i][0], (hr_read_options){0}, cases[i][1]);
}

static void named_columns_stay_text(G_GNUC_UNUSED void **state)
{
    const char *file = "v,ids\n10.11.12,\"103,104,105\"\n";
    const char *const cases[][2] = {{NULL, "with --text"},
                                    {"v", "with --text"},
                                    {"v,ids", " v='10.11.12' ids='103,104,105'\n"},
                                    {"w", "no column has that name"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            outcome(&hr_csv_format, file, (hr_read_options){.text = cases[i][0]});
        assert_contains(text, cases[i][1]);
    }
}

static void note_bad_row(void *owner, const hr_bad_row *row)
{
    g_string_append_printf(owner, "%d [%.*s] %s\n", (int)row->line, (int)row->text.size,
                           row->text.data, row->reason);
}

static void bad_rows_are_set_aside_and_the_rest_go_on(G_GNUC_UNUSED void **state)
{
    const hr_field fields[] = {
        {"text", HR_FIELD_STRING, true}, {"n", HR_FIELD_INT8}, {"absent", HR_FIELD_DATE, true}};
    const hr_field schema = {"", HR_FIELD_STRUCT, .children = fields, .child_count = 3};
    g_autoptr(GString) bad = g_string_new(NULL);
    g_autofree char *rows =
        outcome(&hr_csv_format, "N,Text\n1,\"a\r\nb\"\n128,c\n2\n,d\n3,\"e\n4,\"\"\n5,\n6,f,g\n",
                (hr_read_options){&schema, .bad_row = note_bad_row, bad});
    assert_string_equal(rows, " text='a\\r\\nb' n=1 absent=null\n text='' n=4 absent=null\n"
                              " text=null n=5 absent=null\n");
    assert_contains(bad->str, "4 [128,c] '128' in column 'n' does not fit the type tinyint\n"
                              "5 [2] the row has 1 field, not 2");
    assert_contains(bad->str, "6 [,d] column 'n' is empty");
    assert_contains(bad->str, "7 [3,\"e] a quote is never closed");
    assert_contains(bad->str, "10 [6,f,g] the row has 3 fields");
}

static void late_values_widen_or_settle_the_schema(G_GNUC_UNUSED void **state)
{
    const char *const cases[][3] = {
        {"7", "007", " a='7' b='x\\n\"y'\n"},
        {"7", "\"103,104,105\"", "line 240002: '103,104,105' in column 'a' may or may not"},
        {"7", "0.5", " a=0x1.cp+2 b="},
        {"\"\"", "7", " a=null b="},
        {"02/01/1970", "13/01/1970", " a=1 b="},
        {"01/01/1970", "02/01/1970", "line 240002: '02/01/1970' in column 'a' may have the day"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) file = g_string_new("a,b\r\n");
        for (int row = 0; row <= 120000; row++)
            g_string_append_printf(file, "%s,\"x\n\"\"y\"\r\n", cases[i][row == 120000]);
        g_autofree char *rows = outcome(&hr_csv_format, file->str, (hr_read_options){0});
        assert_memory_equal(rows, cases[i][2], strlen(cases[i][2]));
        size_t lines = 0;
        for (const char *at = rows; *at; at++)
            lines += *at == '\n';
        assert_int_equal(lines, rows[0] == ' ' ? 120001 : 0);
    }
}

static void aligned_columns_are_read(G_GNUC_UNUSED void **state)
{
    const hr_read_options none = {0};
    assert_reads_as(&hr_columns_format,
                    "procs --memory--\n r  b   free\n 1  0   5120\n\n"
                    "--procs-- ---memory---\n r  b    free\n 2 -1 1048576\n",
                    none, "r,b,free\n1,0,5120\n2,-1,1048576\n");
    assert_reads_as(&hr_columns_format, "PID CMD\n  1 sleep 10\n 20 sh\n", none,
                    "PID,CMD\n1,sleep 10\n20,sh\n");
    assert_reads_as(&hr_columns_format, "Used Mounted on\n  12 /\n", none,
                    "Used,Mounted on\n12,/\n");
    g_autofree char *message = outcome(&hr_columns_format, "a b\n1 2\n3 4 5\n", none);
    assert_contains(message, "line 3: the line has more words");
}

static void assert_reads_by(const hr_record_format *format, const char *schema, const char *file,
                            const char *expected)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_read_options options = {hr_schema_parse(hr_bytes_of(schema), arena, &(hr_error){0})};
    assert_non_null(options.schema);
    g_autofree char *rows = outcome(format, file, options);
    if (*expected == ' ' || !*expected)
        assert_string_equal(rows, expected);
    else
        assert_contains(rows, expected);
}

static void a_schema_reads_any_stretch_of_aligned_columns(G_GNUC_UNUSED void **state)
{
    const char *const cases[][2] = {
        {" 1  0\n", " r=1 b=0\n"},
        {"procs ---memory---\n b  r\n 0  1\n", " r=1 b=0\n"},
        {"procs ---memory---\n", ""},
        {" r  b\n", ""},
        {" 1  0\n---memory---\n R  B\n 2  3\n", " r=1 b=0\n r=2 b=3\n"},
        {" 1\n 2  3\n", "line 1: the line has fewer words"},
        {" 1  0\nfailed\n", "line 2: the line has fewer words"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_reads_by(&hr_columns_format, "r int, b int", cases[i][0], cases[i][1]);
}

static void a_given_date_is_settled_by_a_far_value(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) file = g_string_new("day\n");
    for (int row = 0; row < 10000; row++)
        g_string_append(file, "02/01/1970\n");
    assert_reads_by(&hr_csv_format, "day date", g_string_append(file, "13/01/1970\n")->str,
                    "day=1\n day=12\n");
}

static void nested_values_are_json(G_GNUC_UNUSED void **state)
{
    const char *schema = "n int, tags array<int>";
    assert_reads_by(&hr_csv_format, schema, "n,tags\n1,\"\"\n2,null\n",
                    " n=1 tags=null\n n=2 tags=null\n");
    assert_reads_by(&hr_csv_format, schema, "n,tags\n1,[1]\n2,[1] 2\n",
                    "line 3: '[1] 2' in column");
    assert_reads_by(&hr_csv_format, schema, "n,tags\n1,[0.5]\n", "0.5 does not fit tags[]");
}

static void flows_hear_their_own_names_for_options(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) bad = g_string_new(NULL);
    hr_read_options options = {.option_prefix = "read."};
    g_autofree char *opening = outcome(&hr_csv_format, "a\n01/02/2024\n", options);
    assert_contains(opening, "give read.date_order dmy or read.date_order mdy");
    const char *file = "a,b\n1,2\n3,4\n5,6,7\n";
    g_autofree char *reading = outcome(&hr_csv_format, file, options);
    assert_contains(reading, "check read.delimiter and read.skip_lines");
    options.bad_row = note_bad_row;
    options.owner = bad;
    g_free(outcome(&hr_csv_format, file, options));
    assert_contains(bad->str, "check read.delimiter and read.skip_lines");
}

static void named_groups_are_columns(G_GNUC_UNUSED void **state)
{
    const hr_read_options options = {.pattern = "^(?<word>[a-z]*)( (?<count>\\d+))?$"};
    assert_reads_as(&hr_regex_format, "one 1\r\n\nnone\n 2", options,
                    "word,count\none,1\nnone,\n\"\",2\n");
    g_autofree char *message = outcome(&hr_regex_format, "one 1\n?\n", options);
    assert_contains(message, "line 2: the line does not match");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_round_trip),
        cmocka_unit_test(damage_is_survived),
        cmocka_unit_test(vectors_find_what_the_portable_path_does),
        cmocka_unit_test(untidy_files_read_as_clean_ones),
        cmocka_unit_test(rows_of_nulls_are_told_from_blank_rows),
        cmocka_unit_test(doubts_name_the_option_that_settles_them),
        cmocka_unit_test(evidence_spares_the_question),
        cmocka_unit_test(named_columns_stay_text),
        cmocka_unit_test(bad_rows_are_set_aside_and_the_rest_go_on),
        cmocka_unit_test(late_values_widen_or_settle_the_schema),
        cmocka_unit_test(aligned_columns_are_read),
        cmocka_unit_test(a_schema_reads_any_stretch_of_aligned_columns),
        cmocka_unit_test(a_given_date_is_settled_by_a_far_value),
        cmocka_unit_test(nested_values_are_json),
        cmocka_unit_test(flows_hear_their_own_names_for_options),
        cmocka_unit_test(named_groups_are_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
