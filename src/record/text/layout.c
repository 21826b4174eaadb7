#include "record/text/table.h"

void hr_table_layout_clear(hr_table_layout *layout)
{
    hr_text_source_close(layout->source);
    g_free(layout->header);
    if (layout->names)
        g_ptr_array_unref(layout->names);
    if (layout->splitter)
        layout->free_splitter(layout->splitter);
}

static bool check_choice(const char *option, const char *value, const char *one, const char *other,
                         hr_error *error)
{
    return !value || strcmp(value, one) == 0 || strcmp(value, other) == 0 ||
           hr_fail(error, "--%s is '%s'; it must be '%s' or '%s'", option, value, one, other);
}

bool hr_table_layout_start(hr_table_layout *layout, const hr_record_input *input,
                           const hr_read_options *options, hr_error *error)
{
    if (!check_choice("header", options->header, "yes", "no", error) ||
        !check_choice("date-order", options->date_order, "dmy", "mdy", error) ||
        !check_choice("empty-rows", options->empty_rows, "skip", "null", error) ||
        !check_choice("quotes", options->quotes, "yes", "no", error) ||
        !check_choice("decimal", options->decimal, ".", ",", error))
        return false;
    if (options->skip_lines < 0)
        return hr_fail(error, "--skip-lines must not be negative");
    layout->names = g_ptr_array_new_with_free_func(g_free);
    layout->first_line = (uint64_t)options->skip_lines + 1;
    layout->source = hr_text_source_open(input, options->charset, error);
    return layout->source && hr_text_seek_line(layout->source, layout->first_line, error);
}

bool hr_table_layout_name(hr_table_layout *layout, const hr_rows *rows, const hr_row *row,
                          hr_error *error)
{
    if (row->problem)
        return hr_fail(error, "line %" G_GUINT64_FORMAT ": %s", row->line, row->problem);
    for (size_t i = 0; i < row->cell_count; i++) {
        hr_bytes name = hr_trim_blanks(hr_row_cells(rows, row)[i]);
        if (layout->headless || !name.data)
            name = hr_bytes_of("");
        if (memchr(name.data, '\0', name.size))
            return hr_fail(error,
                           "line %" G_GUINT64_FORMAT
                           ": the header has a zero byte; remove it, or if "
                           "the text is not UTF-8 name its encoding with --charset",
                           row->line);
        if (!g_utf8_validate_len(name.data, name.size, NULL))
            return hr_fail(error,
                           "line %" G_GUINT64_FORMAT ": the header is not UTF-8 text; name its "
                           "encoding with --charset, such as windows-1252",
                           row->line);
        g_ptr_array_add(layout->names, g_strndup(name.data, name.size));
    }
    layout->header = layout->headless ? NULL : g_strndup(row->text.data, row->text.size);
    return true;
}
