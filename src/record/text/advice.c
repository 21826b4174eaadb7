#include "record/text/advice.h"

#include <glib.h>

static const char *const names[] = {
    "charset", "delimiter", "header",  "date-order", "decimal",    "empty-rows",
    "quotes",  "text",      "pattern", "records",    "skip-lines", NULL,
};

void hr_name_options(const hr_read_options *options, hr_error *error)
{
    if (!options->option_prefix)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    const char *rest = error->message;
    for (const char *at; (at = strstr(rest, "--"));) {
        g_string_append_len(out, rest, at - rest);
        size_t size = strspn(at + 2, G_CSET_a_2_z "-");
        g_autofree char *name = g_strndup(at + 2, size);
        bool known = (at == error->message || at[-1] == ' ') && g_strv_contains(names, name);
        g_string_append(out, known ? options->option_prefix : "--");
        g_string_append(out, known ? g_strdelimit(name, "-", '_') : name);
        rest = at + 2 + size;
    }
    g_strlcpy(error->message, g_string_append(out, rest)->str, sizeof error->message);
}

void hr_report_bad_row(const hr_read_options *options, hr_bad_row row)
{
    hr_error reason;
    hr_fail(&reason, "%s", row.reason);
    hr_name_options(options, &reason);
    row.reason = reason.message;
    options->bad_row(options->owner, &row);
}
