#include "record/cast.h"
#include "record/schema.h"
#include "support/records.h"
#include "support/test.h"
#include "support/values.h"

static const hr_field *type_of(const char *text, hr_arena *arena)
{
    hr_error error;
    const hr_field *field = hr_field_parse(text, arena, &error);
    if (!field)
        fail_msg("%s: %s", text, error.message);
    return field;
}

static void values_change_type_exactly_or_not_at_all(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"bigint", "127|-128|null", "tinyint", "127|-128|null"},
        {"bigint", "128|1", "tinyint", "!'128' does not fit tinyint|1"},
        {"int", "-32769|-32768", "smallint", "!'-32769' does not fit smallint|-32768"},
        {"bigint", "2147483647|-2147483648", "int", "2147483647|-2147483648"},
        {"bigint", "2147483648", "int", "!'2147483648' does not fit int"},
        {"tinyint", "-1|null", "bigint", "-1|null"},
        {"bigint", "3|9007199254740993", "double", "3.0|!'9007199254740993' does not fit double"},
        {"int", "16777217", "float", "!'16777217' does not fit float"},
        {"double", "2.0|2.5|NaN", "int", "2|!'2.5' does not fit int|!'NaN' does not fit int"},
        {"float", "0.1", "double", "0.1"},
        {"decimal(5,2)", "1.50|1.25", "decimal(3,1)", "1.5|!'1.25' does not fit decimal(3,1)"},
        {"decimal(5,2)", "100.00", "decimal(4,2)", "!'100.00' does not fit decimal(4,2)"},
        {"string", "007|x|", "int", "7|!'x' does not fit int|!'' does not fit int"},
        {"date", "2024-02-29", "timestamp", "2024-02-29T00:00:00"},
        {"timestamp(3)", "1969-12-31 23:59:59.5", "timestamp(9)", "1969-12-31T23:59:59.500"},
        {"timestamp", "2024-01-01 00:00:00.000001", "timestamp(3)",
         "!'2024-01-01T00:00:00.000001' does not fit timestamp"},
        {"timestamp(3)", "9000-01-01", "timestamp(9)",
         "!'9000-01-01T00:00:00' does not fit timestamp"},
        {"string", "2024-01-01T02:00+02:00", "timestamp", "2024-01-01T00:00:00"},
        {"timestamp", "2024-01-01", "timestamp with time zone",
         "!'2024-01-01T00:00:00' does not fit timestamp with local time zone"},
        {"int", "1234", "binary", "!'1234' does not fit binary"},
        {"array<int>", "[1,null]|null", "string", "[1,null]|null"},
        {"array<int>", "[1]|[]|[2,300]", "array<tinyint>",
         "[1]|[]|!column '[]': '300' does not fit tinyint"},
        {"struct<a:int>", "{\"a\":1}", "map<string,string>", "{\"a\":\"1\"}"},
        {"struct<a:int,b:int>", "{\"a\":1}|{\"b\":2}|{}", "map<string,int>",
         "{\"a\":1}|{\"b\":2}|{}"},
        {"struct<a:struct<x:int,y:int>>", "{\"a\":{\"y\":1}}", "map<string,map<string,int>>",
         "{\"a\":{\"y\":1}}"},
        {"struct<Id:int,x:int>", "{\"Id\":1}", "struct<y:date,id:string>",
         "{\"y\":null,\"id\":\"1\"}"},
        {"struct<a:int>", "{\"a\":1}", "struct<A:int,a:int>", "{\"A\":null,\"a\":1}"},
        {"struct<s:struct<a:int>>", "{}|{\"s\":{}}", "struct<s:struct<a:int not null>>",
         "{\"s\":null}|!column 's.a': a value is required"},
        {"struct<a:int>", "{}", "struct<b:int not null>", "!column 'b': a value is required"},
    };
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hr_values from = values_of(cases[i][0], cases[i][1], arena);
        const hr_field *to = type_of(cases[i][2], arena);
        hr_cast cast = hr_array_cast(&from.field, &from.array, to, arena);
        assert_string_equal(values_text((hr_values){*to, cast.array}, cast.causes, arena),
                            cases[i][3]);
    }
}

static void equal_types_share_their_values(G_GNUC_UNUSED void **state)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_values from = values_of("struct<a:string,b:int>", "{\"a\":\"x\",\"b\":1}", arena);
    hr_cast cast =
        hr_array_cast(&from.field, &from.array, type_of("struct<b:bigint,a:string>", arena), arena);
    assert_ptr_equal(cast.array.children[1].values, from.array.children[0].values);
}

