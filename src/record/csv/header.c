#include "record/csv/dialect.h"

#include "record/text/survey.h"

enum {
    MOST_TITLE_ROWS = 30
};

static hr_bytes cell_at(const hr_rows *rows, size_t index, size_t column)
{
    const hr_row *row = hr_rows_at(rows, index);
    return column < row->cell_count ? hr_trim_blanks(hr_row_cells(rows, row)[column])
                                    : (hr_bytes){0};
}

typedef struct contents {
    size_t filled, typed;
} contents;

static contents contents_of(const hr_rows *rows, size_t index)
{
    contents found = {0};
    for (size_t i = 0; i < hr_rows_at(rows, index)->cell_count; i++) {
        hr_bytes cell = cell_at(rows, index, i);
        found.filled += cell.size > 0;
        found.typed += cell.size && hr_looks_typed(cell);
    }
    return found;
}

static bool names_a_field(const hr_rows *rows, size_t index, const hr_field *schema)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < schema->child_count; i++)
        g_hash_table_add(names, g_utf8_casefold(schema->children[i].name, -1));
    for (size_t i = 0; i < hr_rows_at(rows, index)->cell_count; i++) {
        hr_bytes cell = cell_at(rows, index, i);
        if (!cell.size || !g_utf8_validate_len(cell.data, cell.size, NULL))
            continue;
        g_autofree char *name = g_utf8_casefold(cell.data, (gssize)cell.size);
        if (g_hash_table_contains(names, name))
            return true;
    }
    return false;
}

/* The typed cells below a cell, down to the first word, which is counted too. */
static contents contents_below(const hr_rows *rows, size_t index, size_t column)
{
    contents found = {0};
    for (size_t i = index + 1; i < hr_rows_count(rows) && found.typed == found.filled; i++) {
        hr_bytes cell = cell_at(rows, i, column);
        if (cell.size && hr_rows_at(rows, i)->cell_count == hr_rows_at(rows, index)->cell_count) {
            found.filled++;
            found.typed += hr_looks_typed(cell);
        }
    }
    return found;
}

/* Whether the row has a word above a column of numbers or dates, or a name from the schema. */
static bool is_surely_header(const hr_rows *rows, size_t index, const hr_field *schema)
{
    if (schema && names_a_field(rows, index, schema))
        return true;
    for (size_t column = 0; column < hr_rows_at(rows, index)->cell_count; column++) {
        hr_bytes name = cell_at(rows, index, column);
        if (!name.size || hr_looks_typed(name))
            continue;
        contents below = contents_below(rows, index, column);
        if (below.typed * 2 > below.filled)
            return true;
    }
    return false;
}

/* The number of columns that are not margins. */
static size_t used_width(const hr_rows *rows, size_t width)
{
    size_t used = 0;
    for (size_t column = 0; column < width; column++) {
        size_t i = 0;
        while (i < hr_rows_count(rows) &&
               (hr_rows_at(rows, i)->cell_count != width || !cell_at(rows, i, column).size))
            i++;
        used += i < hr_rows_count(rows);
    }
    return used;
}

/* A title is sparse, or of another width than the table. Returns the first row that is neither,
 * and sets `fullest` to the most cells that any above it fills. */
static size_t first_full_row(const hr_rows *rows, size_t width, size_t used, size_t *fullest)
{
    *fullest = 0;
    for (size_t i = 0; i < MIN(hr_rows_count(rows), MOST_TITLE_ROWS); i++) {
        size_t filled = contents_of(rows, i).filled;
        bool labelled_rows = filled + 1 == used && !cell_at(rows, i, 0).size && used == width;
        if (hr_rows_at(rows, i)->cell_count == width && (filled * 2 > used || labelled_rows))
            return i;
        *fullest = MAX(*fullest, filled);
    }
    return 0;
}

