/* Schemas here are JSON with single quotes, and records are bytes in hexadecimal. */
#include "record/avro/avro.h"
#include "record/avro/varint.h"
#include "record/schema.h"
#include "support/records.h"
#include "support/test.h"

#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define ARRAY(items) "{'type':'array','items':" items "}"
#define OPTIONAL(type) "['null'," type "]"
#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define DECIMAL(precision, scale) \
    "{'type':'bytes','logicalType':'decimal','precision':" #precision ",'scale':" #scale "}"
#define ENUM "{'type':'enum','name':'e','symbols':['x','y']}"

static const char marker[] = "0123456789abcdef";

static hr_bytes json_of(const char *text, hr_arena *arena)
{
    return hr_bytes_of(g_strdelimit(hr_arena_printf(arena, "%s", text), "'", '"'));
}

static void put_sized(hr_buffer *file, hr_bytes bytes)
{
    hr_put_varint(file, 2 * bytes.size);
    hr_put_raw(file, bytes.data, bytes.size);
}

static void put_header(hr_buffer *file, hr_bytes schema)
{
    hr_put_raw(file, "Obj\x01\x02", 5);
    put_sized(file, hr_bytes_of("avro.schema"));
    put_sized(file, schema);
    hr_put_varint(file, 0);
    hr_put_raw(file, marker, strlen(marker));
}

static void put_block(hr_buffer *file, uint64_t count, const char *hex)
{
    g_auto(hr_buffer) records = {0};
    for (; *hex; hex += hex[2] == ' ' ? 3 : 2) {
        int byte = g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]);
        hr_put_raw(&records, &(uint8_t){(uint8_t)byte}, 1);
    }
    hr_put_varint(file, 2 * count);
    put_sized(file, hr_buffer_bytes(&records));
    hr_put_raw(file, marker, strlen(marker));
}

typedef struct example {
    const char *stored, *wanted;
    uint64_t count;
    const char *records;
    const char *expected; /* the rows, with a bar after each; or part of the error */
} example;

static void check_examples(const example *examples, size_t count, bool readable)
{
    for (const example *each = examples; each < examples + count; each++) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        g_autoptr(GString) text = g_string_new(NULL);
        g_auto(hr_buffer) file = {0};
        hr_error error = {0};
        hr_read_options options = {0};
        if (each->wanted) {
            options.schema_text = json_of(each->wanted, arena);
            options.schema = hr_avro_schema_from_json(options.schema_text, arena, &error);
            assert_non_null(options.schema);
        }
        put_header(&file, json_of(each->stored, arena));
        put_block(&file, each->count, each->records);
        bool read =
            read_records_text(&hr_avro_format, hr_buffer_bytes(&file), &options, text, &error);
        if (read != readable)
            fail_msg("expected %s, got %s", each->expected, read ? text->str : error.message);
        if (read)
            assert_string_equal(g_strdelimit(text->str, "\n", '|'), each->expected);
        else
            assert_contains(error.message, each->expected);
    }
}

static void random_records_survive_each_codec(G_GNUC_UNUSED void **state)
{
    for (const char *const *name = hr_avro_format.compressions; *name; name++)
        assert_round_trips(&hr_avro_format, &(record_limits){.compression = *name}, 60);
}

static void damaged_files_are_survived(G_GNUC_UNUSED void **state)
{
    static const char *const codecs[] = {"none", "snappy", "deflate", "zstd"};
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++)
        assert_survives_damage(&hr_avro_format, &(record_limits){.compression = codecs[i]}, 4);
}

static void a_cut_is_noticed_anywhere_but_between_blocks(G_GNUC_UNUSED void **state)
{
    g_auto(hr_buffer) file = {0};
    put_header(&file, hr_bytes_of("\"string\""));
    size_t header = file.size;
    put_block(&file, 2, "02 61 02 62");
    for (size_t size = 0; size <= file.size; size++) {
        hr_error error;
        bool read = read_records_text(&hr_avro_format, (hr_bytes){file.data, size},
                                      &(hr_read_options){0}, NULL, &error);
        assert_int_equal(read, size == header || size == file.size);
    }
}

static void integers_of_every_length_match_a_plain_encoder(G_GNUC_UNUSED void **state)
{
    for (unsigned i = 0; i < 64 * 4; i++) {
        uint64_t magnitude = (UINT64_C(1) << i / 4) - i % 2;
        int64_t value = (int64_t)(i & 2 ? ~magnitude : magnitude);
        g_auto(hr_buffer) plain = {0};
        hr_put_varint(&plain, value < 0 ? ~(uint64_t)value * 2 + 1 : (uint64_t)value * 2);
        char bytes[16] = {0};
        const char *end = hr_avro_put_long(bytes, value), *at = bytes;
        assert_int_equal(end - bytes, plain.size);
        assert_memory_equal(bytes, plain.data, plain.size);
        assert_int_equal(hr_avro_get_long(&at, end), value);
        assert_ptr_equal(at, end);
    }
}