static void merged_types_hold_both(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"tinyint", "int", "int"},
        {"int", "float", "double"},
        {"bigint", "decimal(4,2)", "decimal(21,2)"},
        {"decimal(38,0)", "decimal(4,2)", "string"},
        {"double", "decimal(4,2)", "double"},
        {"date", "timestamp", "timestamp"},
        {"timestamp", "timestamp with time zone", "string"},
        {"boolean", "int", "string"},
        {"array<int>", "int", "string"},
        {"map<int,int>", "map<bigint,string>", "map<bigint,string>"},
        {"struct<a:int,b:int>", "struct<a:date,b:int,B:int>", "struct<a:string,b:int,B:int>"},
    };
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        const char *const *row = cases[i / 2];
        hr_field merged =
            hr_field_merge(type_of(row[i % 2], arena), type_of(row[1 - i % 2], arena), arena);
        g_autofree char *text = hr_field_describe(&merged);
        assert_string_equal(text, row[2]);
    }
}

/* Any cast gives sound arrays, and what goes to a merged type comes back the same. */
static void random_records_survive_a_merge(G_GNUC_UNUSED void **state)
{
    size_t compared = 0;
    for (uint32_t seed = 1; seed <= 300; seed++) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const record_limits limits = {0};
        const hr_field *own = random_schema(random, &limits, arena);
        const hr_field *other = random_schema(random, &limits, arena);
        hr_array rows = random_records(random, &limits, own, 20, arena);
        hr_cast any = hr_array_cast(own, &rows, other, arena);
        check_values((hr_values){*other, any.array}, any.causes, arena);

        hr_field merged = hr_field_merge(own, other, arena);
        hr_cast there = hr_array_cast(own, &rows, &merged, arena);
        hr_cast back = hr_array_cast(&merged, &there.array, own, arena);
        g_auto(GStrv) before =
            g_strsplit(values_text((hr_values){*own, rows}, there.causes, arena), "|", -1);
        g_auto(GStrv) after =
            g_strsplit(values_text((hr_values){*own, back.array},
                                   there.causes ? there.causes : back.causes, arena),
                       "|", -1);
        for (size_t i = 0; before[i] || after[i]; i++)
            assert_string_equal(after[i], before[i]);
        compared += !there.causes;
    }
    assert_true(compared > 200);
}

static void schemas_are_read_as_people_write_them(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"id bigint, name string", "struct<id:bigint,name:string>"},
        {"\xef\xbb\xbf(\r\n ID INTEGER NOT NULL,\r\n `a ``b` VarChar (20)\r\n)\r\n",
         "struct<ID:int,a `b:string>"},
        {"a: long, b: Decimal( 5 , 2 ),", "struct<a:bigint,b:decimal(5,2)>"},
        {"m map<string, array<struct<x: double precision>>>",
         "struct<m:map<string,array<struct<x:double>>>>"},
        {" {\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"name\":\"a\",\"type\":\"long\"}]}",
         "struct<a:bigint>"},
        {"", "expected a name at the end"},
        {"a int b int", "expected a comma at character 7, before 'b int'"},
        {"é integral", "expected a type, such as bigint, double, string or timestamp, at "
                       "character 3, before 'integral'"},
        {"a int, a int", "the name 'a' is there twice"},
        {"a decimal(39)", "expected a number from 1 to 38 at character 11, before '39)'"},
        {"a array<int", "expected '>' at the end"},
        {"`a int", "expected '`' at the end"},
        {"\xff int", "the text is not UTF-8"},
    };
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hr_error error;
        const hr_field *schema = hr_schema_parse(hr_bytes_of(cases[i][0]), arena, &error);
        g_autofree char *text = schema ? hr_field_describe(schema) : g_strdup(error.message);
        assert_string_equal(text, cases[i][1]);
    }
}

static void deep_types_are_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < 100000; i++)
        g_string_append(text, "array<");
    hr_error error;
    assert_null(hr_field_parse(text->str, arena, &error));
    assert_contains(error.message, "nest more than 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_change_type_exactly_or_not_at_all),
        cmocka_unit_test(equal_types_share_their_values),
        cmocka_unit_test(merged_types_hold_both),
        cmocka_unit_test(random_records_survive_a_merge),
        cmocka_unit_test(schemas_are_read_as_people_write_them),
        cmocka_unit_test(deep_types_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
