/* The function library, family by family. The evaluator itself is in expr_test.c. */
#include "support/test.h"

#include "support/evaluations.h"

static hr_arena *arena;

static const char *const attributes[][2] = {
    {"a.1", "10"},
    {"a.2", "x"},
    {"zero", "0"},
    {"huge", "2000000000"},
    {"empty", ""},
    {"wide", "é😀"},
    {"list", ",a,,b,a,"},
    {"template", "${a.1:plus(1)} $${a.2}"},
    {"loop", "${loop:evaluateELString()}"},
    {"iso", "2024-02-29T23:59:59.123456789+01:00"},
    {"json",
     "{\"id\": 12345678901234567890123, \"price\": 1.10, \"no\": null, \"a b\": \"\\u00e9\","
     " \"tags\": [\"x\"], \"items\": [{\"n\": 1, \"s\": \"Ab\"}, {\"n\": 2.5, \"s\": \"b\","
     " \"old\": true}, {\"n\": 4, \"t\": [1, 2]}]}"},
    {"small", "{\"a\": [1, 2.50], \"b\": {\"a\": \"\\/\"}}"},
};

static const char *result_with(const char *source, const char *text)
{
    table row = {1, {"a"}, {hr_column_constant(hr_bytes_of(text))}};
    return first_result(source, table_input(&row, arena), false);
}

static void many_values_are_reduced(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${allMatchingAttributes('zero', 'a\\..'):prepend(${zero}):join(' ')}", "00 010 0x"},
        {"${allDelineatedValues(${list}, ','):count():plus(1)}", "6"},
        {"${allDelineatedValues(${wide}, ''):join('|'):toUpper()}", "É|😀"},
        {"${allDelineatedValues(${none}, ','):count()} ${none:count()} ${zero:count()}", "0 0 1"},
        {"${allMatchingAttributes('none'):notNull()}", "false"},
        {"${anyDelineatedValue('1,0', ','):math('floorDiv', 1):gt(0)}", "true"},
        {"${anyDelineatedValue('z', ','):fromRadix(2):gt(0)}", "error: fromRadix: 'z'"},
        {"${anyDelineatedValue('1,z', ','):fromRadix(2):gt(0)}", "true"},
        {"${allAttributes('a.1'):trim()}",
         "invalid: column 30 of the expression: allAttributes gives many"},
        {"${allDelineatedValues(${zero:repeat(2000000)}, ''):count()}",
         "error: the text has more than a million"},
    };
    assert_evaluations(cases, G_N_ELEMENTS(cases), ONE_ROW(attributes, arena), false);
}

static void texts_are_escaped_and_padded(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${wide:append('/\\n'):escapeJson()}", "\\u00E9\\uD83D\\uDE00\\/\\n"},
        {"${literal('\\ud83dx\\q'):unescapeJson()}", "\xef\xbf\xbdxq"},
        {"${zero:prepend('\\u1'):unescapeJson()}", "error: unescapeJson"},
        {"${literal('\\'\x01\x7f<é'):escapeXml()} ${literal('\\'é€'):escapeHtml3()}",
         "&apos;&#127;&lt;é '&eacute;€"},
        {"${literal('&#233;&#xE9;&eacute;&apos;&#xD800;&amp;lt;&'):unescapeXml()}",
         "éé&eacute;'&#xD800;&lt;&"},
        {"${list:escapeCsv()} ${zero:escapeCsv()}${none:escapeCsv():isNull()}",
         "\",a,,b,a,\" 0false"},
        {"${literal('a+b%2f%C3%A9'):urlDecode()} ${literal('~* '):urlEncode()}", "a b/é %7E*+"},
        {"${zero:prepend('%'):urlDecode()}", "error: urlDecode: the % at byte 1"},
        {"${literal('YQ'):base64Decode()}${literal('YWI='):base64Decode()}", "aab"},
        {"${list:base64Decode()}", "error: base64Decode"},
        {"${zero:base64Decode()}", "error: base64Decode"},
        {"${wide:padLeft(6, 'é-')} ${zero:padRight(2, '')} ${zero:padLeft(${none})}", "é-éé😀 0_ 0"},
        {"${zero:padLeft(${huge})}", "error: the expression builds a text of more than 16 MiB"},
        {"${wide:repeat(9223372036854775807)}", "error: the expression builds a text"},
        {"${empty:repeat(${huge})}", ""},
        {"${wide:repeat(${zero})}", "error: repeat: the count"},
        {"${literal('aé«bé«écéd'):getDelimitedField(2, 'é', '«', '~', true)}", "bé"},
        {"${list:getDelimitedField(1, '\"')}", "error: getDelimitedField: the delimiter"},
        {"${empty:hash('md2')}", "8350e5a3e24c153df2275c9f80692773"},
        {"${zero:hash('CRC')}", "invalid: column 8 of the expression: unknown hash"},
        {"${zero:UUID5('1234')}", "error: UUID5: the namespace"},
        {"${zero:replaceByPattern('1:a, 0:http://b')}", "http://b"},
        {"${zero:replaceByPattern('a')}", "invalid: column 8 of the expression: 'a' has no colon"},
        {"${getUri('https', 'u:p@', 'h.example', 81, '/a b?', 'k=é #', '%')}",
         "https://u:p%40@h.example:81/a%20b%3F?k=é%20%23#%25"},
        {"${getUri('http', null, '::1', -1, null, null, null)}", "http://[::1]"},
        {"${getUri('http', null, ${list}, -1, '/', null, null)}", "error: getUri: the host"},
        {"${getUri('http', null, 'h', -1, ${zero}, null, null)}", "error: getUri: the path"},
        {"${thread():startsWith('expr_functions')}", "true"},
        {"${getStateValue('n')}", "error: getStateValue: only an UpdateAttribute"},
    };
    assert_evaluations(cases, G_N_ELEMENTS(cases), ONE_ROW(attributes, arena), false);
}

