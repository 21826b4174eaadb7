#include "base/thrift.h"

enum {
    MAX_DEPTH = 32,
    MEMORY_PER_BYTE = 64,
    LEAST_MEMORY = 4096,
    MOST_MEMORY = 1 << 30,
    LONG_LIST = 15, /* in place of a count, which then follows as a varint */
};

enum wire {
    WIRE_STOP,
    WIRE_TRUE,
    WIRE_FALSE,
    WIRE_I8,
    WIRE_I16,
    WIRE_I32,
    WIRE_I64,
    WIRE_DOUBLE,
    WIRE_BINARY,
    WIRE_LIST,
    WIRE_SET,
    WIRE_MAP,
    WIRE_STRUCT,
    WIRE_UUID,
};

static const uint8_t wire_of[] = {WIRE_TRUE, WIRE_I8,     WIRE_I16,   WIRE_I32,
                                  WIRE_I64,  WIRE_BINARY, WIRE_STRUCT};
static const hr_thrift_struct empty_struct;

typedef HR_THRIFT_LIST_OF(char) any_list;

static size_t size_of(const hr_thrift_field *field)
{
    return field->type == HR_THRIFT_STRUCT   ? field->layout->size
           : field->type == HR_THRIFT_BINARY ? sizeof(hr_bytes)
                                             : sizeof(int64_t);
}

static const hr_thrift_field *find_field(const hr_thrift_struct *layout, int64_t id)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].id == id)
            return &layout->fields[i];
    return NULL;
}

/* ---- Writing ---- */

static void put_byte(hr_buffer *out, uint64_t byte)
{
    hr_put_raw(out, &(uint8_t){(uint8_t)byte}, 1);
}

