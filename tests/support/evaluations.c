#include "support/evaluations.h"

#include "support/test.h"

const char *first_result(const char *source, hr_expr_input input, bool path)
{
    hr_error error;
    g_autoptr(hr_expr) expr = hr_expr_compile(source, &error);
    if (!expr)
        return hr_arena_printf(input.arena, "invalid: %s", error.message);
    return evaluation_text((path ? hr_expr_evaluate_path : hr_expr_evaluate)(expr, &input), 0,
                           input.arena);
}

void assert_evaluations(const char *const cases[][2], size_t count, hr_expr_input input, bool path)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const char *actual = first_result(cases[i][0], input, path);
        const char *wanted = cases[i][1];
        bool fails = g_str_has_prefix(wanted, "error:") || g_str_has_prefix(wanted, "invalid:");
        if (fails ? !g_str_has_prefix(actual, wanted) : strcmp(actual, wanted) != 0) {
            print_error("%s gave \"%.300s\", not \"%s\"\n", cases[i][0], actual, wanted);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}
