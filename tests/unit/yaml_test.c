#include "support/test.h"

#include "model/yaml.h"

static char *rewrite(const char *text)
{
    g_autoptr(hr_problems) problems = hr_problems_new();
    g_autoptr(hr_definition) definition = hr_yaml_read("f", text, problems);
    return hr_problems_errors(problems) ? hr_problems_text(problems) : hr_yaml_write(definition);
}

static void assert_gives(const char *text, const char *expected)
{
    g_autofree char *result = rewrite(text);
    assert_contains(result, expected);
}

static void merges_without_overriding(void **state)
{
    (void)state;
    assert_gives("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}",
                 "c:\n  x: 3\n  y: 1\n  z: 2\n");
    assert_gives("a: {<<: 1}", "f:1: error: \"<<\" merges only maps");
    assert_gives("a: &base 1\nb: *bsae", "f:2: error: no finished value above has the anchor "
                                         "\"&bsae\"; did you mean \"base\"?");
    assert_gives("a: &a [*a]", "no finished value");
}

static void names_common_slips(void **state)
{
    (void)state;
    assert_gives("a: 1\r\nb: 2\r\na: 3\r\n", "f:3: error: \"a\" is already on line 1");
    assert_gives("a:\n\tb: 1", "indent with spaces");
    assert_gives("a: \"\\d\"", "single quotes");
    assert_gives("a: 'x\nb: 1", "close the quotes");
    assert_gives("a: {b: ${c}}", "put quotes around a value that has ${...}");
    assert_gives("a: 1\n---\nb: 2", "f:3: error: a second YAML document");
    assert_gives("---\na: 1\n---\n", "a: 1\n");
    assert_gives("a: 1\nb: caf\xE9\n", "f:2: error: ");
    assert_gives("a:\n  b:\u00a01", "f:2: error: YAML does not take a no-break space");
    assert_gives("a: '\u00a0'", "a: \"\u00a0\"");
    assert_gives("```yaml\na: 1\n```", "code fence");
    assert_gives("a: !env X", "tags are not supported");
    assert_gives("a: \"\\0\"", "NUL");
}

static void finds_parameters_read_as_comments(void **state)
{
    (void)state;
    const char *const slips[] = {"b: #{x}", "b: hello #{x}", "b: {c: #{x}}", "b: [1, #{x}]"};
    for (size_t i = 0; i < G_N_ELEMENTS(slips); i++) {
        g_autofree char *text = g_strconcat("a: \u00e9\u4e16\U0001F600\r\n", slips[i], NULL);
        assert_gives(text, "f:2: error: YAML reads an unquoted #{...} as a comment");
    }
    assert_gives("#{x}\na: b#{x} # see #{x}\nc: |\n  d: #{x}\n", "a: \"b#{x}\"\nc: \"d: #{x}\\n\"");
}

static void bounds_depth_and_aliases(void **state)
{
    (void)state;
    g_autofree char *deep = g_strnfill(1 << 20, '[');
    assert_gives(deep, "limit of 32 levels");
    g_autoptr(GString) wide = g_string_new("a0: &a0 x\n");
    g_autoptr(GString) tall = g_string_new("a0: &a0 x\n");
    for (int i = 0; i < 40; i++) {
        g_string_append_printf(wide, "a%d: &a%d [*a%d, *a%d, *a%d]\n", i + 1, i + 1, i, i, i);
        g_string_append_printf(tall, "a%d: &a%d [*a%d]\n", i + 1, i + 1, i);
    }
    assert_gives(wide->str, "limit of 32 MiB");
    assert_gives(tall->str, "limit of 32 levels");
}

static void any_text_survives_writing(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a",  " ",  "#",  "{",    "}",  ":",      "'",     "\"",
                                         "\\", "\n", "\t", "null", "~",  "<<",     "-",     "[",
                                         "*",  "&",  "\r", "\x01", "? ", "\u00e9", "\u2028"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 5); i > 0; i--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(hr_definition) written = hr_definition_new("f");
        hr_place place = written->root->place;
        hr_value *outer = hr_value_section(written, written->root, "a", place);
        hr_value_add_text(written, hr_value_section(written, outer, "b", place), text->str,
                          text->str, place);
        g_autofree char *yaml = hr_yaml_write(written);
        g_autoptr(hr_problems) problems = hr_problems_new();
        g_autoptr(hr_definition) read = hr_yaml_read("f", yaml, problems);
        assert_int_equal(hr_problems_errors(problems), 0);
        const hr_value *entry = read->root->first->first->first;
        assert_int_equal(entry->kind, HR_VALUE_TEXT);
        assert_string_equal(entry->key, text->str);
        assert_string_equal(entry->text, text->str);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_without_overriding),
        cmocka_unit_test(names_common_slips),
        cmocka_unit_test(finds_parameters_read_as_comments),
        cmocka_unit_test(bounds_depth_and_aliases),
        cmocka_unit_test(any_text_survives_writing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
