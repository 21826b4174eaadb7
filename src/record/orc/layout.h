/* The numbers that ORC's specification assigns.
 *
 * A file is "ORC", the stripes, their statistics, a footer, a postscript and the postscript's size
 * in one byte. A stripe is its streams and then a footer that lists them. Columns are numbered in
 * the order of a walk through the schema, with the root as 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HR_ORC_MAGIC "ORC"
/* A type's attribute. ORC's timestamps have no scale of their own. */
#define HR_ORC_SCALE_ATTRIBUTE "headrace.timestamp.scale"

enum {
    HR_ORC_MAGIC_SIZE = 3,
    HR_ORC_CHUNK_HEADER = 3,
    HR_ORC_EPOCH = 1420070400, /* 2015-01-01T00:00, in seconds */
};

typedef enum hr_orc_kind {
    HR_ORC_BOOLEAN,
    HR_ORC_BYTE,
    HR_ORC_SHORT,
    HR_ORC_INT,
    HR_ORC_LONG,
    HR_ORC_FLOAT,
    HR_ORC_DOUBLE,
    HR_ORC_STRING,
    HR_ORC_BINARY,
    HR_ORC_TIMESTAMP,
    HR_ORC_LIST,
    HR_ORC_MAP,
    HR_ORC_STRUCT,
    HR_ORC_UNION,
    HR_ORC_DECIMAL,
    HR_ORC_DATE,
    HR_ORC_VARCHAR,
    HR_ORC_CHAR,
    HR_ORC_INSTANT,
    HR_ORC_GEOMETRY,
    HR_ORC_GEOGRAPHY,
} hr_orc_kind;

/* The kinds that hold values. Later ones are indexes. */
typedef enum hr_orc_stream_kind {
    HR_ORC_PRESENT,
    HR_ORC_DATA,
    HR_ORC_LENGTH,
    HR_ORC_DICTIONARY_DATA,
    HR_ORC_SECONDARY = 5,
    HR_ORC_STREAM_KINDS,
} hr_orc_stream_kind;

typedef enum hr_orc_encoding {
    HR_ORC_DIRECT,
    HR_ORC_DICTIONARY,
    HR_ORC_DIRECT_V2,
    HR_ORC_DICTIONARY_V2,
} hr_orc_encoding;

typedef enum hr_orc_compression {
    HR_ORC_NONE,
    HR_ORC_ZLIB,
    HR_ORC_SNAPPY,
    HR_ORC_LZO,
    HR_ORC_LZ4,
    HR_ORC_ZSTD,
    HR_ORC_BROTLI,
} hr_orc_compression;

enum {
    HR_ORC_HYBRID_CALENDAR = 1,
    HR_ORC_PROLEPTIC_CALENDAR,
};

/* ---- The fields of each message ---- */

enum {
    HR_ORC_POSTSCRIPT_FOOTER_SIZE = 1,
    HR_ORC_POSTSCRIPT_COMPRESSION,
    HR_ORC_POSTSCRIPT_CHUNK_SIZE,
    HR_ORC_POSTSCRIPT_VERSION,
    HR_ORC_POSTSCRIPT_STATISTICS_SIZE,
    HR_ORC_POSTSCRIPT_WRITER_VERSION,
    HR_ORC_POSTSCRIPT_MAGIC = 8000,

    HR_ORC_FOOTER_HEADER_SIZE = 1,
    HR_ORC_FOOTER_CONTENT_SIZE,
    HR_ORC_FOOTER_STRIPE,
    HR_ORC_FOOTER_TYPE,
    HR_ORC_FOOTER_METADATA,
    HR_ORC_FOOTER_ROWS,
    HR_ORC_FOOTER_STATISTICS,
    HR_ORC_FOOTER_INDEX_STRIDE,
    HR_ORC_FOOTER_WRITER,
    HR_ORC_FOOTER_ENCRYPTION,
    HR_ORC_FOOTER_CALENDAR,
    HR_ORC_FOOTER_SOFTWARE,

    HR_ORC_TYPE_KIND = 1,
    HR_ORC_TYPE_CHILDREN,
    HR_ORC_TYPE_NAME,
    HR_ORC_TYPE_PRECISION = 5,
    HR_ORC_TYPE_SCALE,
    HR_ORC_TYPE_ATTRIBUTE,

    /* An attribute, or an item of metadata. */
    HR_ORC_PAIR_NAME = 1,
    HR_ORC_PAIR_VALUE,

    HR_ORC_STRIPE_OFFSET = 1,
    HR_ORC_STRIPE_INDEX_SIZE,
    HR_ORC_STRIPE_DATA_SIZE,
    HR_ORC_STRIPE_FOOTER_SIZE,
    HR_ORC_STRIPE_ROWS,

    HR_ORC_STRIPE_FOOTER_STREAM = 1,
    HR_ORC_STRIPE_FOOTER_ENCODING,
    HR_ORC_STRIPE_FOOTER_ZONE,

    HR_ORC_STREAM_KIND = 1,
    HR_ORC_STREAM_COLUMN,
    HR_ORC_STREAM_SIZE,

    HR_ORC_ENCODING_KIND = 1,
    HR_ORC_ENCODING_DICTIONARY_SIZE,

    /* The only field of the list of stripes' statistics, and of each stripe's list of columns. */
    HR_ORC_LIST_ITEM = 1,

    HR_ORC_STATISTICS_COUNT = 1,
    HR_ORC_STATISTICS_INTEGER,
    HR_ORC_STATISTICS_DOUBLE,
    HR_ORC_STATISTICS_STRING,
    HR_ORC_STATISTICS_BOOLEAN,
    HR_ORC_STATISTICS_DECIMAL,
    HR_ORC_STATISTICS_DATE,
    HR_ORC_STATISTICS_BINARY,
    HR_ORC_STATISTICS_TIMESTAMP,
    HR_ORC_STATISTICS_HAS_NULL,

    HR_ORC_RANGE_LEAST = 1,
    HR_ORC_RANGE_GREATEST,
    HR_ORC_RANGE_SUM,
    HR_ORC_RANGE_LEAST_UTC = 3,
    HR_ORC_RANGE_GREATEST_UTC,
    HR_ORC_TOTAL = 1, /* of true values, or of a binary column's bytes */
};

/* ---- Runs ---- */

/* The top two bits of a run of integers, in version 2. */
typedef enum hr_orc_run_kind {
    HR_ORC_RUN_REPEAT,
    HR_ORC_RUN_DIRECT,
    HR_ORC_RUN_PATCHED,
    HR_ORC_RUN_DELTA,
} hr_orc_run_kind;

enum {
    HR_ORC_LEAST_REPEAT = 3,
    HR_ORC_LONGEST_RUN = 512,
    HR_ORC_LONGEST_GAP = 255, /* between patches */
};

/* Five bits stand for a width: 1 to 24, 26, 28, 30, 32, 40, 48, 56 or 64. */
static inline unsigned hr_orc_width_of_code(unsigned code)
{
    return code < 24 ? code + 1 : code < 28 ? 2 * code - 22 : 8 * code - 184;
}

/* The code of the least width that holds `bits`, from 1 to 64. */
static inline unsigned hr_orc_code_of_width(unsigned bits)
{
    return bits <= 24 ? bits - 1 : bits <= 32 ? (bits + 23) / 2 : (bits + 191) / 8;
}

static inline unsigned hr_orc_round_width(unsigned bits)
{
    return hr_orc_width_of_code(hr_orc_code_of_width(bits));
}

static inline uint64_t hr_orc_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t hr_orc_unzigzag(uint64_t code)
{
    return (int64_t)(code >> 1 ^ -(code & 1));
}
