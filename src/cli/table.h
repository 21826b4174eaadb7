/* Text in aligned columns. Every cell is escaped, so none can drive the terminal. */
#pragma once

#include <headrace/types.h>

typedef struct hr_table hr_table;

/* `alignment` has a letter for each column, l or r, and must outlive the table. */
hr_table *hr_table_new(const char *alignment);

/* Cells are added row by row. */
void hr_table_add_bytes(hr_table *table, hr_bytes bytes);
void hr_table_add_text(hr_table *table, const char *text);
void hr_table_add_texts(hr_table *table, const char *first, ...) __attribute__((sentinel));
void hr_table_add_number(hr_table *table, long long number);
void hr_table_add_size(hr_table *table, long long bytes);

/* Prints the table on standard output, and frees it. */
void hr_table_finish(hr_table *table);
