#include "record/text/lines.h"

bool hr_split_lines(hr_line_splitter *split, void *owner, hr_text_source *source, hr_rows *rows,
                    bool *ended, hr_error *error)
{
    hr_rows_empty(rows);
    hr_bytes text;
    if (!hr_text_peek_lines(source, &text, error))
        return false;
    *ended = !text.size;
    /* The window is larger than a chunk only to hold its first line. */
    for (size_t taken = 0; text.size && taken < HR_TEXT_CHUNK_BYTES;) {
        size_t before = text.size, cells = rows->cells.size;
        hr_bytes line = hr_text_take_line(&text);
        const char *problem = hr_trim_blanks(line).size ? split(owner, line, &rows->cells) : NULL;
        if (problem || rows->cells.size > cells)
            hr_rows_add(rows, line, hr_text_line(source), problem,
                        (rows->cells.size - cells) / sizeof(hr_bytes));
        hr_text_advance(source, before - text.size, 1);
        taken += before - text.size;
    }
    return true;
}
