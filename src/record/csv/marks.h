/* Finding the bytes that give CSV its shape: delimiters, quotes and line ends. */
#pragma once

#include "base/buffer.h"

/* Returns the offset of each in `text`, which is below 4 GiB, and after them the text's size. They
 * are kept in `room`. */
const uint32_t *hr_csv_marks(hr_bytes text, char delimiter, hr_buffer *room);
/* The same without vector instructions. */
const uint32_t *hr_csv_marks_portable(hr_bytes text, char delimiter, hr_buffer *room);

/* One character, or "tab" or \t. */
bool hr_csv_delimiter(const char *option, char *delimiter, hr_error *error);

/* Those that a reader tries when it is told of none. */
#define HR_CSV_DELIMITERS ",;\t|"
