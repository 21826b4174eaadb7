#include "cli/formats.h"

#include "cli/options.h"

const hr_record_format *hr_cli_find_format(const char *name, const char *path, const char *option)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *wanted = g_ascii_strdown(name ? name : dot ? dot + 1 : "", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const hr_record_format *const *format = hr_record_formats; *format; format++) {
        if ((name && g_str_equal(wanted, (*format)->name)) ||
            ((*format)->extensions && g_strv_contains((*format)->extensions, wanted)))
            return *format;
        g_strv_builder_add(builder, (*format)->name);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autofree char *list = g_strjoinv(", ", names);
    if (name)
        hr_cli_unknown("format", name, (const char *const *)names);
    else if (g_str_equal(wanted, "gz") || g_str_equal(wanted, "zst"))
        hr_cli_usage_error("%s is compressed as a whole; use a pipe, with - for the file and %s",
                           path, option);
    else
        hr_cli_usage_error("the name %s does not tell its format; give %s, one of %s", path, option,
                           list);
    return NULL;
}

bool hr_cli_is_one_of(const char *option, const char *value, const char *const *allowed)
{
    if (!value || g_strv_contains(allowed, value))
        return true;
    g_autofree char *list = g_strjoinv(" or ", (char **)allowed);
    hr_cli_usage_error("%s is %s, not \"%s\"", option, list, value);
    return false;
}

bool hr_cli_check_reading(const hr_read_options *options)
{
    return hr_cli_is_one_of("--header", options->header, (const char *[]){"yes", "no", NULL}) &&
           hr_cli_is_one_of("--date-order", options->date_order,
                            (const char *[]){"dmy", "mdy", NULL}) &&
           hr_cli_is_one_of("--decimal", options->decimal, (const char *[]){".", ",", NULL});
}
