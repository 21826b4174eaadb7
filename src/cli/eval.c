/* headrace eval: prints the value of an expression. */
#include "base/arena.h"
#include "base/clock.h"
#include "cli/options.h"
#include "expr/expr.h"

#include <stdio.h>

/* The owner is a list of KEY=VALUE, in which each first equals sign has become a NUL. */
static hr_column attribute(const void *owner, const char *name, hr_arena *arena)
{
    (void)arena;
    const char *value = NULL;
    for (char *const *key = owner; key && *key; key++)
        if (g_str_equal(*key, name))
            value = *key + strlen(name) + 1;
    return hr_column_constant(hr_bytes_of(value));
}

static const char *attribute_name(const void *owner, size_t index)
{
    return owner ? ((char *const *)owner)[index] : NULL;
}

static int print_value(const char *source, char **attributes)
{
    hr_error error;
    hr_expr *expr = hr_expr_compile(source, &error);
    if (!expr)
        return hr_cli_fail("%s", error.message);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_expr_input input = {1,     attribute,          attributes,    arena,
                           arena, hr_clock_wall_ms(), attribute_name};
    hr_bytes value = hr_expr_evaluate_first(expr, &input, &error);
    hr_expr_free(expr);
    if (!value.data)
        return hr_cli_fail("%s", error.message);
    fwrite(value.data, 1, value.size, stdout);
    putchar('\n');
    return EXIT_SUCCESS;
}

int hr_command_eval(int argc, char **argv)
{
    g_auto(GStrv) attributes = NULL;
    const hr_cli_syntax syntax = {
        .operands = "EXPR",
        .summary = "Prints the value of an expression, such as '${host:toUpper()}'.",
        .options =
            (const GOptionEntry[]){
                {"attribute", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &attributes,
                 "Give an attribute a value; repeat it for more", "KEY=VALUE"},
                {0},
            },
    };
    g_auto(GStrv) operands = hr_cli_parse(&syntax, argc, argv);
    if (!operands)
        return HR_EXIT_USAGE;
    if (g_strv_length(operands) != 1)
        return hr_cli_usage_error("eval takes one expression; put it in single quotes");
    for (char **pair = attributes; pair && *pair; pair++) {
        char *equals = strchr(*pair, '=');
        if (!equals || equals == *pair)
            return hr_cli_usage_error("-a takes KEY=VALUE, not \"%s\"", *pair);
        *equals = '\0';
    }
    return print_value(operands[0], attributes);
}
