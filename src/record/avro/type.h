/* An Avro schema as a tree: how each value is stored, and the column that it naturally fills. */
#pragma once

#include <headrace/record.h>

enum {
    HR_AVRO_MAX_SCHEMA_BYTES = 16 << 20
};

/* Holds a column's name where Avro forbids it. */
#define HR_AVRO_NAME_KEY "headrace.name"
/* Marks an int as narrower, the way that Kafka Connect does. */
#define HR_AVRO_WIDTH_KEY "connect.type"

typedef enum hr_avro_kind {
    HR_AVRO_NULL,
    HR_AVRO_BOOLEAN,
    HR_AVRO_INT,
    HR_AVRO_LONG,
    HR_AVRO_FLOAT,
    HR_AVRO_DOUBLE,
    HR_AVRO_BYTES,
    HR_AVRO_STRING,
    HR_AVRO_FIXED,
    HR_AVRO_ENUM,
    HR_AVRO_UINT32, /* a part of a duration */
    HR_AVRO_ARRAY,  /* or a map, which is stored just as an array of its entries would be */
    HR_AVRO_RECORD,
    HR_AVRO_UNION,
} hr_avro_kind;

typedef struct hr_avro_member {
    const char *name; /* of its column; NULL for the null in a union */
    const struct hr_avro_type *type;
    const char *const *aliases; /* NULL, or ends with NULL */
    hr_bytes fallback;          /* a field's default as JSON, if it has one */
} hr_avro_member;

/* Every use of a named type shares one of these, and so its columns too. */
typedef struct hr_avro_type {
    hr_avro_kind kind;
    hr_field field; /* each use gives it a name */
    size_t count;   /* of members, of symbols, or of the bytes in a fixed */
    const hr_avro_member *members;
    const hr_bytes *symbols;
    hr_bytes other_symbol; /* an enum's default */
    const char *name;      /* of a record, enum or fixed, in full */
    const char *const *aliases;
    bool empty; /* a value takes no bytes */
    /* What it comes to with each named type written out wherever it is used. */
    size_t levels, fields, name_bytes;
} hr_avro_type;

/* Always a record: a schema of any other type becomes its one field, "value". */
const hr_avro_type *hr_avro_parse(hr_bytes json, hr_arena *arena, hr_error *error);

/* An array, record or union of `members`, which must outlive it. */
hr_avro_type *hr_avro_compose(hr_avro_kind kind, hr_avro_member *members, size_t count,
                              hr_arena *arena);

typedef struct hr_avro_logical_type {
    const char *name;
    hr_avro_kind kind;
    hr_field field;
} hr_avro_logical_type;

/* Those for dates and times. Ends with a NULL name. */
extern const hr_avro_logical_type hr_avro_time_types[];