static bool skip_title(const hr_rows *rows, const hr_read_options *options, size_t *index,
                       hr_error *error)
{
    size_t alike, width = hr_csv_usual_width(rows, 0, &alike), used = used_width(rows, width);
    size_t fullest;
    size_t full = first_full_row(rows, width, used, &fullest);
    if (!full || (options->schema && names_a_field(rows, 0, options->schema)))
        return true;
    const hr_row *row = hr_rows_at(rows, full);
    bool apart = row->line > row[-1].line + 1, wordy = !contents_of(rows, full).typed;
    bool lone = fullest <= 1;
    bool narrow = row[-1].cell_count < width; /* or else it may be a header that lacks names */
    if (fullest > used && !apart)
        return true; /* more likely a header above rows that are too short */
    if (is_surely_header(rows, full, options->schema) ||
        (wordy && (apart || (lone && narrow && used > 2))))
        *index = full;
    else if (wordy && lone)
        return hr_fail(error,
                       "line %" G_GUINT64_FORMAT " may be the header or a title; give --skip-lines "
                       "if it is a title, --header yes if it is the header, or --delimiter if "
                       "the rows below it should not be split",
                       hr_rows_at(rows, 0)->line);
    return true;
}

/* As opposed to a code, or a word for a missing value. */
static bool may_be_name(hr_bytes cell)
{
    static const char *const missing[] = {"na",  "n/a", "#n/a", "nan", "null", "none",
                                          "\\n", "-",   "?",    ".",   NULL};
    if (!cell.size || g_ascii_isdigit(cell.data[0]))
        return false;
    g_autofree char *word = g_ascii_strdown(cell.data, (gssize)cell.size);
    return !g_strv_contains(missing, word);
}

/* Whether a row below the supposed header has only words, one of which heads a typed column. */
static bool rivals_header(const hr_rows *rows, size_t header, size_t index, size_t used)
{
    const hr_row *row = hr_rows_at(rows, index);
    contents own = contents_of(rows, index);
    if (own.typed || own.filled * 2 <= used)
        return false;
    bool set_off = row->line > row[-1].line + 1 ||
                   contents_of(rows, header).filled + 1 < own.filled ||
                   !cell_at(rows, header, row->cell_count - 1).size;
    for (size_t column = 0; column < row->cell_count; column++) {
        if (!may_be_name(cell_at(rows, index, column)))
            continue;
        /* Otherwise it is just a word among numbers. */
        bool starts =
            set_off || (own.filled >= used && !contents_below(rows, header, column).typed);
        contents below = contents_below(rows, index, column);
        if (starts && below.typed && below.typed == below.filled)
            return true;
    }
    return false;
}

static bool check_no_later_header(const hr_rows *rows, size_t header, const hr_field *schema,
                                  hr_error *error)
{
    if (schema && names_a_field(rows, header, schema))
        return true;
    size_t alike, width = hr_csv_usual_width(rows, 0, &alike), used = used_width(rows, width);
    for (size_t i = header + 1; i < MIN(hr_rows_count(rows), MOST_TITLE_ROWS); i++) {
        const hr_row *row = hr_rows_at(rows, i);
        if (row->cell_count == width && rivals_header(rows, header, i, used))
            return hr_fail(
                error,
                "line %" G_GUINT64_FORMAT
                " looks like a header below a title; give --skip-lines %" G_GUINT64_FORMAT
                " if it is, or --header yes if the first row is the header",
                row->line, row->line - 1);
    }
    return true;
}

bool hr_csv_find_header(const hr_rows *rows, const hr_read_options *options, size_t *index,
                        bool *headless, hr_error *error)
{
    *index = 0;
    *headless = g_strcmp0(options->header, "no") == 0;
    if (!options->header && !options->skip_lines &&
        (!skip_title(rows, options, index, error) ||
         !check_no_later_header(rows, *index, options->schema, error)))
        return false;
    if (options->header || !contents_of(rows, *index).typed ||
        is_surely_header(rows, *index, options->schema))
        return true;
    const hr_row *row = hr_rows_at(rows, *index);
    *headless = options->schema && options->schema->child_count == row->cell_count;
    return *headless || hr_fail(error,
                                "line %" G_GUINT64_FORMAT " looks like data, not the names of "
                                "columns; give --header no, or --header yes",
                                row->line);
}
