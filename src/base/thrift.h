/* Thrift messages, read into and written from C structs that tables describe. The tables say
 * nothing of the wire, so every protocol can share them. */
#pragma once

#include "base/buffer.h"

/* Each with the C type that holds it. */
typedef enum hr_thrift_type {
    HR_THRIFT_BOOL, /* int64_t, like the next four */
    HR_THRIFT_I8,
    HR_THRIFT_I16,
    HR_THRIFT_I32, /* enums too */
    HR_THRIFT_I64,
    HR_THRIFT_DOUBLE, /* double; when optional, its bits */
    HR_THRIFT_BINARY, /* hr_bytes; strings too */
    HR_THRIFT_RAW,    /* hr_bytes: any value as it was encoded, and a struct when written */
    HR_THRIFT_STRUCT,
} hr_thrift_type;

typedef enum hr_thrift_arity {
    HR_THRIFT_REQUIRED,
    /* A number is an hr_thrift_optional, a struct is a pointer, and bytes may be missing. */
    HR_THRIFT_OPTIONAL,
    HR_THRIFT_LIST, /* an HR_THRIFT_LIST_OF, absent if its `items` is NULL */
    HR_THRIFT_MAP,  /* likewise, of structs whose two fields are the key and the value */
} hr_thrift_arity;

typedef struct hr_thrift_optional {
    int64_t value;
    bool set;
} hr_thrift_optional;

#define HR_THRIFT_LIST_OF(type) \
    struct {                    \
        const type *items;      \
        size_t count;           \
    }

typedef struct hr_thrift_field {
    int id;
    const char *name;
    size_t offset;
    hr_thrift_arity arity;
    hr_thrift_type type;
    const struct hr_thrift_struct *layout; /* of a struct */
} hr_thrift_field;

typedef struct hr_thrift_struct {
    size_t size;
    const hr_thrift_field *fields; /* at most 64; a reader skips all others */
    size_t field_count;
    /* A union starts with an int64_t, the id of its one member. The members are listed as
     * required, and one that is not listed is written as an empty struct. */
    bool is_union;
} hr_thrift_struct;

#define HR_THRIFT_FIELD(id, owner, member, arity, type, layout)                           \
    {                                                                                     \
        id, #member, offsetof(owner, member), HR_THRIFT_##arity, HR_THRIFT_##type, layout \
    }
#define HR_THRIFT_TABLE(owner, fields)                     \
    {                                                      \
        sizeof(owner), fields, G_N_ELEMENTS(fields), false \
    }
#define HR_THRIFT_UNION(owner, fields)                    \
    {                                                     \
        sizeof(owner), fields, G_N_ELEMENTS(fields), true \
    }

static inline hr_thrift_optional hr_thrift_some(int64_t value)
{
    return (hr_thrift_optional){value, true};
}

void hr_thrift_write_compact(hr_buffer *out, const hr_thrift_struct *layout, const void *message);
void hr_thrift_write_binary(hr_buffer *out, const hr_thrift_struct *layout, const void *message);
/* The message's bytes point into the input, and its lists and optional structs into `arena`, of
 * which it takes no more than a fixed multiple of the input's size. `in->failed` is set if more
 * input might have helped. */
bool hr_thrift_read_compact(hr_reader *in, const hr_thrift_struct *layout, void *message,
                            hr_arena *arena, hr_error *error);
bool hr_thrift_read_binary(hr_reader *in, const hr_thrift_struct *layout, void *message,
                           hr_arena *arena, hr_error *error);

/* Makes `in->rest` at least `size` long, perhaps by moving it, or returns false. */
typedef bool hr_thrift_refill(void *source, hr_reader *in, size_t size);
/* Passes over one struct of a stream, which is how to find its end. It asks for no byte beyond. */
bool hr_thrift_skip_binary(hr_reader *in, hr_thrift_refill *refill, void *source, hr_error *error);

/* Signed numbers as varints hold them: 0, -1, 1, -2 and so on. */
static inline int64_t hr_thrift_get_signed(hr_reader *in)
{
    uint64_t code = hr_get_varint(in);
    return (int64_t)(code >> 1 ^ -(code & 1));
}
