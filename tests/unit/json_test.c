#include "record/json/encode.h"
#include "record/json/json.h"
#include "record/schema.h"
#include "support/records.h"
#include "support/test.h"

#include <inttypes.h>

typedef struct outcome {
    char *schema;
    hr_buffer rows; /* as JSON, with a line feed between them */
    GString *bad_rows;
    unsigned widenings;
    bool failed;
    hr_error error;
} outcome;

static void outcome_clear(outcome *result)
{
    g_free(result->schema);
    hr_buffer_clear(&result->rows);
    g_string_free(result->bad_rows, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outcome, outcome_clear)

static void note_bad_row(void *owner, const hr_bad_row *row)
{
    g_string_append_printf(owner, "%" PRIu64 " <%.*s> %s\n", row->line, (int)row->text.size,
                           row->text.data, row->reason);
}

static outcome read_text(const hr_record_format *format, const char *text, hr_read_options options)
{
    outcome result = {.bad_rows = g_string_new(NULL)};
    options.owner = result.bad_rows;
    hr_bytes bytes = hr_bytes_of(text);
    hr_record_input input = memory_input(&bytes);
    void *reader = format->open_reader(&input, &options, &result.error);
    hr_read_result step = reader ? HR_READ_RECORDS : HR_READ_FAILED;
    while (step != HR_READ_FAILED && step != HR_READ_END) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array records;
        step = format->read(reader, arena, &records, &result.error);
        if (step == HR_READ_WIDENED) {
            result.widenings++;
            result.rows.size = 0;
            g_string_truncate(result.bad_rows, 0);
        }
        g_autoptr(hr_json_encoder) encoder = hr_json_encoder_new(format->schema(reader));
        for (size_t row = 0; step == HR_READ_RECORDS && row < records.length; row++) {
            hr_put_raw(&result.rows, "\n", result.rows.size > 0);
            hr_json_encode(encoder, &result.rows, &records, row);
        }
    }
    *hr_buffer_reserve(&result.rows, 1) = '\0';
    result.failed = step == HR_READ_FAILED;
    if (reader) {
        result.schema = hr_field_describe(format->schema(reader));
        format->close_reader(reader);
    }
    return result;
}

static void assert_reads(const char *text, const char *schema, const char *rows)
{
    g_auto(outcome) result = read_text(&hr_json_format, text, (hr_read_options){0});
    assert_string_equal(result.failed ? result.error.message : result.schema, schema);
    assert_string_equal(result.rows.data, rows ? rows : text);
}

static void assert_refused(const hr_record_format *format, const char *text, const char *message)
{
    g_auto(outcome) result = read_text(format, text, (hr_read_options){0});
    assert_true(result.failed);
    assert_contains(result.error.message, message);
}

/* `pattern` has a # for each copy's number. */
static char *repeat(const char *pattern, unsigned count)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++)
        for (const char *at = pattern; *at; at++)
            if (*at == '#')
                g_string_append_printf(text, "%u", i);
            else
                g_string_append_c(text, *at);
    return g_string_free(text, false);
}

static void random_records_round_trip(void **state G_GNUC_UNUSED)
{
    const record_limits limits = {.give_schema = true};
    assert_round_trips(&hr_json_format, &limits, 60);
    assert_round_trips(&hr_jsonl_format, &limits, 60);
}

static void damage_is_survived(void **state G_GNUC_UNUSED)
{
    for (int given = 0; given < 2; given++) {
        const record_limits limits = {.give_schema = given};
        assert_survives_damage(&hr_json_format, &limits, 4);
        assert_survives_damage(&hr_jsonl_format, &limits, 4);
    }
}

