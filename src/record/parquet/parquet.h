/* Apache Parquet. docs/formats/parquet.md has the types and the limits. */
#pragma once

#include "base/compress.h"
#include "record/format.h"

extern const hr_record_format hr_parquet_format;

typedef struct hr_parquet_codec {
    const char *name;
    bool supported;
    hr_codec codec;
} hr_parquet_codec;

enum {
    HR_PARQUET_CODEC_COUNT = 8
};

/* By Parquet's number for each. */
extern const hr_parquet_codec hr_parquet_codecs[HR_PARQUET_CODEC_COUNT];

void *hr_parquet_open_reader(const hr_record_input *input, const hr_read_options *options,
                             hr_error *error);
const hr_field *hr_parquet_reader_schema(void *reader);
void hr_parquet_pass_over(void *reader, const bool *unused);
hr_read_result hr_parquet_read(void *reader, hr_arena *arena, hr_array *records, hr_error *error);
void hr_parquet_close_reader(void *reader);

void *hr_parquet_open_writer(const hr_field *schema, const hr_record_output *output,
                             const hr_write_options *options, hr_error *error);
bool hr_parquet_write(void *writer, const hr_array *records, hr_error *error);
bool hr_parquet_finish(void *writer, hr_error *error);
void hr_parquet_close_writer(void *writer);