static void numbers_follow_java(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${literal(-255):toRadix(16, 5)} ${zero:toRadix(2)} ${literal('-Z'):fromRadix(36)}",
         "-00ff 0 -35"},
        {"${literal(-9223372036854775808):toRadix(16)}", "-8000000000000000"},
        {"${zero:toRadix(37)}", "error: toRadix: the radix"},
        {"${zero:toRadix(2, ${huge})}", "error: the expression builds"},
        {"${a.1:math('pow', 2)} ${a.1:math('log10')} ${a.1:math('min', 2.5)}", "100.0 1.0 2.5"},
        {"${literal(-2.5):math('round')} ${literal(2.5):math('rint')} ${a.1:math('scalb', 2)}",
         "-2 2.0 40.0"},
        {"${a.1:math('floorMod', -3)} ${a.1:math('floorDiv', -3)} ${a.1:math('ceilDiv', 3)} "
         "${a.1:math('ceilMod', 3)}",
         "-2 -4 4 -2"},
        {"${a.1:math('getExponent')} ${literal(1):math('ulp')} ${literal(-3):math('signum')}",
         "3 2.220446049250313E-16 -1.0"},
        {"${literal(180):math('toRadians')} ${a.2:math('abs')}", "3.141592653589793 "},
        {"${a.1:math('floorMod', ${zero})}", "error: math: the divisor is zero"},
        {"${huge:math('multiplyExact', 9000000000)}", "error: math: multiplyExact overflows"},
        {"${a.1:math('pow')}", "error: math: pow takes a second number"},
        {"${a.1:math('exit')}", "invalid: column 7 of the expression: math has no method"},
    };
    assert_evaluations(cases, G_N_ELEMENTS(cases), ONE_ROW(attributes, arena), false);
}

static void instants_keep_their_nanoseconds(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${iso:toInstant()} ${zero:toInstant()}",
         "2024-02-29T22:59:59.123456789Z 1970-01-01T00:00:00Z"},
        {"${iso:toMicros()} ${iso:toNanos()}", "1709247599123456 1709247599123456789"},
        {"${zero:minusInstantDuration('1000 nanoseconds')}", "1969-12-31T23:59:59.999999Z"},
        {"${iso:formatInstant('QQQ Q e eee A n SSSS', 'UTC')}",
         "Q1 1 5 Thu 82799123 123456789 1234"},
        {"${literal('Tue, 3 Jun 2008 11:05:30 GMT'):toInstant()}", "2008-06-03T11:05:30Z"},
        {"${literal('2008-06-03T11:05-02:00'):toInstant():toNumber()}", "1212498300000"},
        {"${zero:plusInstantDuration('300 years'):toNanos()}", "error: toNanos"},
        {"${zero:plusDuration('9000 years')}", "error: plusDuration: the result is outside"},
        {"${zero:minusDuration('10000 years')}", "error: minusDuration: the result is outside"},
        {"${zero:plusDuration('99999999999999999999 days')}",
         "invalid: column 8 of the expression: the duration"},
        {"${zero:plusDuration('1 Monday')}",
         "invalid: column 8 of the expression: '1 Monday' is no duration"},
        {"${wide:toMicros()}", "error: attribute 'wide' is 'é😀', which is not a time"},
        /* Into the hour that Berlin repeats, from the winter side; and into the one it skips. */
        {"${literal(1698629400000):minusDuration('1 day', 'Europe/Berlin'):format('dd HH:mm X', "
         "'Europe/Berlin')}",
         "29 02:30 +01"},
        {"${literal(1679707800000):plusDuration('1 day', 'Europe/Berlin'):format('dd HH:mm', "
         "'Europe/Berlin')}",
         "26 03:30"},
        {"${allDelineatedValues('19700102,197001020100,19700102.5', "
         "','):toDate('yyyyMMdd[HHmm][.S]', 'UTC'):toNumber():join(' ')}",
         "86400000 90000000 86400500"},
        {"${zero:format(\"'['HH[:mm[:ss]]']'\", 'UTC')}", "[00:00:00]"},
    };
    assert_evaluations(cases, G_N_ELEMENTS(cases), ONE_ROW(attributes, arena), false);
}

