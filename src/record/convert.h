/* Copies records from one format to another. */
#pragma once

#include "record/format.h"

typedef struct hr_conversion {
    const hr_record_format *from, *to;
    hr_record_input input;
    hr_record_output output;
    hr_read_options read_options; /* its schema applies to every format, by a cast if need be */
    hr_write_options write_options;
    bool one_thread;   /* or else one batch is written while the next is read */
    bool stands_alone; /* not one of a table's files, so its values may choose a column's unit */
    /* Empties the output, and forgets the bad rows, when a wider schema means starting again. */
    bool (*start_again)(void *owner, hr_error *error);
    void *owner;

    /* Results. */
    uint64_t records;
    bool failed_writing; /* and not reading */
} hr_conversion;

bool hr_convert_records(hr_conversion *conversion, hr_error *error);