static void rare_encodings_are_read(G_GNUC_UNUSED void **state)
{
    static const example examples[] = {
        {ARRAY("'int'"), NULL, 1, "03 04 02 04 02 06 00", " value=[1,2,3,]|"},
        {"{'type':'map','values':'int'}", NULL, 1, "01 06 02 61 0a 00", " value=['a'5,]|"},
        {ARRAY("'null'"), NULL, 1, "04 00", " value=[null,null,]|"},
        {RECORD("r", ""), NULL, 3, "", "|||"},
        {"['int','null']", NULL, 3, "00 02 02 80 00 04", " value=1| value=null| value=2|"},
        {DECIMAL(4, 2), NULL, 1, "22 ffffffffffffffffffffffffffffffff 85", " value=0_0_-123e-2|"},
        {"'int'", NULL, 0, "", ""},
    };
    check_examples(examples, G_N_ELEMENTS(examples), true);
}

static void damage_is_named(G_GNUC_UNUSED void **state)
{
    static const example examples[] = {
        {"'boolean'", NULL, 2, "01 02", "record 2: column 'value': the value is damaged"},
        {"'long'", NULL, 1, "ffffffffffffffffff 02", "damaged"},
        {"'double'", NULL, 1, "00 00", "past the end of its block"},
        {"'int'", NULL, 1, "80 80 80 80 10", "does not fit int"},
        {"'int'", NULL, 1, "02 02", "bytes left after its last record"},
        {"'int'", NULL, 3, "02 02", "more than its block can hold"},
        {"'bytes'", NULL, 1, "01", "damaged"},
        {"'bytes'", NULL, 1, "fe ff ff ff 0f 61", "damaged"},
        {"'string'", NULL, 2, "02 c3 02 a9", "record 1: column 'value': a string is not UTF-8"},
        {ARRAY("'string'"), NULL, 3, "04 00 00 00 00 02 02 ff 00", "record 3: column 'value.item'"},
        {ENUM, NULL, 1, "04", "not one of the enum's symbols"},
        {OPTIONAL("'int'"), NULL, 1, "04 00", "damaged"},
        {"['int','string']", NULL, 1, "01 00", "damaged"},
        {ARRAY("'int'"), NULL, 1, "01 04 02 00 00", "damaged"},
        {ARRAY("'int'"), NULL, 1, "fe ff ff ff 0f 00", "more than its block can hold"},
        {DECIMAL(2, 0), NULL, 1, "02 64", "does not fit decimal(2,0)"},
        {DECIMAL(38, 0), NULL, 1, "22 01 00000000000000000000000000000000", "does not fit"},
        {LOGICAL("int", "time-millis"), NULL, 1, "01", "does not fit time"},
    };
    check_examples(examples, G_N_ELEMENTS(examples), false);
}

static void countless_empty_items_are_refused(G_GNUC_UNUSED void **state)
{
    static const char most[] = "fe ff ff ff ff ff ff ff 7f 00", cause[] = "take no bytes";
    static const example examples[] = {
        {"'null'", NULL, INT64_MAX, "", cause},
        {RECORD("r", ""), NULL, INT64_MAX, "", cause},
        {ARRAY("'null'"), NULL, 1, most, cause},
        {ARRAY("'null'"), RECORD("r", ""), 1, most, cause},
        {ARRAY("'null'"), NULL, 1, "ff ff ff ff ff ff ff ff ff 01 00 00", cause},
        {ARRAY("{'type':'fixed','name':'f','size':0}"), NULL, 1, most, cause},
        {ARRAY(RECORD("r", "")), NULL, 3, "80 80 80 02 00 80 80 80 02 00 80 80 80 02 00", cause},
    };
    check_examples(examples, G_N_ELEMENTS(examples), false);
}

