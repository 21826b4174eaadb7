#include "record/csv/csv.h"

#include "record/csv/dialect.h"
#include "record/csv/marks.h"
#include "record/csv/split.h"
#include "record/text/table.h"

static bool split(void *splitter, hr_text_source *source, hr_rows *rows, bool *ended,
                  hr_error *error)
{
    return hr_csv_split(splitter, source, HR_TEXT_CHUNK_BYTES, rows, ended, error);
}

static void free_splitter(void *splitter)
{
    hr_csv_splitter_clear(splitter);
    g_free(splitter);
}

/* Excel takes the delimiter from a first line such as `sep=;`. */
static bool take_hint(hr_table_layout *layout, char *delimiter, hr_error *error)
{
    hr_bytes text;
    if (!hr_text_peek(layout->source, 8, &text, error))
        return false;
    hr_bytes line = hr_text_take_line(&text);
    if (line.size == 7 && line.data[0] == '"' && line.data[6] == '"')
        line = (hr_bytes){line.data + 1, 5};
    if (line.size != 5 || g_ascii_strncasecmp(line.data, "sep=", 4) != 0)
        return true;
    layout->first_line++;
    return hr_csv_delimiter((char[]){line.data[4], 0}, delimiter, error);
}

/* As people type: `a, b, c`. */
static bool is_spaced(const hr_row *header, char delimiter)
{
    hr_bytes text = hr_trim_blanks(header->text);
    for (size_t at = 0; at + 1 < text.size; at++)
        if (text.data[at] == delimiter && text.data[at + 1] != ' ' &&
            text.data[at + 1] != delimiter)
            return false;
    return header->cell_count > 1 && memmem(text.data, text.size, (char[]){delimiter, ' '}, 2);
}

static uint64_t line_after(const hr_row *row)
{
    uint64_t line = row->line;
    hr_bytes rest = row->text;
    for (; rest.size; line++)
        hr_text_take_line(&rest);
    return line;
}

static bool find_table(hr_table_layout *layout, const hr_read_options *options, hr_error *error)
{
    hr_csv_splitter *splitter = layout->splitter;
    g_auto(hr_rows) rows = {0};
    if (!hr_csv_sample(splitter, layout->source, layout->first_line, &rows, error))
        return false;
    if (!hr_rows_count(&rows))
        return true;
    size_t index;
    if (!hr_csv_find_header(&rows, options, &index, &layout->headless, error))
        return false;
    const hr_row *first = hr_rows_at(&rows, index);
    layout->first_line = layout->headless ? first->line : line_after(first);
    layout->comma_separated = splitter->delimiter == ',';
    splitter->spaced = !layout->headless && is_spaced(first, splitter->delimiter);
    /* A spreadsheet quotes only what it must, and pyarrow, R and others every name. */
    layout->exported =
        index == 0 && first->text.data[0] == '"' && first->text.data[first->text.size - 1] == '"';
    splitter->keep_blank_rows = true;
    return hr_table_layout_name(layout, &rows, first, error);
}

void *hr_csv_open_reader(const hr_record_input *input, const hr_read_options *options,
                         char delimiter, hr_error *error)
{
    hr_csv_splitter *splitter = g_new0(hr_csv_splitter, 1);
    g_auto(hr_table_layout) layout = {.splitter = splitter, split, free_splitter};
    if (!hr_table_layout_start(&layout, input, options, error) ||
        !take_hint(&layout, &delimiter, error) ||
        (options->delimiter && !hr_csv_delimiter(options->delimiter, &delimiter, error)) ||
        (!delimiter && !hr_csv_find_delimiter(layout.source, layout.first_line, &delimiter, error)))
        return NULL;
    splitter->delimiter = delimiter;
    return find_table(&layout, options, error) ? hr_table_open(&layout, options, error) : NULL;
}