static void json_paths_select(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"$.id", "12345678901234567890123"},
        {"price", "1.10"},
        {"$['a b']", "é"},
        {"$.no", ""},
        {"$.absent.deeper", ""},
        {"$..absent", "[]"},
        {"$.tags", "x"},
        {"$['price', 'no']", "{\"price\":1.10,\"no\":null}"},
        {"$.items[-1].t", "[1,2]"},
        {"$.items[2,0].n", "[4,1]"},
        {"$.items[1:].n", "[2.5,4]"},
        {"$.items[:-2].*", "[1,\"Ab\"]"},
        {"$..s", "[\"Ab\",\"b\"]"},
        {"$..[?(@.n >= 2.5)].n", "[2.5,4]"},
        {"$.items[?(@.n < $.price || (@.s && !@.old))].n", "1"},
        {"$.items[?(@.s != 'b')].n", "[1,4]"},
        {"$.items[?(@.s =~ /a./i)].n", "1"},
        {"$.items[?(@.n in [1, 4.0] && @.s nin ['Ab'])].n", "4"},
        {"$.items[?(@.t contains 2 && @.t subsetof [1,2,3] && @.t anyof [2] && @.t noneof [3])].n",
         "4"},
        {"$.items[?(@.t size 2 && @.t empty false && @.t == [1,2] && @.t.length() > 1)].n", "4"},
        {"$.items.length()", "3"},
        {"$.items[*].length()", "[2,3,2]"},
        {"$.items[0].keys()", "[\"n\",\"s\"]"},
        {"$..n.sum()", "7.5"},
        {"$.items[2].t.avg()", "1.5"},
        {"$.items[2].t.stddev()", "0.5"},
        {"$.items[2].t.last()", "2"},
        {"$.items[", "invalid: column 8 of the expression: JSON path '$.items[', at position 9"},
        {"$.items.sort()", "invalid: column 8"},
        {"$[?(@.a = 1)]", "invalid: column 8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *const one[][2] = {
            {hr_arena_printf(arena, "${json:jsonPath(\"%s\")}", cases[i][0]), cases[i][1]}};
        assert_evaluations(one, 1, ONE_ROW(attributes, arena), false);
    }
}

static void json_edits_change_nothing_else(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${small:jsonPathDelete('$.a[0]')}", "{\"a\":[2.50],\"b\":{\"a\":\"\\/\"}}"},
        {"${small:jsonPathDelete('$..a')}", "{\"b\":{}}"},
        {"${small:jsonPathSet('$.absent', 1)}", "{\"a\":[1,2.50],\"b\":{\"a\":\"\\/\"}}"},
        {"${small:jsonPathSet('$.*', ${zero})}", "{\"a\":\"0\",\"b\":\"0\"}"},
        {"${small:jsonPathAdd('$.a', true):jsonPathAdd('$.a', ${none}):jsonPath('$.a')}",
         "[1,2.50,true,null]"},
        {"${small:jsonPathPut('$', 'a', 1.5):jsonPathPut('$.b', 'c', '\"')}",
         "{\"a\":1.5,\"b\":{\"a\":\"\\/\",\"c\":\"\\\"\"}}"},
        {"${small:jsonPathAdd('$.b', 1)}", "error: jsonPathAdd: the path names something"},
        {"${small:jsonPathDelete('$')}", "error: jsonPathDelete: the whole document"},
        {"${list:jsonPath('$')}", "error: jsonPath: the subject is not JSON, at byte 1"},
        {"${anyDelineatedValue('[1,] [01] {\"a\"} [1]] [\"\\x\"] [\"\\u12\"] [1.] [,1]', ' "
         "'):isJson()}",
         "false"},
        {"${literal('['):repeat(${a.1}):repeat(99):isJson()}",
         "error: isJson: the JSON nests more"},
        {"${zero:padLeft(200, '['):padRight(399, ']'):jsonPath('$..*..*..*..*..*')}",
         "error: jsonPath: the JSON path needs too many steps"},
    };
    assert_evaluations(cases, G_N_ELEMENTS(cases), ONE_ROW(attributes, arena), false);
}