static void schemas_are_resolved(G_GNUC_UNUSED void **state)
{
    static const example examples[] = {
        {RECORD("r", FIELD("a", "'int'") "," FIELD("b", "'string'")),
         RECORD("r", FIELD("b", "'bytes'") "," FIELD(
                         "new", OPTIONAL(RECORD(
                                    "s", FIELD("x", "'int'")))) "," FIELD("a", OPTIONAL("'long'"))),
         1, "02 02 61", " b='a' new=null a=1|"},
        {RECORD("r", FIELD("a", ARRAY("['null','float','double','string','boolean'," ENUM
                                      "]")) "," FIELD("b", "'int'")),
         RECORD("r", FIELD("b", "'int'")), 2,
         "0c 00 02 00000000 04 0000000000000000 06 02 61 08 01 0a 02 00 0e 01 02 00 00 10",
         " b=7| b=8|"},
        {ARRAY(RECORD("r", FIELD("a", "'int'") "," FIELD("b", "'int'"))),
         ARRAY(RECORD("r", FIELD("b", "'double'"))), 1, "02 02 04 00", " value=[ b=0x1p+1,]|"},
        {"'int'", "'float'", 1, "02", " value=0x1p+0|"},
        {"'float'", "'double'", 1, "00 00 00 3f", " value=0x1p-1|"},
        {"'long'", DECIMAL(4, 2), 1, "03", " value=0_0_-200e-2|"},
        {DECIMAL(4, 2), DECIMAL(9, 1), 1, "02 14", " value=0_0_2e-1|"},
        {LOGICAL("long", "timestamp-millis"), LOGICAL("long", "timestamp-nanos"), 1, "02",
         " value=0_0_1000000nsZ|"},
        {"'long'", LOGICAL("long", "timestamp-micros"), 1, "02", " value=0_0_1000nsZ|"},
        {OPTIONAL("'int'"), "'int'", 1, "02 02", " value=1|"},
        {"['int','string']", "'string'", 1, "02 02 61", " value='a'|"},
        {"['int','string']", "['int','string']", 1, "02 02 61",
         " value= member0=null member1='a'|"},
    };
    check_examples(examples, G_N_ELEMENTS(examples), true);
}

static void resolution_changes_no_value(G_GNUC_UNUSED void **state)
{
    static const example examples[] = {
        {"'int'", RECORD("r", FIELD("b", "'int'")), 0, "", "column 'b': the file does not have it"},
        {"'string'", "'int'", 0, "", "the file's string cannot be read as int"},
        {"'double'", "'float'", 0, "", "cannot be read as float"},
        {"['int','string']", "'boolean'", 0, "", "cannot be read as boolean"},
        {LOGICAL("long", "timestamp-millis"), LOGICAL("long", "local-timestamp-millis"), 0, "",
         "cannot be read"},
        {"['int','string']", "'string'", 2, "02 00 00 02",
         "record 2: column 'value': the file's int"},
        {OPTIONAL("'int'"), "'int'", 1, "00", "has a null"},
        {"['null','int','long']", "'long'", 1, "00", "has a null"},
        {"'long'", "'int'", 1, "80 80 80 80 10", "does not fit int"},
        {"'int'", "{'type':'int','connect.type':'int8'}", 1, "80 02", "does not fit tinyint"},
        {"'int'", "'float'", 1, "82 80 80 10", "does not fit float"},
        {"'long'", "'double'", 1, "fe ff ff ff ff ff ff ff ff 01", "does not fit double"},
        {DECIMAL(4, 2), DECIMAL(9, 1), 1, "02 15", "does not fit decimal(9,1)"},
        {LOGICAL("long", "timestamp-millis"), LOGICAL("long", "timestamp-nanos"), 1,
         "80 80 80 80 80 80 80 01", "does not fit timestamp"},
    };
    check_examples(examples, G_N_ELEMENTS(examples), false);
}

/* The columns in Hive's notation, or else the error. */
#define SYMBOLS(list, more) "{'type':'enum','name':'e','symbols':[" list "]" more "}"
#define WITH_DEFAULT(type, value) RECORD("r", FIELD("n", type ",'default':" value))

static void what_cannot_be_resolved_is_named(G_GNUC_UNUSED void **state)
{
    static const char lacks[] = "record 2: column 'value': the schema's enum lacks the value";
    static const char invalid[] = "column 'n': the file does not have it, and its default";
    static const example examples[] = {
        {ENUM, SYMBOLS("'x'", ""), 2, "00 02", lacks},
        {ENUM, SYMBOLS("'x'", ",'default':'z'"), 2, "00 02", lacks},
        {"'int'", WITH_DEFAULT("'int'", "null"), 0, "", invalid},
        {"'int'", WITH_DEFAULT("'int'", "2147483648"), 0, "", invalid},
        {"'int'", WITH_DEFAULT("'long'", "9223372036854775808"), 0, "", invalid},
        {"'int'", WITH_DEFAULT("'long'", "1.5"), 0, "", invalid},
        {"'int'", WITH_DEFAULT("'bytes'", "'€'"), 0, "", invalid},
        {"'int'", WITH_DEFAULT(ENUM, "'z'"), 0, "", invalid},
        {"'int'", WITH_DEFAULT(RECORD("s", FIELD("x", "'int'")), "{}"), 0, "", invalid},
        {"{'type':'map','values':'int'}", ARRAY("['int'," RECORD("a", "") "]"), 0, "",
         "cannot be read"},
        {"'boolean'", "['int','string']", 0, "", "the file's boolean cannot be read as struct"},
        {"[" RECORD("a", "") "," RECORD("b", "") "]", RECORD("r", FIELD("value", RECORD("a", ""))),
         2, "00 02", "record 2: column 'value': the file's 'b' is not the schema's 'a'"},
    };
    check_examples(examples, G_N_ELEMENTS(examples), false);
}

