/* headrace convert: records from one file format to another. */
#include "record/convert.h"
#include "base/disk.h"
#include "base/text.h"
#include "cli/files.h"
#include "cli/formats.h"
#include "cli/options.h"
#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct job {
    int input;
    hr_progress progress;
    hr_draft *output, *bad_rows;
    uint64_t bad_count;
    hr_error bad_rows_error; /* if they could not be saved */
} job;

/* The options' texts, which GLib allocates. */
typedef struct choices {
    char *from, *to, *compression, *bad_rows, *out_delimiter;
    char *charset, *delimiter, *header, *date_order, *decimal, *pattern, *empty_rows, *quotes,
        *text;
} choices;

static void choices_clear(choices *chosen)
{
    char *texts[] = {
        chosen->from,          chosen->to,      chosen->compression, chosen->bad_rows,
        chosen->out_delimiter, chosen->charset, chosen->delimiter,   chosen->header,
        chosen->date_order,    chosen->decimal, chosen->pattern,     chosen->empty_rows,
        chosen->quotes,        chosen->text};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(choices, choices_clear)

static bool read_input(void *owner, void *into, size_t size, uint64_t at, hr_error *error)
{
    job *self = owner;
    int code = hr_posix_disk.read(self->input, into, size, at);
    hr_progress_add(&self->progress, size);
    return code == 0 || hr_fail_errno(error, code, "cannot read at byte %" PRIu64, at);
}

static void save_bad_row(void *owner, const hr_bad_row *row)
{
    job *self = owner;
    g_autoptr(GString) entry = g_string_new(NULL);
    g_string_printf(entry, "line %" PRIu64 ": ", row->line);
    hr_append_printable(entry, hr_bytes_of(row->reason));
    g_string_append_c(entry, '\n');
    g_string_append_len(entry, row->text.data, (gssize)row->text.size);
    if (entry->str[entry->len - 1] != '\n' || row->text.size == 0)
        g_string_append_c(entry, '\n');
    if (!self->bad_rows_error.code)
        hr_draft_write(self->bad_rows, (hr_bytes){entry->str, entry->len}, &self->bad_rows_error);
    self->bad_count++;
}

static bool start_again(void *owner, hr_error *error)
{
    job *self = owner;
    self->progress.done_bytes = self->bad_count = 0;
    return hr_draft_empty(self->output, error) &&
           (!self->bad_rows || hr_draft_empty(self->bad_rows, error));
}

static bool check_choices(const choices *chosen, const hr_record_format *to)
{
    if (!to->open_writer || (chosen->compression && !to->compressions)) {
        hr_cli_usage_error("%s %s", to->name,
                           to->open_writer ? "has no compression of its own" : "can only be read");
        return false;
    }
    return hr_cli_is_one_of("--compression", chosen->compression, to->compressions);
}

static int convert(hr_conversion *conversion, job *self, char **paths, const char *bad_rows_path)
{
    hr_error error;
    g_autoptr(hr_draft) output = self->output = hr_draft_open(paths[1], &error);
    if (!output)
        return hr_cli_fail("%s", error.message);
    g_autoptr(hr_draft) bad_rows = self->bad_rows =
        bad_rows_path ? hr_draft_open(bad_rows_path, &error) : NULL;
    if (bad_rows_path && !bad_rows)
        return hr_cli_fail("%s", error.message);

    conversion->output = (hr_record_output){hr_draft_write, output};
    conversion->read_options.bad_row = bad_rows ? save_bad_row : NULL;
    self->progress = hr_progress_start(conversion->input.size);
    bool converted = hr_convert_records(conversion, &error);
    hr_progress_end(&self->progress);
    if (!converted)
        return hr_cli_fail("%s: %s", paths[conversion->failed_writing], error.message);
    if (self->bad_rows_error.code)
        return hr_cli_fail("%s", self->bad_rows_error.message);
    if ((bad_rows && !hr_draft_publish(bad_rows, &error)) || !hr_draft_publish(output, &error))
        return hr_cli_fail("%s", error.message);
    if (self->bad_count)
        fprintf(stderr,
                "headrace: converted %" PRIu64 " and set aside %" PRIu64 " of the rows; see %s\n",
                conversion->records, self->bad_count, bad_rows_path);
    return EXIT_SUCCESS;
}

int hr_command_convert(int argc, char **argv)
{
    g_auto(choices) chosen = {0};
    gint64 skip_lines = 0;
    gboolean one_thread = false;
#define TEXT(name, place, help, value)                        \
    {                                                         \
        name, 0, 0, G_OPTION_ARG_FILENAME, place, help, value \
    }
    const GOptionEntry options[] = {
        TEXT("from", &chosen.from, "The input's format (default: by its extension)", "FORMAT"),
        TEXT("to", &chosen.to, "The output's format (default: by its extension)", "FORMAT"),
        TEXT("compression", &chosen.compression, "The output's codec", "NAME"),
        TEXT("out-delimiter", &chosen.out_delimiter, "What separates the output's fields", "CHAR"),
        TEXT("bad-rows", &chosen.bad_rows, "Put bad rows here and go on, instead of failing",
             "FILE"),
        TEXT("charset", &chosen.charset, "The input's character set", "NAME"),
        TEXT("delimiter", &chosen.delimiter, "What separates the input's fields", "CHAR"),
        TEXT("header", &chosen.header, "Whether the first row names the columns", "yes|no"),
        TEXT("date-order", &chosen.date_order, "How to read 01/02/2024", "dmy|mdy"),
        TEXT("decimal", &chosen.decimal, "The decimal mark", ".|,"),
        TEXT("text", &chosen.text, "Keep these columns as strings", "NAME,..."),
        TEXT("empty-rows", &chosen.empty_rows, "What a row with no values is", "skip|null"),
        TEXT("quotes", &chosen.quotes, "Whether quotes enclose fields", "yes|no"),
        TEXT("pattern", &chosen.pattern, "For --from regex: a named group for each column",
             "REGEX"),
        {"skip-lines", 0, 0, G_OPTION_ARG_INT64, &skip_lines, "Ignore the first lines", "N"},
        {"one-thread", 0, 0, G_OPTION_ARG_NONE, &one_thread, "Do not read and write at once"},
        {0},
    };
    const hr_cli_syntax syntax = {
        .operands = "IN OUT",
        .summary = "Converts records between formats. OUT appears only if all went well.\n"
                   "- is standard input or output.",
        .options = options,
    };
    g_auto(GStrv) paths = hr_cli_parse(&syntax, argc, argv);
    if (!paths)
        return HR_EXIT_USAGE;
    if (g_strv_length(paths) != 2 || skip_lines < 0)
        return hr_cli_usage_error(skip_lines < 0 ? "--skip-lines cannot be negative"
                                                 : "name an input and an output");

    job self = {0};
    hr_conversion conversion = {
        .from = hr_cli_find_format(chosen.from, paths[0], "--from"),
        .input = {.read = read_input, .owner = &self},
        .read_options = {.owner = &self,
                         .charset = chosen.charset,
                         .delimiter = chosen.delimiter,
                         .header = chosen.header,
                         .date_order = chosen.date_order,
                         .decimal = chosen.decimal,
                         .pattern = chosen.pattern,
                         .empty_rows = chosen.empty_rows,
                         .quotes = chosen.quotes,
                         .text = chosen.text,
                         .skip_lines = skip_lines},
        .write_options = {chosen.compression, chosen.out_delimiter},
        .one_thread = one_thread,
        .start_again = start_again,
        .owner = &self,
    };
    if (!conversion.from || !(conversion.to = hr_cli_find_format(chosen.to, paths[1], "--to")) ||
        !check_choices(&chosen, conversion.to) || !hr_cli_check_reading(&conversion.read_options))
        return HR_EXIT_USAGE;

    hr_error error;
    if ((self.input = hr_cli_open_input(paths[0], &conversion.input.size, &error)) < 0)
        return hr_cli_fail("%s", error.message);
    int status = convert(&conversion, &self, paths, chosen.bad_rows);
    close(self.input);
    return status;
}
