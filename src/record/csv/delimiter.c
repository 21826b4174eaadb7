#include "record/csv/dialect.h"

#include "record/csv/marks.h"
#include "record/csv/split.h"

enum {
    JUDGED_ROWS = 100,
    LARGEST_SAMPLE = 2 << 20,
};

bool hr_csv_sample(hr_csv_splitter *splitter, hr_text_source *source, uint64_t line, hr_rows *rows,
                   hr_error *error)
{
    bool ended = false;
    for (size_t size = HR_TEXT_CHUNK_BYTES;; size *= 4) {
        if (!hr_text_seek_line(source, line, error))
            return false;
        do {
            if (!hr_csv_split(splitter, source, size, rows, &ended, error))
                return false;
        } while (!ended && !hr_rows_count(rows));
        if (ended || hr_rows_count(rows) >= JUDGED_ROWS / 4 || size >= LARGEST_SAMPLE)
            break;
    }
    rows->rows.size = MIN(hr_rows_count(rows), JUDGED_ROWS) * sizeof(hr_row);
    return true;
}

size_t hr_csv_usual_width(const hr_rows *rows, size_t first, size_t *count)
{
    size_t usual = 0, end = hr_rows_count(rows);
    *count = 0;
    for (size_t i = first; i < end; i++) {
        size_t width = hr_rows_at(rows, i)->cell_count, same = 0;
        for (size_t j = i; j < end; j++)
            same += hr_rows_at(rows, j)->cell_count == width && !hr_rows_at(rows, j)->problem;
        if (same > *count || (same == *count && width > usual)) {
            usual = width;
            *count = same;
        }
    }
    return usual;
}

/* How many rows it splits alike; 0 if it only turns up here and there. */
static size_t score(const hr_rows *rows)
{
    size_t first = 0, total = hr_rows_count(rows), count;
    while (first < total && hr_rows_at(rows, first)->cell_count < 2)
        first++;
    if (hr_csv_usual_width(rows, first, &count) < 2)
        return 0;
    return first == 0 || (count >= 2 && count * 2 > total - first) ? count : 0;
}

bool hr_csv_find_delimiter(hr_text_source *source, uint64_t line, char *delimiter, hr_error *error)
{
    g_auto(hr_rows) rows = {0};
    size_t best = 0;
    char rival = 0;
    *delimiter = ',';
    for (const char *tried = HR_CSV_DELIMITERS; *tried; tried++) {
        g_auto(hr_csv_splitter) splitter = {*tried};
        hr_bytes sample;
        if (!hr_text_seek_line(source, line, error) ||
            !hr_text_peek(source, HR_TEXT_CHUNK_BYTES, &sample, error))
            return false;
        if (best && !memchr(sample.data, *tried, sample.size))
            continue;
        if (!hr_csv_sample(&splitter, source, line, &rows, error))
            return false;
        size_t count = score(&rows);
        if (count > best) {
            best = count;
            *delimiter = *tried;
            rival = 0;
        } else if (count && count == best) {
            rival = *tried;
        }
    }
    return !rival ||
           hr_fail(error, "the fields may be separated by '%s' or by '%s'; give --delimiter",
                   *delimiter == '\t' ? "tab" : (char[]){*delimiter, 0},
                   rival == '\t' ? "tab" : (char[]){rival, 0});
}