static void decoding_undoes_encoding(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", " ",  "\"", "'",    "\\",   "/",
                                         ",", "\n", "&",  "amp;", "%",    "+",
                                         "é", "€",  "😀",  "\xff", "\x7f", "u0041"};
    static const char *const sources[] = {
        "${a:escapeJson():unescapeJson()}",
        "${a:escapeXml():unescapeXml()}",
        "${a:escapeCsv():unescapeCsv()}",
        "${a:escapeHtml3():unescapeHtml3()}",
        "${a:escapeHtml4():unescapeHtml4()}",
        "${a:urlEncode():urlDecode()}",
        "${a:base64Encode():base64Decode()}",
        "${literal('{}'):jsonPathPut('$', ${a}, ${a}):jsonPath('$.*')}",
        "${allDelineatedValues(${a:append('.')}, ','):join(','):substringBeforeLast('.')}",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 12); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
            assert_string_equal(result_with(sources[i], text->str), text->str);
    }
}

static size_t count_distinct(const char *source, size_t rows)
{
    table batch = {rows, {"a"}, {hr_column_constant(hr_bytes_of("${UUID()}"))}};
    hr_expr_input input = table_input(&batch, arena);
    g_autoptr(hr_expr) expr = hr_expr_compile(source, &(hr_error){0});
    hr_evaluation result = hr_expr_evaluate_path(expr, &input);
    assert_null(result.errors);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t row = 0; row < rows; row++)
        g_hash_table_add(seen, (char *)evaluation_text(result, row, arena));
    return g_hash_table_size(seen);
}

static void each_row_draws_its_own_value(void **state)
{
    (void)state;
    static const char *const sources[] = {
        "${UUID()}",
        "${random()}",
        "${nextInt()}",
        "${math('random')}",
        "${a:append(${UUID():toUpper()})}",
        "${a:evaluateELString()}",
        "${allAttributes('a', 'b'):append(${nextInt()}):join('')}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        assert_int_equal(count_distinct(sources[i], 500), 500);
    assert_int_equal(count_distinct("${literal('x'):repeat(2, 4)}", 500), 3);
    assert_int_equal(count_distinct("${random():ge(0)}${math('random'):lt(1)}", 500), 1);
}

static const char *evaluated(const char *start, const char *part, int count, const char *end)
{
    g_autoptr(GString) text = g_string_new(start);
    for (int i = 0; i < count; i++)
        g_string_append(text, part);
    for (int i = 0; i < count; i++)
        g_string_append(text, end);
    return result_with("${a:evaluateELString()}", text->str);
}

static void text_from_attributes_is_evaluated_within_bounds(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${template:evaluateELString()}${none:evaluateELString()}", "11 ${a.2}"},
        {"${loop:evaluateELString()}", "error: in the text given to evaluateELString: it cannot"},
    };
    assert_evaluations(cases, G_N_ELEMENTS(cases), ONE_ROW(attributes, arena), false);
    assert_contains(evaluated("${a}", "x", 70000, ""), "longer than 64 KiB");
    assert_contains(evaluated("", "${b}", 2000, ""), "more than 1000 calls");
    assert_contains(evaluated("", "${a:padLeft(9000000):length()}", 9, ""), "more than 32 MiB");
    assert_contains(evaluated("${literal('x'):repeat(9000000)", ":trim()", 200, "}"),
                    "more than 32 MiB");
    g_autoptr(GString) nested = g_string_new("true");
    for (int depth = 0; depth < 60; depth++)
        g_string_append(g_string_prepend(nested, "${allAttributes('a', 'a'):notNull():and("), ")}");
    assert_contains(evaluated(nested->str, "", 0, ""), "more than 32 MiB");
}

int main(void)
{
    g_autoptr(hr_arena) owned = arena = hr_arena_new(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_values_are_reduced),
        cmocka_unit_test(texts_are_escaped_and_padded),
        cmocka_unit_test(numbers_follow_java),
        cmocka_unit_test(instants_keep_their_nanoseconds),
        cmocka_unit_test(json_paths_select),
        cmocka_unit_test(json_edits_change_nothing_else),
        cmocka_unit_test(decoding_undoes_encoding),
        cmocka_unit_test(each_row_draws_its_own_value),
        cmocka_unit_test(text_from_attributes_is_evaluated_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
