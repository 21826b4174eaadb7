#include "support/test.h"

#include <glib.h>

void assert_bytes_equal(hr_bytes actual, const char *expected)
{
    if (!expected) {
        assert_null(actual.data);
        return;
    }
    assert_non_null(actual.data);
    g_autofree char *text = g_strndup(actual.data, actual.size);
    assert_string_equal(text, expected);
    assert_int_equal(actual.size, strlen(expected));
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text ? text : "(nothing)");
}

unsigned count_occurrences(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