static const char *describe(const char *json, hr_arena *arena)
{
    hr_error error;
    const hr_field *schema = hr_avro_schema_from_json(json_of(json, arena), arena, &error);
    g_autofree char *text = schema ? hr_field_describe(schema) : g_strdup(error.message);
    return hr_arena_printf(arena, "%s", text);
}

static void schemas_become_columns_or_errors(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"['int','null','long']", "<value:bigint>"},
        {"['int','float']", "<value:double>"},
        {"['string'," ENUM "]", "<value:string>"},
        {"['long','double']", "<value:struct<member0:bigint,member1:double>>"},
        {"['long'," LOGICAL("int", "date") "]", "<value:struct<member0:bigint,member1:date>>"},
        {LOGICAL("long", "date"), "<value:bigint>"},
        {DECIMAL(2, 3), "<value:binary>"},
        {DECIMAL(65, 30), "<value:decimal(38,30)>"},
        {"\xef\xbb\xbf'int'\r\n", "<value:int>"},
        {RECORD("n.r", FIELD("a", ENUM) "," FIELD("b", "'n.e'") "," FIELD("c", "'e'")),
         "<a:string,b:string,c:string>"},
        {RECORD("r", FIELD("a", RECORD("n.s", FIELD("x", ENUM))) "," FIELD("b", "'e'")),
         "at field 'b': type 'e' is not defined"},
        {RECORD("n.Tree", FIELD("next", OPTIONAL("'Tree'"))), "type 'n.Tree' is recursive"},
        {"[" ENUM "," ENUM "]", "'e' is defined twice"},
        {RECORD("r", FIELD("a", "'int'") "," FIELD("a", "'int'")), "two fields named 'a'"},
        {"[['int']]", "another union"},
        {"{'type':'array'}", "a type is missing"},
        {"{\n'type':}", "not JSON at line 2"},
    };
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(describe(cases[i][0], arena), cases[i][1]);
}

static void schemas_that_explode_are_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    const char *doubling = RECORD("t0", ""), *deep = "'int'";
    for (int i = 1; i < 50; i++)
        doubling = hr_arena_printf(arena, RECORD("t%d", FIELD("a", "%s") "," FIELD("b", "'t%d'")),
                                   i, doubling, i - 1);
    assert_contains(describe(doubling, arena), "type 't16' expands to more than 100000 fields");
    for (int i = 2; i < HR_MAX_NESTING; i++)
        deep = hr_arena_printf(arena, ARRAY("%s"), deep);
    assert_contains(describe(deep, arena), "array<int>");
    assert_contains(describe(hr_arena_printf(arena, ARRAY("%s"), deep), arena), "64 levels");
}

static void forbidden_names_are_replaced_and_restored(G_GNUC_UNUSED void **state)
{
    hr_field columns[] = {{"a b"}, {"a_b"}, {"a_b"}, {""}, {"1st"}, {"é"}};
    const hr_field schema = {"", HR_FIELD_STRUCT, .children = columns,
                             .child_count = G_N_ELEMENTS(columns)};
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_error error;
    g_autofree char *json = hr_avro_schema_to_json(&schema, "my row", &error);
    static const char *const names[] = {"my_row", "a_b_1", "a_b", "a_b_3", "_", "_1st", "_xE9"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_contains(json, hr_arena_printf(arena, "\"name\":\"%s\"", names[i]));
    g_autofree char *expected = hr_field_describe(&schema);
    assert_string_equal(describe(json, arena), expected);

    columns[0].name = "caf\xe9";
    assert_null(hr_avro_schema_to_json(&schema, NULL, &error));
    assert_contains(error.message, "is not UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_survive_each_codec),
        cmocka_unit_test(damaged_files_are_survived),
        cmocka_unit_test(a_cut_is_noticed_anywhere_but_between_blocks),
        cmocka_unit_test(integers_of_every_length_match_a_plain_encoder),
        cmocka_unit_test(rare_encodings_are_read),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(countless_empty_items_are_refused),
        cmocka_unit_test(schemas_are_resolved),
        cmocka_unit_test(resolution_changes_no_value),
        cmocka_unit_test(what_cannot_be_resolved_is_named),
        cmocka_unit_test(schemas_become_columns_or_errors),
        cmocka_unit_test(schemas_that_explode_are_refused),
        cmocka_unit_test(forbidden_names_are_replaced_and_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
