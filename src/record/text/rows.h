/* Text split into rows of cells: all that a text format has to provide. */
#pragma once

#include "record/text/source.h"

typedef struct hr_row {
    hr_bytes text; /* without its line end */
    uint64_t line;
    const char *problem; /* why it could not be split, or NULL */
    size_t first_cell, cell_count;
    bool blank; /* it has nothing but blanks and delimiters */
} hr_row;

/* Zeroed is empty. A cell is missing if it is null, and otherwise has HR_TEXT_PADDING around it. */
typedef struct hr_rows {
    hr_buffer rows;  /* of hr_row, in the order of their text, which is all in one window */
    hr_buffer cells; /* of hr_bytes */
} hr_rows;

static inline size_t hr_rows_count(const hr_rows *rows)
{
    return rows->rows.size / sizeof(hr_row);
}

static inline hr_row *hr_rows_at(const hr_rows *rows, size_t index)
{
    return (hr_row *)rows->rows.data + index;
}

static inline hr_bytes *hr_row_cells(const hr_rows *rows, const hr_row *row)
{
    return (hr_bytes *)rows->cells.data + row->first_cell;
}

static inline void hr_rows_empty(hr_rows *rows)
{
    rows->rows.size = rows->cells.size = 0;
    hr_buffer_reserve(&rows->cells, 1);
}

static inline void hr_rows_clear(hr_rows *rows)
{
    hr_buffer_clear(&rows->rows);
    hr_buffer_clear(&rows->cells);
}

/* Adds a row of the last `cell_count` cells. */
static inline hr_row *hr_rows_add(hr_rows *rows, hr_bytes text, uint64_t line, const char *problem,
                                  size_t cell_count)
{
    hr_row *row = (hr_row *)hr_buffer_reserve(&rows->rows, sizeof *row);
    rows->rows.size += sizeof *row;
    *row =
        (hr_row){text, line, problem, rows->cells.size / sizeof(hr_bytes) - cell_count, cell_count};
    return row;
}

/* mempcpy() that is faster for going up to HR_TEXT_PADDING bytes too far, on both sides. */
static inline char *hr_copy_padded(char *out, const char *text, size_t size)
{
    size_t at = 0;
    do
        memcpy(out + at, text + at, HR_TEXT_PADDING);
    while ((at += HR_TEXT_PADDING) < size);
    return out + size;
}

static inline bool hr_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline hr_bytes hr_trim_blanks(hr_bytes text)
{
    while (text.size && hr_is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size && hr_is_blank(*text.data))
        text = (hr_bytes){text.data + 1, text.size - 1};
    return text;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_rows, hr_rows_clear)
