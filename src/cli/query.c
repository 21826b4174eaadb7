/* headrace query: SQL over files. Nothing is printed until the whole answer stands. */
#include "base/disk.h"
#include "base/text.h"
#include "cli/files.h"
#include "cli/formats.h"
#include "cli/options.h"
#include "cli/table.h"
#include "record/csv/csv.h"
#include "record/sql/sql.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_ROWS_SHOWN = 10000 /* on a terminal, since aligning them takes memory */
};

typedef struct file {
    int fd;
    hr_record_input input;
} file;

typedef struct job {
    const char *format_name;
    hr_read_options options;
    GPtrArray *files;
    bool misused; /* and told so already */

    hr_record_output output; /* for a pipe: to a draft */
    hr_write_options write_options;
    uint64_t escaped_count;
    void *writer;

    GPtrArray *cells; /* for a terminal: row by row from the header */
    char *alignment;
    uint64_t row_count;
} job;

static bool read_file(void *owner, void *into, size_t size, uint64_t at, hr_error *error)
{
    int code = hr_posix_disk.read(((file *)owner)->fd, into, size, at);
    return code == 0 || hr_fail_errno(error, code, "cannot read at byte %" PRIu64, at);
}

static void close_file(void *pointer)
{
    file *self = pointer;
    if (self->fd >= 0)
        close(self->fd);
    g_free(self);
}

static bool find_file(void *owner, const char *path, hr_sql_source *source, hr_error *error)
{
    job *self = owner;
    file *found = g_new(file, 1);
    g_ptr_array_add(self->files, found);
    found->input = (hr_record_input){.read = read_file, .owner = found};
    if ((found->fd = hr_cli_open_input(path, &found->input.size, error)) < 0)
        return false;
    *source = (hr_sql_source){hr_cli_find_format(self->format_name, path, "--from"), &found->input,
                              &self->options};
    self->misused = !source->format;
    return source->format;
}

static bool begin_csv(void *owner, const hr_field *schema, hr_error *error)
{
    job *self = owner;
    self->escaped_count = 0;
    return hr_draft_empty(self->output.owner, error) &&
           (self->writer =
                hr_csv_format.open_writer(schema, &self->output, &self->write_options, error));
}

static bool write_csv(void *owner, const hr_array *records, const bool *numeric G_GNUC_UNUSED,
                      hr_error *error)
{
    return hr_csv_format.write(((job *)owner)->writer, records, error);
}

static bool end_csv(void *owner, hr_error *error)
{
    job *self = owner;
    bool finished = hr_csv_format.finish(self->writer, error);
    hr_csv_format.close_writer(self->writer);
    return finished;
}

static bool print_csv(job *self, const char *text, hr_error *error)
{
    g_autoptr(hr_draft) draft = hr_draft_open("-", error);
    self->output = (hr_record_output){hr_draft_write, draft};
    const hr_sql_query query = {text, find_file, begin_csv, write_csv, end_csv, self};
    self->write_options.escaped_formulas = &self->escaped_count;
    if (!draft || !hr_sql_run(&query, error) || !hr_draft_publish(draft, error))
        return false;
    hr_cli_tell_of_escaped_formulas(self->escaped_count);
    return true;
}

static void keep_cell(job *self, hr_bytes text)
{
    GString *cell = g_string_new(NULL);
    hr_append_printable(cell, text);
    g_ptr_array_add(self->cells, g_string_free(cell, false));
}

static bool begin_table(void *owner, const hr_field *schema, hr_error *error G_GNUC_UNUSED)
{
    job *self = owner;
    g_ptr_array_set_size(self->cells, 0);
    g_free(self->alignment);
    self->alignment = g_strnfill(schema->child_count, 'l');
    self->row_count = 0;
    for (size_t i = 0; i < schema->child_count; i++)
        keep_cell(self, hr_bytes_of(schema->children[i].name));
    return true;
}

static bool keep_rows(void *owner, const hr_array *records, const bool *numeric,
                      hr_error *error G_GNUC_UNUSED)
{
    job *self = owner;
    for (size_t row = 0; row < records->length && self->row_count + row < MOST_ROWS_SHOWN; row++)
        for (size_t i = 0; self->alignment[i]; i++) {
            const hr_array *column = &records->children[i];
            self->alignment[i] = numeric[i] ? 'r' : 'l';
            keep_cell(self, hr_array_is_null(column, row) ? hr_bytes_of("NULL")
                                                          : hr_array_bytes(column, row));
        }
    self->row_count += records->length;
    return true;
}

static bool print_table(job *self, const char *text, hr_error *error)
{
    g_autoptr(GPtrArray) cells = self->cells = g_ptr_array_new_with_free_func(g_free);
    const hr_sql_query query = {text, find_file, begin_table, keep_rows, .owner = self};
    bool answered = hr_sql_run(&query, error);
    g_autofree char *alignment = self->alignment;
    if (!answered)
        return false;
    hr_table *table = hr_table_new(alignment);
    for (size_t i = 0; i < cells->len; i++)
        hr_table_add_text(table, cells->pdata[i]);
    hr_table_finish(table);
    if (self->row_count > MOST_ROWS_SHOWN)
        printf("(the first %d of %" PRIu64 " rows; a pipe or a file gets them all)\n",
               MOST_ROWS_SHOWN, self->row_count);
    return true;
}

int hr_command_query(int argc, char **argv)
{
    g_auto(hr_cli_reading) reading = {0};
    g_autofree char *formulas = NULL;
    const hr_cli_syntax syntax = {
        .operands = "SQL",
        .summary = "Runs one SELECT over files, which it names in quotes: select * from 'a.orc'\n"
                   "Prints a table on a terminal, and CSV anywhere else.",
        .options = (const GOptionEntry[]){hr_cli_formulas_option(&formulas), {0}},
        .more_options = hr_cli_reading_group(&reading),
    };
    g_auto(GStrv) operands = hr_cli_parse(&syntax, argc, argv);
    if (!operands)
        return HR_EXIT_USAGE;
    if (g_strv_length(operands) != 1 || !*operands[0])
        return hr_cli_usage_error("give one query, in quotes: \"select * from 'a.csv'\"");

    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(close_file);
    job self = {.format_name = reading.format, .options = reading.options, .files = files};
    self.write_options.formulas = formulas;
    if (!hr_cli_check_reading(&self.options) || !hr_cli_check_formulas(formulas))
        return HR_EXIT_USAGE;
    hr_error error;
    if ((isatty(STDOUT_FILENO) ? print_table : print_csv)(&self, operands[0], &error))
        return EXIT_SUCCESS;
    return self.misused ? HR_EXIT_USAGE : hr_cli_fail("%s", error.message);
}
