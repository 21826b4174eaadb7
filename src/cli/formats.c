#include "cli/formats.h"

#include "cli/options.h"

#include <inttypes.h>
#include <stdio.h>

static bool names_compression(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot &&
           g_strv_contains((const char *[]){".gz", ".zst", ".bz2", ".xz", ".zip", NULL}, dot);
}

const hr_record_format *hr_cli_find_format(const char *name, const char *path, const char *option)
{
    bool writes = g_str_equal(option, "--to");
    if ((writes || !name) && names_compression(path)) {
        hr_cli_usage_error("%s is compressed as a whole; use a pipe, with - for the file and %s",
                           path, option);
        return NULL;
    }
    const char *dot = strrchr(path, '.');
    g_autofree char *wanted = g_ascii_strdown(name ? name : dot ? dot + 1 : "", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const hr_record_format *const *format = hr_record_formats; *format; format++) {
        if ((name && g_str_equal(wanted, (*format)->name)) ||
            ((*format)->extensions && g_strv_contains((*format)->extensions, wanted)))
            return *format;
        if (!writes || (*format)->open_writer)
            g_strv_builder_add(builder, (*format)->name);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autofree char *list = g_strjoinv(", ", names);
    if (name)
        hr_cli_unknown("format", name, (const char *const *)names);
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

GOptionGroup *hr_cli_reading_group(hr_cli_reading *reading)
{
    hr_read_options *text = &reading->options;
    const GOptionEntry entries[] = {
        HR_TEXT_OPTION("from", &reading->format, "The input's format (default: by its extension)",
                       "FORMAT"),
        HR_TEXT_OPTION("charset", &text->charset, "The input's character set", "NAME"),
        HR_TEXT_OPTION("delimiter", &text->delimiter, "What separates the input's fields", "CHAR"),
        HR_TEXT_OPTION("header", &text->header, "Whether the first row names the columns",
                       "yes|no"),
        HR_TEXT_OPTION("date-order", &text->date_order, "How to read 01/02/2024", "dmy|mdy"),
        HR_TEXT_OPTION("decimal", &text->decimal, "The decimal mark", ".|,"),
        HR_TEXT_OPTION("text", &text->text, "Keep these columns as strings", "NAME,..."),
        HR_TEXT_OPTION("empty-rows", &text->empty_rows, "What a row with no values is",
                       "skip|null"),
        HR_TEXT_OPTION("quotes", &text->quotes, "Whether quotes enclose fields", "yes|no"),
        HR_TEXT_OPTION("pattern", &text->pattern, "For --from regex: a named group for each column",
                       "REGEX"),
        HR_TEXT_OPTION("records", &text->records, "For JSON: the key whose array has the records",
                       "KEY"),
        {"skip-lines", 0, 0, G_OPTION_ARG_INT64, &text->skip_lines, "Ignore the first lines", "N"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("reading", "", "", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

bool hr_cli_check_reading(const hr_read_options *options)
{
    static const char *const yes_or_no[] = {"yes", "no", NULL};
    if (options->skip_lines < 0) {
        hr_cli_usage_error("--skip-lines cannot be negative");
        return false;
    }
    return hr_cli_is_one_of("--header", options->header, yes_or_no) &&
           hr_cli_is_one_of("--quotes", options->quotes, yes_or_no) &&
           hr_cli_is_one_of("--empty-rows", options->empty_rows,
                            (const char *[]){"skip", "null", NULL}) &&
           hr_cli_is_one_of("--date-order", options->date_order,
                            (const char *[]){"dmy", "mdy", NULL}) &&
           hr_cli_is_one_of("--decimal", options->decimal, (const char *[]){".", ",", NULL});
}

void hr_cli_reading_clear(hr_cli_reading *reading)
{
    const hr_read_options *text = &reading->options;
    const char *owned[] = {reading->format,  text->charset, text->delimiter, text->header,
                           text->date_order, text->decimal, text->text,      text->empty_rows,
                           text->quotes,     text->pattern, text->records};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free((char *)owned[i]);
}

GOptionEntry hr_cli_formulas_option(char **formulas)
{
    return (GOptionEntry)HR_TEXT_OPTION(
        "formulas", formulas, "For CSV output: whether to put ' before formulas", "escape|keep");
}

bool hr_cli_check_formulas(const char *formulas)
{
    return hr_cli_is_one_of("--formulas", formulas, (const char *[]){"escape", "keep", NULL});
}

void hr_cli_tell_of_escaped_formulas(uint64_t count)
{
    if (count)
        fprintf(stderr,
                "headrace: put ' before %" PRIu64
                " of the values, which a spreadsheet would run as "
                "formulas; --formulas keep leaves them as they are\n",
                count);
}
