/* The program has a step for each field, in the order of storage. The steps of a struct's children
 * follow its own, as do those of a list's item. */
#include "record/avro/encode.h"

#include "record/avro/varint.h"

enum {
    SHORT_COPY = 32,
    /* No step writes more, apart from a long string's bytes and a list's items. */
    STEP_BYTES = 1 + HR_AVRO_MAX_LONG_BYTES + SHORT_COPY,
};

__extension__ typedef unsigned __int128 unsigned_decimal;

typedef struct step {
    hr_field_type type;
    bool nullable;
    uint32_t inner; /* how many of the following steps are within this one */
    const uint8_t *validity;
    const void *values;
    const int32_t *offsets;
    size_t size; /* of a string column's bytes */
} step;

struct hr_avro_encoder {
    const hr_field *schema;
    step *steps;  /* the first is the schema's own */
    size_t slack; /* enough for every step. Kept free in `out` before each row, item and string */
    hr_buffer *out;
};

static size_t count_fields(const hr_field *field)
{
    size_t count = 1;
    for (size_t i = 0; i < field->child_count; i++)
        count += count_fields(&field->children[i]);
    return count;
}

hr_avro_encoder *hr_avro_encoder_new(const hr_field *schema, hr_arena *arena)
{
    size_t count = count_fields(schema);
    hr_avro_encoder *encoder = HR_ARENA_ARRAY(arena, hr_avro_encoder, 1);
    *encoder = (hr_avro_encoder){schema, HR_ARENA_ARRAY(arena, step, count), count * STEP_BYTES};
    return encoder;
}

/* Returns the step after the field's, or NULL. `excused` nulls are those of enclosing structs. */
static step *bind(step *first, const hr_field *field, const hr_array *array, size_t excused,
                  hr_error *error)
{
    if (!field->nullable && array->null_count > excused) {
        hr_fail(error, "column '%s' has a null but is not nullable", field->name);
        return NULL;
    }
    step *next = first + 1;
    for (size_t i = 0; next && i < field->child_count; i++)
        next = bind(next, &field->children[i], &array->children[i],
                    field->type == HR_FIELD_STRUCT ? array->null_count : 0, error);
    if (!next)
        return NULL;
    *first = (step){field->type,     field->nullable, (uint32_t)(next - first - 1),
                    array->validity, array->values,   array->offsets};
    if (array->offsets)
        first->size = (size_t)array->offsets[array->length];
    return next;
}

bool hr_avro_encoder_bind(hr_avro_encoder *encoder, const hr_array *records, hr_error *error)
{
    return bind(encoder->steps, encoder->schema, records, 0, error) != NULL;
}

/* Makes room for `size` bytes and the slack after `at`, and returns where `at` now is. */
static inline char *make_room(hr_avro_encoder *encoder, char *at, size_t size)
{
    hr_buffer *out = encoder->out;
    if (size + encoder->slack <= (size_t)(out->data + out->capacity - at))
        return at;
    out->size = (size_t)(at - out->data);
    return hr_buffer_reserve(out, size + encoder->slack);
}

static inline char *put_bytes(hr_avro_encoder *encoder, const step *s, size_t row, char *at)
{
    size_t start = (size_t)s->offsets[row], size = (size_t)s->offsets[row + 1] - start;
    const char *values = s->values;
    if (size <= SHORT_COPY && start + SHORT_COPY <= s->size) {
        *at++ = (char)(size * 2);
        memcpy(at, values + start, SHORT_COPY);
        return at + size;
    }
    at = make_room(encoder, hr_avro_put_long(at, (int64_t)size), size);
    return size ? mempcpy(at, values + start, size) : at;
}

/* The fewest bytes of big-endian two's complement. */
static inline char *put_decimal(hr_decimal value, char *at)
{
    unsigned_decimal spread = (unsigned_decimal)(value ^ value >> 127) << 1 | 1;
    uint64_t high = (uint64_t)(spread >> 64);
    int spare = (high ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)spread)) / 8;
    unsigned_decimal bits = (unsigned_decimal)value << 8 * spare;
    const uint64_t words[] = {GUINT64_TO_BE((uint64_t)(bits >> 64)), GUINT64_TO_BE((uint64_t)bits)};
    *at++ = (char)((16 - spare) * 2);
    memcpy(at, words, sizeof words);
    return at + 16 - spare;
}

static char *put_row(hr_avro_encoder *encoder, const step *s, const step *end, size_t row,
                     char *at);

__attribute__((noinline)) static char *put_list(hr_avro_encoder *encoder, const step *s, size_t row,
                                                char *at)
{
    size_t first = (size_t)s->offsets[row], end = (size_t)s->offsets[row + 1];
    if (end > first)
        at = hr_avro_put_long(at, (int64_t)(end - first));
    for (size_t item = first; item < end; item++)
        at = put_row(encoder, s + 1, s + 1 + s->inner, item, make_room(encoder, at, 0));
    at = make_room(encoder, at, 1);
    *at++ = 0;
    return at;
}

static char *put_row(hr_avro_encoder *encoder, const step *s, const step *end, size_t row, char *at)
{
    for (; s < end; s++) {
        if (s->nullable) {
            if (s->validity && !hr_bit(s->validity, row)) {
                *at++ = 0;
                s += s->inner;
                continue;
            }
            *at++ = 2;
        }
        switch (s->type) {
        case HR_FIELD_BOOLEAN:
            *at++ = (char)hr_bit(s->values, row);
            break;
        case HR_FIELD_INT8:
            at = hr_avro_put_long(at, ((const int8_t *)s->values)[row]);
            break;
        case HR_FIELD_INT16:
            at = hr_avro_put_long(at, ((const int16_t *)s->values)[row]);
            break;
        case HR_FIELD_INT32:
        case HR_FIELD_DATE:
            at = hr_avro_put_long(at, ((const int32_t *)s->values)[row]);
            break;
        case HR_FIELD_INT64:
        case HR_FIELD_TIME:
        case HR_FIELD_TIMESTAMP:
            at = hr_avro_put_long(at, ((const int64_t *)s->values)[row]);
            break;
        case HR_FIELD_FLOAT:
            at = mempcpy(at, (const float *)s->values + row, sizeof(float));
            break;
        case HR_FIELD_DOUBLE:
            at = mempcpy(at, (const double *)s->values + row, sizeof(double));
            break;
        case HR_FIELD_DECIMAL:
            at = put_decimal(((const hr_decimal *)s->values)[row], at);
            break;
        case HR_FIELD_STRING:
        case HR_FIELD_BINARY:
            at = put_bytes(encoder, s, row, at);
            break;
        case HR_FIELD_LIST:
        case HR_FIELD_MAP:
            at = put_list(encoder, s, row, at);
            s += s->inner;
            break;
        case HR_FIELD_STRUCT:
            break;
        }
    }
    return at;
}

size_t hr_avro_encode(hr_avro_encoder *encoder, size_t row, size_t end, size_t goal, hr_buffer *out)
{
    const step *first = encoder->steps + 1, *last = first + encoder->steps->inner;
    encoder->out = out;
    char *at = hr_buffer_reserve(out, 0);
    for (; row < end && (size_t)(at - out->data) < goal; row++)
        at = put_row(encoder, first, last, row, make_room(encoder, at, 0));
    out->size = (size_t)(at - out->data);
    return row;
}
