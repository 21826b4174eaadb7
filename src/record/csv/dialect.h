/* Working out, from the first rows, how a CSV file is laid out. */
#pragma once

#include "record/text/rows.h"

/* Tries each of the usual delimiters on the text that starts at `line`. */
bool hr_csv_find_delimiter(hr_text_source *source, uint64_t line, char *delimiter, hr_error *error);
/* The most common number of cells among the rows from `first` on, and how many rows have it. */
size_t hr_csv_usual_width(const hr_rows *rows, size_t first, size_t *count);
/* Finds the row that the table starts with, below any title, and whether that row is data. `rows`
 * is not empty. */
bool hr_csv_find_header(const hr_rows *rows, const hr_read_options *options, size_t *index,
                        bool *headless, hr_error *error);

typedef struct hr_csv_splitter hr_csv_splitter;

/* Splits enough rows, from `line` on, to judge the layout by. */
bool hr_csv_sample(hr_csv_splitter *splitter, hr_text_source *source, uint64_t line, hr_rows *rows,
                   hr_error *error);