static void put_signed(hr_buffer *out, int64_t value)
{
    hr_put_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static void put_value(hr_buffer *out, const hr_thrift_field *field, const void *value)
{
    const hr_bytes *bytes = value;
    const int64_t *number = value;
    if (field->type == HR_THRIFT_STRUCT) {
        hr_thrift_write_compact(out, field->layout, value);
    } else if (field->type == HR_THRIFT_BINARY) {
        hr_put_varint(out, bytes->size);
        hr_put_raw(out, bytes->size ? bytes->data : "", bytes->size);
    } else if (field->type == HR_THRIFT_BOOL) {
        put_byte(out, *number ? WIRE_TRUE : WIRE_FALSE);
    } else if (field->type == HR_THRIFT_I8) {
        put_byte(out, (uint64_t)*number);
    } else {
        put_signed(out, *number);
    }
}

static void put_header(hr_buffer *out, int64_t id, int64_t last_id, unsigned wire)
{
    bool near = id > last_id && id - last_id <= 15;
    put_byte(out, (near ? (uint64_t)(id - last_id) << 4 : 0) | wire);
    if (!near)
        put_signed(out, id);
}

static bool is_present(const hr_thrift_field *field, const void *message)
{
    const void *member = (const char *)message + field->offset, *pointer;
    if (field->arity == HR_THRIFT_REQUIRED)
        return true;
    if (field->arity == HR_THRIFT_OPTIONAL && field->type < HR_THRIFT_BINARY)
        return ((const hr_thrift_optional *)member)->set;
    memcpy(&pointer, member, sizeof pointer); /* lists and bytes start with one */
    return pointer != NULL;
}

static void put_field(hr_buffer *out, const hr_thrift_field *field, int last_id, const void *value)
{
    if (field->arity == HR_THRIFT_LIST) {
        any_list list;
        memcpy(&list, value, sizeof list);
        put_header(out, field->id, last_id, WIRE_LIST);
        put_byte(out, MIN(list.count, LONG_LIST) << 4 | wire_of[field->type]);
        if (list.count >= LONG_LIST)
            hr_put_varint(out, list.count);
        for (size_t i = 0; i < list.count; i++)
            put_value(out, field, list.items + i * size_of(field));
    } else if (field->type == HR_THRIFT_BOOL) {
        put_header(out, field->id, last_id, *(const int64_t *)value ? WIRE_TRUE : WIRE_FALSE);
    } else {
        bool is_pointer = field->arity == HR_THRIFT_OPTIONAL && field->type == HR_THRIFT_STRUCT;
        put_header(out, field->id, last_id, wire_of[field->type]);
        put_value(out, field, is_pointer ? *(const void *const *)value : value);
    }
}

void hr_thrift_write_compact(hr_buffer *out, const hr_thrift_struct *layout, const void *message)
{
    int64_t member = layout->is_union ? *(const int64_t *)message : 0;
    int last_id = 0;
    for (size_t i = 0; i < layout->field_count; i++) {
        const hr_thrift_field *field = &layout->fields[i];
        if (is_present(field, message) && (!layout->is_union || field->id == member)) {
            put_field(out, field, last_id, (const char *)message + field->offset);
            last_id = field->id;
        }
    }
    if (layout->is_union && !last_id) {
        put_header(out, member, 0, WIRE_STRUCT);
        put_byte(out, WIRE_STOP);
    }
    put_byte(out, WIRE_STOP);
}

/* ---- Reading ---- */

typedef struct decoder {
    hr_reader *in;
    hr_arena *arena;
    size_t memory_left;
    hr_error *error;
} decoder;

static bool get_struct(decoder *self, const hr_thrift_struct *layout, void *message, int depth);

static unsigned get_byte(decoder *self)
{
    hr_bytes byte = hr_get_raw(self->in, 1);
    return byte.size ? (uint8_t)*byte.data : 0;
}

static bool check_input(decoder *self)
{
    return !self->in->failed || hr_fail(self->error, "it is cut short");
}

/* Every item takes at least a byte, so a count beyond the input is refused at once. */
static bool check_count(decoder *self, uint64_t count)
{
    self->in->failed |= count > self->in->rest.size;
    return check_input(self);
}

static bool get_list_header(decoder *self, unsigned *wire, uint64_t *count)
{
    unsigned byte = get_byte(self);
    *wire = byte & 15;
    *count = byte >> 4 == LONG_LIST ? hr_get_varint(self->in) : byte >> 4;
    return check_count(self, *count);
}

static bool is_boolean(unsigned wire)
{
    return wire == WIRE_TRUE || wire == WIRE_FALSE;
}

static bool skip(decoder *self, unsigned wire, int depth)
{
    static const uint8_t sizes[16] = {
        [WIRE_TRUE] = 1, [WIRE_FALSE] = 1, [WIRE_I8] = 1, [WIRE_DOUBLE] = 8, [WIRE_UUID] = 16};
    uint64_t count = 0;
    unsigned inner = 0;
    if (depth > MAX_DEPTH)
        return hr_fail(self->error, "it is nested more than %d deep", MAX_DEPTH);
    if (wire == WIRE_STRUCT)
        return get_struct(self, &empty_struct, &count, depth);
    if (sizes[wire]) {
        hr_get_raw(self->in, sizes[wire]);
    } else if (wire >= WIRE_I16 && wire <= WIRE_I64) {
        hr_get_varint(self->in);
    } else if (wire == WIRE_BINARY) {
        hr_get_raw(self->in, hr_get_varint(self->in));
    } else if (wire == WIRE_LIST || wire == WIRE_SET) {
        if (!get_list_header(self, &inner, &count))
            return false;
        while (count--)
            if (!skip(self, inner, depth + 1))
                return false;
    } else if (wire == WIRE_MAP) {
        count = hr_get_varint(self->in);
        inner = count ? get_byte(self) : 0;
        if (!check_count(self, count))
            return false;
        while (count--)
            if (!skip(self, inner >> 4, depth + 1) || !skip(self, inner & 15, depth + 1))
                return false;
    } else {
        return hr_fail(self->error, "it has a value of the unknown type %u", wire);
    }
    return check_input(self);
}

static void *allocate(decoder *self, size_t size)
{
    if (size > self->memory_left) {
        hr_fail(self->error, "it would take too much memory");
        return NULL;
    }
    self->memory_left -= size;
    return memset(hr_arena_alloc(self->arena, size), 0, size);
}

static bool get_value(decoder *self, const hr_thrift_field *field, unsigned wire, void *value,
                      int depth)
{
    int64_t *number = value;
    if (wire_of[field->type] != (is_boolean(wire) ? WIRE_TRUE : wire))
        return hr_fail(self->error, "%s has the wrong type", field->name);
    if (field->type == HR_THRIFT_STRUCT)
        return get_struct(self, field->layout, value, depth + 1);
    if (field->type == HR_THRIFT_BINARY) {
        *(hr_bytes *)value = hr_get_raw(self->in, hr_get_varint(self->in));
    } else if (field->type == HR_THRIFT_BOOL) {
        *number = (field->arity == HR_THRIFT_LIST ? get_byte(self) : wire) == WIRE_TRUE;
    } else if (field->type == HR_THRIFT_I8) {
        *number = (int64_t)(get_byte(self) ^ 0x80) - 0x80;
    } else {
        *number = hr_thrift_get_signed(self->in);
        int64_t most = wire == WIRE_I16 ? INT16_MAX : wire == WIRE_I32 ? INT32_MAX : INT64_MAX;
        if (*number > most || *number < -most - 1)
            return hr_fail(self->error, "%s is out of range", field->name);
    }
    return check_input(self);
}

static bool get_list(decoder *self, const hr_thrift_field *field, void *member, int depth)
{
    unsigned wire = 0;
    uint64_t count = 0;
    if (!get_list_header(self, &wire, &count))
        return false;
    char *items = allocate(self, count * size_of(field));
    if (!items)
        return false;
    memcpy(member, &(any_list){items, count}, sizeof(any_list));
    for (size_t i = 0; i < count; i++)
        if (!get_value(self, field, wire, items + i * size_of(field), depth))
            return false;
    return true;
}

static bool get_field(decoder *self, const hr_thrift_field *field, unsigned wire, void *member,
                      int depth)
{
    if (field->arity == HR_THRIFT_LIST)
        return wire == WIRE_LIST ? get_list(self, field, member, depth)
                                 : hr_fail(self->error, "%s is not a list", field->name);
    if (field->arity == HR_THRIFT_OPTIONAL && field->type == HR_THRIFT_STRUCT)
        member = *(void **)member = allocate(self, field->layout->size);
    else if (field->arity == HR_THRIFT_OPTIONAL && field->type != HR_THRIFT_BINARY)
        ((hr_thrift_optional *)member)->set = true;
    return member && get_value(self, field, wire, member, depth);
}

static bool get_struct(decoder *self, const hr_thrift_struct *layout, void *message, int depth)
{
    if (depth > MAX_DEPTH)
        return hr_fail(self->error, "it is nested more than %d deep", MAX_DEPTH);
    uint64_t seen = 0;
    int64_t id = 0;
    for (unsigned byte; (byte = get_byte(self)) != WIRE_STOP;) {
        unsigned wire = byte & 15;
        id = byte >> 4 ? id + (byte >> 4) : (int16_t)hr_thrift_get_signed(self->in);
        if (layout->is_union)
            *(int64_t *)message = id;
        const hr_thrift_field *field = find_field(layout, id);
        if (field)
            seen |= UINT64_C(1) << (field - layout->fields);
        if (field ? !get_field(self, field, wire, (char *)message + field->offset, depth)
                  : !is_boolean(wire) && !skip(self, wire, depth + 1))
            return false;
    }
    if (!check_input(self))
        return false;
    for (size_t i = 0; i < layout->field_count && !layout->is_union; i++)
        if (layout->fields[i].arity == HR_THRIFT_REQUIRED && !(seen >> i & 1))
            return hr_fail(self->error, "%s is missing", layout->fields[i].name);
    return true;
}

bool hr_thrift_read_compact(hr_reader *in, const hr_thrift_struct *layout, void *message,
                            hr_arena *arena, hr_error *error)
{
    size_t memory = MIN(LEAST_MEMORY + in->rest.size * MEMORY_PER_BYTE, MOST_MEMORY);
    memset(message, 0, layout->size);
    return get_struct(&(decoder){in, arena, memory, error}, layout, message, 0);
}
