/* Turns the arrays of one column into the streams of a stripe. */
#pragma once

#include "record/orc/dictionary.h"
#include "record/orc/encode.h"
#include "record/orc/layout.h"
#include "record/orc/statistics.h"

/* In each stripe, the first strings decide whether a dictionary pays. */
typedef enum hr_orc_string_mode {
    HR_ORC_ON_TRIAL,
    HR_ORC_BY_NUMBER,
    HR_ORC_IN_FULL,
} hr_orc_string_mode;

/* They lie in one array, by column number, so a column's first child is the next. */
typedef struct hr_orc_column_writer {
    const hr_field *field;
    size_t span; /* itself and all the columns below it */
    hr_orc_encoder streams[HR_ORC_STREAM_KINDS];
    hr_orc_statistics stripe, file;
    hr_orc_string_mode mode;
    hr_orc_dictionary dictionary;
    hr_buffer trial; /* the int64_t numbers of the strings on trial */
} hr_orc_column_writer;

void hr_orc_column_writer_init(hr_orc_column_writer *column, const hr_field *field,
                               const hr_orc_packer *packer);
void hr_orc_column_writer_clear(hr_orc_column_writer *column);

/* Adds the rows from `start` to `end`, to the column and those below it. `parent` is the validity
 * of the struct that it is in: ORC stores nothing under a null. */
void hr_orc_write_column(hr_orc_column_writer *column, const hr_array *array, const uint8_t *parent,
                         size_t start, size_t end, hr_buffer *scratch);
/* The memory that its own part of the stripe takes. */
size_t hr_orc_column_writer_size(const hr_orc_column_writer *column);

typedef struct hr_orc_column_layout {
    hr_orc_encoding encoding;
    size_t dictionary_size;
    unsigned streams; /* a bit for each kind that the stripe must list, even if it is empty */
} hr_orc_column_layout;

/* Completes its streams and statistics for this stripe. */
hr_orc_column_layout hr_orc_end_column(hr_orc_column_writer *column);
