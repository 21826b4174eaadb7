/* Parquet's footer and page headers, as far as Headrace uses them. Numbers are the format's. */
#pragma once

#include "base/thrift.h"

#define HR_PARQUET_MAGIC "PAR1"

enum {
    HR_PARQUET_MAGIC_SIZE = sizeof HR_PARQUET_MAGIC - 1
};

typedef enum hr_parquet_type {
    HR_PARQUET_BOOLEAN,
    HR_PARQUET_INT32,
    HR_PARQUET_INT64,
    HR_PARQUET_INT96,
    HR_PARQUET_FLOAT,
    HR_PARQUET_DOUBLE,
    HR_PARQUET_BYTE_ARRAY,
    HR_PARQUET_FIXED_BYTES,
} hr_parquet_type;

enum hr_parquet_repetition {
    HR_PARQUET_REQUIRED,
    HR_PARQUET_OPTIONAL,
    HR_PARQUET_REPEATED,
};

enum hr_parquet_encoding {
    HR_PARQUET_PLAIN = 0,
    HR_PARQUET_PLAIN_DICTIONARY = 2,
    HR_PARQUET_RLE,
    HR_PARQUET_BIT_PACKED,
    HR_PARQUET_DELTA_BINARY_PACKED,
    HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY,
    HR_PARQUET_DELTA_BYTE_ARRAY,
    HR_PARQUET_RLE_DICTIONARY,
    HR_PARQUET_BYTE_STREAM_SPLIT,
};

enum hr_parquet_page_type {
    HR_PARQUET_DATA_PAGE,
    HR_PARQUET_INDEX_PAGE,
    HR_PARQUET_DICTIONARY_PAGE,
    HR_PARQUET_DATA_PAGE_V2,
};

enum hr_parquet_logical_kind {
    HR_PARQUET_UNANNOTATED,
    HR_PARQUET_STRING,
    HR_PARQUET_MAP,
    HR_PARQUET_LIST,
    HR_PARQUET_ENUM,
    HR_PARQUET_DECIMAL,
    HR_PARQUET_DATE,
    HR_PARQUET_TIME,
    HR_PARQUET_TIMESTAMP,
    HR_PARQUET_INTERVAL,
    HR_PARQUET_INTEGER,
    HR_PARQUET_NULL,
    HR_PARQUET_JSON,
    HR_PARQUET_BSON,
    HR_PARQUET_UUID,
    HR_PARQUET_FLOAT16,
    HR_PARQUET_VARIANT,
    HR_PARQUET_GEOMETRY,
    HR_PARQUET_GEOGRAPHY,
};

typedef struct hr_parquet_decimal_type {
    int64_t scale, precision;
} hr_parquet_decimal_type;

typedef struct hr_parquet_time_type {
    int64_t utc;
    int64_t unit; /* 1, 2 or 3: so many groups of three digits after the second */
} hr_parquet_time_type;

typedef struct hr_parquet_integer_type {
    int64_t bits, is_signed;
} hr_parquet_integer_type;

typedef struct hr_parquet_logical_type {
    int64_t kind;
    hr_parquet_decimal_type decimal;
    hr_parquet_time_type time; /* of a timestamp too */
    hr_parquet_integer_type integer;
} hr_parquet_logical_type;

/* A schema is a list of these, each group followed by its children. */
typedef struct hr_parquet_element {
    hr_thrift_optional type, type_length, repetition;
    hr_bytes name;
    hr_thrift_optional child_count, converted_type, scale, precision;
    const hr_parquet_logical_type *logical_type;
} hr_parquet_element;

typedef struct hr_parquet_statistics {
    hr_thrift_optional null_count;
    hr_bytes max, min;
    hr_thrift_optional max_is_exact, min_is_exact;
} hr_parquet_statistics;

typedef struct hr_parquet_column_metadata {
    int64_t type;
    HR_THRIFT_LIST_OF(int64_t) encodings;
    HR_THRIFT_LIST_OF(hr_bytes) path;
    int64_t codec, value_count, plain_size, packed_size, data_page_offset;
    hr_thrift_optional dictionary_page_offset;
    const hr_parquet_statistics *statistics;
} hr_parquet_column_metadata;

typedef struct hr_parquet_chunk {
    hr_bytes file_path;
    hr_thrift_optional file_offset;
    const hr_parquet_column_metadata *metadata;
} hr_parquet_chunk;

typedef struct hr_parquet_row_group {
    HR_THRIFT_LIST_OF(hr_parquet_chunk) chunks;
    int64_t plain_size, row_count;
    hr_thrift_optional file_offset, packed_size;
} hr_parquet_row_group;

typedef struct hr_parquet_property {
    hr_bytes key, value;
} hr_parquet_property;

typedef struct hr_parquet_footer {
    int64_t version;
    HR_THRIFT_LIST_OF(hr_parquet_element) schema;
    int64_t row_count;
    HR_THRIFT_LIST_OF(hr_parquet_row_group) row_groups;
    HR_THRIFT_LIST_OF(hr_parquet_property) properties;
    hr_bytes created_by;
    HR_THRIFT_LIST_OF(int64_t) column_orders;
    const int64_t *encryption;
} hr_parquet_footer;

/* Serves all three kinds of page, each of which has some of the fields. */
typedef struct hr_parquet_page_details {
    int64_t value_count; /* nulls included */
    int64_t encoding;
    int64_t definition_encoding, repetition_encoding; /* version 1 */
    int64_t definition_size, repetition_size;         /* version 2, like the next */
    hr_thrift_optional is_compressed;
} hr_parquet_page_details;

typedef struct hr_parquet_page_header {
    int64_t type, plain_size, packed_size;
    hr_thrift_optional crc;
    const hr_parquet_page_details *data, *dictionary, *data_v2;
} hr_parquet_page_header;

extern const hr_thrift_struct hr_parquet_footer_layout, hr_parquet_page_header_layout;

/* What an element's values mean, from its logical type or else its older "converted" type. */
hr_parquet_logical_type hr_parquet_annotation(const hr_parquet_element *element);
/* Sets both. `logical` must outlive the element. */
void hr_parquet_annotate(hr_parquet_element *element, const hr_parquet_logical_type *logical);
/* A page's checksum, as its header holds it. */
int32_t hr_parquet_crc(hr_bytes page);
