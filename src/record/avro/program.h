/* The steps that decode one record: the file's schema resolved against the wanted columns, once. */
#pragma once

#include "record/avro/columns.h"
#include "record/avro/type.h"

typedef enum hr_avro_code {
    /* These put a value in the step's column. */
    HR_AVRO_GET_BOOLEAN,
    HR_AVRO_GET_INT32,
    HR_AVRO_GET_INT64,
    HR_AVRO_GET_INTEGER, /* into any other column, by way of `conversion` */
    HR_AVRO_GET_UINT32,  /* likewise, as are the decimals */
    HR_AVRO_GET_DECIMAL,
    HR_AVRO_GET_FIXED_DECIMAL,
    HR_AVRO_GET_FLOAT,
    HR_AVRO_GET_FLOAT_AS_DOUBLE,
    HR_AVRO_GET_DOUBLE,
    HR_AVRO_GET_BYTES,
    HR_AVRO_GET_FIXED,
    HR_AVRO_GET_UUID,
    HR_AVRO_GET_SYMBOL,

    HR_AVRO_SKIP_INTEGER,
    HR_AVRO_SKIP_BYTES,
    HR_AVRO_SKIP_FIXED,

    HR_AVRO_MARK,     /* the column is not null */
    HR_AVRO_OPTIONAL, /* jumps if the union's member is the null, number `size`; else marks */
    HR_AVRO_CHOOSE,   /* a union of `size` members: a jump for each follows */
    HR_AVRO_JUMP,
    HR_AVRO_REPEAT,  /* an array: the steps for an item follow. With no column it is skipped */
    HR_AVRO_DEFAULT, /* the steps that follow decode `size` bytes of `fallback` instead */
    HR_AVRO_REFUSE,  /* a member of a union that the column cannot hold */
    HR_AVRO_RETURN,
} hr_avro_code;

/* A number must divide exactly and then be in range, and is then multiplied. */
typedef struct hr_avro_conversion {
    hr_decimal divisor, low, high, factor;
} hr_avro_conversion;

typedef struct hr_avro_step {
    hr_avro_code code;
    uint32_t jump; /* how many steps to pass over */
    size_t size;   /* of a fixed, an enum or a union. For an array see hr_avro_program's `cost` */
    hr_avro_column *column;
    union {
        const hr_avro_conversion *conversion;
        const hr_bytes *symbols;
        const char *reason, *fallback;
    };
} hr_avro_step;

typedef struct hr_avro_program {
    const hr_avro_step *steps;
    size_t cost; /* if a record takes no bytes, the number of its steps; otherwise 0 */
} hr_avro_program;

bool hr_avro_compile(const hr_avro_type *type, bool is_hybrid, hr_avro_column *root,
                     hr_arena *arena, hr_avro_program *program, hr_error *error);