static void any_layout_gives_the_same_records(void **state G_GNUC_UNUSED)
{
    static const char *const layouts[] = {
        "[{\"a\":1},{\"a\":2}]",
        "{\"a\":1}{\"a\":2}",
        "\xef\xbb\xbf[\r\n {\r\n\t\"a\" : 1\r\n } ,\r\n {\"\\u0061\": 2}\r\n]\r\n",
        "[{\"a\":1}]\n[]\n\xef\xbb\xbf[{\"a\":2}]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        assert_reads(layouts[i], "struct<a:bigint>", "{\"a\":1}\n{\"a\":2}");
    assert_reads("", "struct<>", "");
    assert_reads(" [ ] ", "struct<>", "");
    assert_reads("{}", "struct<>", NULL);
}

static void inference_changes_no_value(void **state G_GNUC_UNUSED)
{
    assert_reads("{\"id\":12345678901234567890,\"n\":-9223372036854775808,\"x\":0.1,\"s\":\"7\"}",
                 "struct<id:decimal(38,0),n:bigint,x:double,s:string>", NULL);
    assert_reads("{\"a\":[1e400]}", "struct<a:array<string>>", "{\"a\":[\"1e400\"]}");
    assert_reads("{\"a\":[NaN,-Infinity,0.5]}", "struct<a:array<double>>",
                 "{\"a\":[\"NaN\",\"-Infinity\",0.5]}");
    assert_reads("{\"a\":null,\"b\":[],\"c\":{},\"d\":[[],[null,true]]}",
                 "struct<a:string,b:array<string>,c:map<string,string>,d:array<array<boolean>>>",
                 NULL);
    assert_reads(
        "{\"a\":{\"x\":1}} {\"b\":2,\"a\":{\"y\":\"z\"}}",
        "struct<a:struct<x:bigint,y:string>,b:bigint>",
        "{\"a\":{\"x\":1,\"y\":null},\"b\":null}\n{\"a\":{\"x\":null,\"y\":\"z\"},\"b\":2}");
    assert_reads("{\"a\":[1.50, \"x\", true, { \"k\" : [ \"\\u00e9\" ] }, null]}",
                 "struct<a:array<string>>",
                 "{\"a\":[\"1.50\",\"x\",\"true\",\"{\\\"k\\\":[\\\"é\\\"]}\",null]}");
    assert_reads("{\"s\":\"\\ud83d\\ude00\\/\\u0000\\u001F\\b\x7f日本\"}", "struct<s:string>",
                 "{\"s\":\"😀/\\u0000\\u001f\\b\x7f日本\"}");
}

static void keys_that_are_data_make_a_map(void **state G_GNUC_UNUSED)
{
    g_autofree char *nested = repeat("{\"m\":{\"k#\":{\"n\":#}}}\n", 500);
    assert_reads(g_strchomp(nested), "struct<m:map<string,struct<n:bigint>>>", NULL);
    assert_reads("{\"m\":{\"a\\u0000\":1}}", "struct<m:map<string,bigint>>", NULL);
    g_autofree char *twice = g_strconcat(nested, "{\"m\":{\"x\":{},\"y\":{},\"x\":{}}}", NULL);
    assert_refused(&hr_json_format, twice, "the key \"x\" of m is there twice");
    g_autofree char *bare = repeat("{\"k#\":1}\n", 20000);
    assert_refused(&hr_jsonl_format, bare, "line 10001: the records have too many different keys");
}

static void late_values_widen_the_schema(void **state G_GNUC_UNUSED)
{
    static const char *const late[] = {
        "{\"n\":0.5}",         "{\"n\":\"x\"}", "{\"n\":12345678901234567890}",
        "{\"new\":1}",         "{\"none\":1}",  "{\"list\":[{\"a\":1}]}",
        "{\"bag\":{\"k\":1}}", "{\"bag\":[]}",  "{\"list\":{}}",
    };
    g_autofree char *padding = g_strnfill(1 << 20, 'x');
    g_autofree char *early =
        g_strdup_printf("{\"n\":1,\"none\":null,\"list\":[],\"bag\":{},\"s\":\"%s\"}\n", padding);
    for (size_t i = 0; i < G_N_ELEMENTS(late); i++) {
        g_autofree char *text = g_strconcat(early, late[i], NULL);
        g_auto(outcome) result = read_text(&hr_jsonl_format, text, (hr_read_options){0});
        assert_false(result.failed);
        assert_int_equal(result.widenings, 1);

        g_autofree char *brief = g_strconcat(
            "{\"n\":1,\"none\":null,\"list\":[],\"bag\":{},\"s\":\"\"}\n", late[i], NULL);
        g_auto(outcome) expected = read_text(&hr_jsonl_format, brief, (hr_read_options){0});
        assert_string_equal(result.schema, expected.schema);
        assert_string_equal(strchr(result.rows.data, '\n'), strchr(expected.rows.data, '\n'));
    }
}

static void the_window_may_end_anywhere(void **state G_GNUC_UNUSED)
{
    const char *record = "{\"s\":\"é\\ud83d\\ude00😀\",\"x\":[-Infinity,1.5e-7],\"t\":false}";
    const char *row = "{\"s\":\"é😀😀\",\"x\":[\"-Infinity\",1.5e-07],\"t\":false}";
    g_autofree char *rows = g_strconcat(row, "\n", row, NULL);
    for (int before = 0; before < 80; before++) {
        g_autofree char *text =
            g_strdup_printf("[%*s%s,%s]", (64 << 10) - before, "", record, record);
        assert_reads(text, "struct<s:string,x:array<double>,t:boolean>", rows);
    }
}

static void wrapped_records_are_found(void **state G_GNUC_UNUSED)
{
    const hr_read_options options = {.records = "data.rows"};
    const char *wrapped =
        "\"about\":{\"rows\":[1]},\"n\":12345,\"data\":{\"rows\":[{\"a\":1},{\"a\":2}],"
        "\"more\":[{}]},\"end\":true}\n{\"data\":{\"rows\":[]}}";
    for (int before = 0; before < 120; before++) {
        g_autofree char *text = g_strdup_printf("{%*s%s", (64 << 10) - before, "", wrapped);
        g_auto(outcome) result =
            read_text(before % 2 ? &hr_json_format : &hr_jsonl_format, text, options);
        assert_string_equal(result.failed ? result.error.message : result.rows.data,
                            "{\"a\":1}\n{\"a\":2}");
    }
    const char *const faults[][2] = {
        {"{\"data\":{\"rows\":[]}} {\"data\":{}}", "ends without the key that --records names"},
        {"{\"data\":{\"rows\":7}}", "column 17: expected the array"},
        {"[{}]", "expected an object"},
        {"{\"data\":{\"rows\":[{\"a\":1}]}", "but the text ends"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_auto(outcome) result = read_text(&hr_json_format, faults[i][0], options);
        assert_true(result.failed);
        assert_contains(result.error.message, faults[i][1]);
    }
}

static void faults_are_located(void **state G_GNUC_UNUSED)
{
    assert_refused(&hr_json_format, "```json\n{}\n```", "remove the Markdown fence");
    static const char *const cases[][2] = {
        {"[{\"a\":1},\n {\"é\":tru}]", "line 2, column 7: expected a value, but found tru"},
        {"[{\"a\":1},]", "column 10: expected a value, but found ]; remove any comma"},
        {"// note\n{}", "JSON has no comments"},
        {"[{\"a\":1}", "column 9: expected a comma or ], but the text ends"},
        {"[1]", "column 2: expected a record, which is an object"},
        {"{'a':1}", "expected a key in double quotes"},
        {"{\"a\":007}", "column 6: a number starts with a zero"},
        {"{\"a\":1.}", "expected a digit"},
        {"{\"a\":1,\"a\":2}", "column 8: the key \"a\" of the record is there twice"},
        {"{\"a\":\"\\ud800x\"}", "column 7: \\ud800 is half of a surrogate pair"},
        {"{\"a\":\"\\udc00\\udc00\"}", "half of a surrogate pair"},
        {"{\"a\":\"c:\\dir\"}", "no valid escape"},
        {"{\"a\":\"\t\"}", "control character"},
        {"{\"a\":\"\xed\xa0\x80\"}", "not UTF-8"},
        {"{\"a\":\"\xc0\x80\"}", "not UTF-8"},
        {"{\"a\":1,\"a\\u0000\":1}", "cannot name a column"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(&hr_json_format, cases[i][0], cases[i][1]);
    assert_refused(&hr_jsonl_format, "{}\r{}\r", "read it as json");
    assert_refused(&hr_jsonl_format, "{\n\"a\":1}", "read it as json");

    g_autofree char *lines = repeat("{\"a\":1},\n", 200000), *line = repeat("{\"é\":1},", 200000);
    g_autofree char *text = g_strconcat("[", lines, line, "?", NULL);
    assert_refused(&hr_json_format, text, "line 200001, column 1600001:");
}

static void deep_values_become_text_or_are_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *in = repeat("{\"a\":", 500), *out = repeat("}", 500);
    g_autofree char *deep = g_strconcat(in, "1", out, NULL);
    g_auto(outcome) result = read_text(&hr_json_format, deep, (hr_read_options){0});
    assert_int_equal(count_occurrences(result.schema, "struct"), 31);
    assert_int_equal(count_occurrences(result.rows.data, "{"), 500);
    g_autofree char *endless = repeat("{\"a\":[", 100000);
    assert_refused(&hr_json_format, endless, "nested more than 1000 deep");
}

static void bad_lines_leave_no_trace(void **state G_GNUC_UNUSED)
{
    g_auto(outcome) result =
        read_text(&hr_jsonl_format,
                  "{\"a\":1}\r\n\r\n{\"a\":\"x\",\"b\":[\r\n{\"a\":2} x\n7\n{\"a\":3}\n{\"a\":4",
                  (hr_read_options){.bad_row = note_bad_row});
    assert_false(result.failed);
    assert_string_equal(result.rows.data, "{\"a\":1}\n{\"a\":3}");
    assert_contains(result.bad_rows->str, "3 <{\"a\":\"x\",\"b\":[> line 3, column 16: expected a");
    assert_contains(result.bad_rows->str, "4 <{\"a\":2} x> line 4, column 9: expected the end");
    assert_contains(result.bad_rows->str, "5 <7>");
    assert_contains(result.bad_rows->str, "7 <{\"a\":4>");
}

static void a_given_schema_converts_exactly(void **state G_GNUC_UNUSED)
{
    const hr_field fields[] = {
        {"id", HR_FIELD_INT8}, {"day", HR_FIELD_DATE, true}, {"note", HR_FIELD_STRING, true}};
    const hr_field schema = {"", HR_FIELD_STRUCT, .children = fields, .child_count = 3};
    g_auto(outcome) result =
        read_text(&hr_json_format,
                  "[{\"other\":[{}],\"ID\":\"7\",\"day\":\"2024-02-29\",\"note\":[1, 2]},\n"
                  "{\"note\":\"x\",\"id\":300},\n{\"id\":1.5},\n{},\n{\"id\":2.0}]",
                  (hr_read_options){&schema, .bad_row = note_bad_row});
    assert_false(result.failed);
    assert_string_equal(result.rows.data, "{\"id\":7,\"day\":\"2024-02-29\",\"note\":\"[1,2]\"}\n"
                                          "{\"id\":2,\"day\":null,\"note\":null}");
    assert_contains(result.bad_rows->str,
                    "line 2, column 18: 300 does not fit id, of type tinyint");
    assert_contains(result.bad_rows->str, "3 <{\"id\":1.5}>");
    assert_contains(result.bad_rows->str, "4 <{}> line 4, column 3: id needs a value");
}

static void fields_with_one_name_are_not_written(void **state G_GNUC_UNUSED)
{
    const hr_field fields[] = {{"a", HR_FIELD_INT8}, {"a", HR_FIELD_DATE}};
    const hr_field schema = {"", HR_FIELD_STRUCT, .children = fields, .child_count = 2};
    hr_error error;
    assert_null(hr_json_format.open_writer(&schema, &(hr_record_output){0}, &(hr_write_options){0},
                                           &error));
    assert_contains(error.message, "two fields are named \"a\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_round_trip),
        cmocka_unit_test(damage_is_survived),
        cmocka_unit_test(any_layout_gives_the_same_records),
        cmocka_unit_test(inference_changes_no_value),
        cmocka_unit_test(keys_that_are_data_make_a_map),
        cmocka_unit_test(late_values_widen_the_schema),
        cmocka_unit_test(the_window_may_end_anywhere),
        cmocka_unit_test(wrapped_records_are_found),
        cmocka_unit_test(faults_are_located),
        cmocka_unit_test(deep_values_become_text_or_are_refused),
        cmocka_unit_test(bad_lines_leave_no_trace),
        cmocka_unit_test(a_given_schema_converts_exactly),
        cmocka_unit_test(fields_with_one_name_are_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
