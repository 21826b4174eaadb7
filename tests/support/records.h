/* Random records, and what the tests of every record format do with them. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "record/format.h"

#define FIELD_BIT(type) (1U << (type))

/* What a format can hold. Zeroed, it is everything. */
typedef struct record_limits {
    unsigned without; /* FIELD_BITs of the types to leave out */
    bool string_keys; /* maps have no others */
    bool finite;      /* no NaN or infinity */
    bool give_schema; /* the reader is told the schema, as a text format needs */
    const char *compression;
} record_limits;

const hr_field *random_schema(GRand *random, const record_limits *limits, hr_arena *arena);
/* Dates lie within the years 1 to 9999, and values often repeat, as real ones do. */
hr_array random_records(GRand *random, const record_limits *limits, const hr_field *schema,
                        size_t rows, hr_arena *arena);
/* Appends a line for each row. Equal values give equal text, whatever their width or time unit.
 * It also asserts the invariants of hr_array. */
void append_records_text(GString *text, const hr_field *schema, const hr_array *records);

/* `bytes` and `buffer` must outlive them. */
hr_record_input memory_input(const hr_bytes *bytes);
hr_record_output memory_output(hr_buffer *buffer);

/* Reads a whole file, appending its rows to `text` unless that is NULL. */
bool read_records_text(const hr_record_format *format, hr_bytes file,
                       const hr_read_options *options, GString *text, hr_error *error);
/* Writes a file of a few random batches, and appends their rows to `text`. Returns the schema. */
const hr_field *write_random_file(const hr_record_format *format, uint32_t seed,
                                  const record_limits *limits, hr_buffer *file, GString *text,
                                  hr_arena *arena);

/* For each of the seeds 1 to `seeds`: what is written is read back the same. */
void assert_round_trips(const hr_record_format *format, const record_limits *limits,
                        uint32_t seeds);
/* Reads files that are cut short or have a byte changed. Each must give an error or sound arrays.
 */
void assert_survives_damage(const hr_record_format *format, const record_limits *limits,
                            uint32_t seeds);
/* For a fuzz target. */
void read_untrusted(const hr_record_format *format, const uint8_t *data, size_t size);
