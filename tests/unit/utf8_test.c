#include "base/utf8.h"
#include "support/test.h"

static void agrees_with_glib_at_every_edge(G_GNUC_UNUSED void **state)
{
    static const char edges[] = "a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xee"
                                "\xef\xf0\xf1\xf4\xf5\xff";
    const size_t count = strlen(edges);
    for (size_t code = 0; code < count * count * count * count; code++) {
        char text[] = "ab....cdefghijk";
        for (size_t i = 2, rest = code; i < 6; i++, rest /= count)
            text[i] = edges[rest % count];
        for (size_t size = 3; size < sizeof text; size += size < 6 ? 1 : 9)
            assert_int_equal(hr_is_utf8((hr_bytes){text, size}),
                             g_utf8_validate_len(text, size, NULL));
        /* Long text is checked in blocks, so this comes at each place in one. */
        char longer[200];
        size_t size = 64 + code % 131, at = code / 131 % (size - 3);
        memcpy((char *)memset(longer, 'a', size) + at, text + 2, 4);
        assert_int_equal(hr_is_utf8((hr_bytes){longer, size}),
                         g_utf8_validate_len(longer, size, NULL));
    }
    assert_true(hr_is_utf8((hr_bytes){"a\0b", 3}));
}

static void a_character_may_not_span_two_strings(G_GNUC_UNUSED void **state)
{
    assert_int_equal(hr_first_not_utf8("aé", (const int32_t[]){0, 1, 3, 3}, 3), 3);
    assert_int_equal(hr_first_not_utf8("aé", (const int32_t[]){0, 1, 2, 3}, 3), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_glib_at_every_edge),
        cmocka_unit_test(a_character_may_not_span_two_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
