/* headrace check: reports every problem, and starts nothing. */
#include "cli/load.h"
#include "cli/options.h"

#include <stdio.h>

int hr_command_check(int argc, char **argv)
{
    g_auto(hr_load_options) options = {0};
    const hr_cli_syntax syntax = {
        .operands = "FILE...",
        .summary = "Reports every problem in the files, and exits 1 if they cannot run. What a\n"
                   "deployment supplies (parameter values, secrets, mappings) is only a warning.",
        .options = (const GOptionEntry[]){{0}},
        .more_options = hr_load_option_group(&options),
    };
    g_auto(GStrv) files = hr_cli_parse(&syntax, argc, argv);
    if (!files)
        return HR_EXIT_USAGE;
    if (!files[0])
        return hr_cli_usage_error("check takes at least one file");
    g_autoptr(hr_plan) plan = hr_cli_check_plan(files, &options);
    if (!plan)
        return EXIT_FAILURE;
    printf("ok: %zu processor%s\n", plan->processor_count, plan->processor_count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}
