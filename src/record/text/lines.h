/* Formats, only read, in which each line is a row. */
#pragma once

#include "record/text/rows.h"

/* Aligned with blanks, as vmstat, df and ps print; and matched by a regular expression. */
extern const hr_record_format hr_columns_format, hr_regex_format;

/* Puts the cells of a line that is not blank into `cells`. Returns its problem, or NULL. A line
 * with neither cells nor a problem is left out. */
typedef const char *hr_line_splitter(void *owner, hr_bytes line, hr_buffer *cells);

/* The `split` of a table, given the means to split one line. */
bool hr_split_lines(hr_line_splitter *split, void *owner, hr_text_source *source, hr_rows *rows,
                    bool *ended, hr_error *error);
