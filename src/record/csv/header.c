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

/* Whether the row has a word above a column of numbers or dates, or a name from the schema. */
static bool is_surely_header(const hr_rows *rows, size_t index, const hr_field *schema)
{
    if (schema && names_a_field(rows, index, schema))
        return true;
    for (size_t column = 0; column < hr_rows_at(rows, index)->cell_count; column++) {
        hr_bytes name = cell_at(rows, index, column);
        if (!name.size || hr_looks_typed(name))
            continue;
        size_t typed = 0, words = 0;
        for (size_t below = index + 1; below < hr_rows_count(rows) && !words; below++) {
            hr_bytes cell = cell_at(rows, below, column);
            if (cell.size &&
                hr_rows_at(rows, below)->cell_count == hr_rows_at(rows, index)->cell_count)
                *(hr_looks_typed(cell) ? &typed : &words) += 1;
        }
        if (typed > words)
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
    if (fullest > used && !apart)
        return true; /* more likely a header above rows that are too short */
    if (is_surely_header(rows, full, options->schema) || (wordy && (apart || (lone && used > 2))))
        *index = full;
    else if (wordy && lone && !options->header)
        return hr_fail(error,
                       "line %" G_GUINT64_FORMAT " may be the header or a title; give --header yes "
                       "if it is the header, or else --skip-lines",
                       hr_rows_at(rows, 0)->line);
    return true;
}

bool hr_csv_find_header(const hr_rows *rows, const hr_read_options *options, size_t *index,
                        bool *headless, hr_error *error)
{
    *index = 0;
    *headless = g_strcmp0(options->header, "no") == 0;
    if (!*headless && !options->skip_lines && !skip_title(rows, options, index, error))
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
