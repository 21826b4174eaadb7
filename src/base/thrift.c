#include "base/thrift.h"

enum {
    MAX_DEPTH = 32,
    MEMORY_PER_BYTE = 64,
    LEAST_MEMORY = 4096,
    MOST_MEMORY = 1 << 30,
    LONG_LIST = 15, /* in place of a count, which then follows as a varint */
};

/* The compact protocol's type codes. The binary protocol's are translated at the edge. */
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
    WIRE_UNKNOWN,
};

static const uint8_t wire_of[] = {WIRE_TRUE,   WIRE_I8,     WIRE_I16,    WIRE_I32,   WIRE_I64,
                                  WIRE_DOUBLE, WIRE_BINARY, WIRE_STRUCT, WIRE_STRUCT};
static const uint8_t binary_codes[WIRE_UNKNOWN] = {0, 2, 2, 3, 6, 8, 10, 4, 11, 15, 14, 13, 12, 16};
/* Of the types that have one size in the binary protocol. */
static const uint8_t widths[16] = {
    [WIRE_TRUE] = 1, [WIRE_FALSE] = 1, [WIRE_I8] = 1,     [WIRE_I16] = 2,
    [WIRE_I32] = 4,  [WIRE_I64] = 8,   [WIRE_DOUBLE] = 8, [WIRE_UUID] = 16};
static const hr_thrift_struct empty_struct;

typedef HR_THRIFT_LIST_OF(char) any_list;

static size_t size_of(const hr_thrift_field *field)
{
    return field->type == HR_THRIFT_STRUCT   ? field->layout->size
           : field->type >= HR_THRIFT_BINARY ? sizeof(hr_bytes)
                                             : sizeof(int64_t);
}

static const hr_thrift_field *find_field(const hr_thrift_struct *layout, int64_t id)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].id == id)
            return &layout->fields[i];
    return NULL;
}

static bool is_boolean(unsigned wire)
{
    return wire == WIRE_TRUE || wire == WIRE_FALSE;
}

static bool is_varint(unsigned wire)
{
    return wire >= WIRE_I16 && wire <= WIRE_I64;
}

/* ---- Writing ---- */

typedef struct encoder {
    hr_buffer *out;
    bool binary;
} encoder;

static void put_struct(encoder self, const hr_thrift_struct *layout, const void *message);

static void put_byte(encoder self, uint64_t byte)
{
    hr_put_raw(self.out, &(uint8_t){(uint8_t)byte}, 1);
}

/* A double is given as its bits. */
static void put_number(encoder self, unsigned wire, int64_t value)
{
    uint64_t bits = (uint64_t)value, big = GUINT64_TO_BE(bits);
    if (self.binary || wire == WIRE_I8)
        hr_put_raw(self.out, (const char *)(&big + 1) - widths[wire], widths[wire]);
    else if (is_varint(wire))
        hr_put_varint(self.out, bits << 1 ^ (uint64_t)(value >> 63));
    else if (wire == WIRE_DOUBLE)
        hr_put_u64(self.out, bits);
    else
        put_byte(self, value ? WIRE_TRUE : WIRE_FALSE);
}

static void put_size(encoder self, size_t size)
{
    if (self.binary)
        put_number(self, WIRE_I32, (int64_t)size);
    else
        hr_put_varint(self.out, size);
}

static void put_value(encoder self, const hr_thrift_field *field, const void *value)
{
    const hr_bytes *bytes = value;
    int64_t number;
    if (field->type == HR_THRIFT_STRUCT) {
        put_struct(self, field->layout, value);
    } else if (field->type >= HR_THRIFT_BINARY) {
        if (field->type == HR_THRIFT_BINARY)
            put_size(self, bytes->size);
        hr_put_raw(self.out, bytes->size ? bytes->data : "", bytes->size);
    } else {
        memcpy(&number, value, sizeof number);
        put_number(self, wire_of[field->type], number);
    }
}

static void put_header(encoder self, int64_t id, int64_t last_id, unsigned wire)
{
    bool near = !self.binary && id > last_id && id - last_id <= 15;
    put_byte(self,
             self.binary ? binary_codes[wire] : (near ? (uint64_t)(id - last_id) << 4 : 0) | wire);
    if (!near)
        put_number(self, WIRE_I16, id);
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

static void put_list(encoder self, const hr_thrift_field *field, any_list list)
{
    unsigned wire = wire_of[field->type];
    put_byte(self, self.binary ? binary_codes[wire] : MIN(list.count, LONG_LIST) << 4 | wire);
    if (self.binary || list.count >= LONG_LIST)
        put_size(self, list.count);
    for (size_t i = 0; i < list.count; i++)
        put_value(self, field, list.items + i * size_of(field));
}

static void put_map(encoder self, const hr_thrift_field *field, any_list list)
{
    const hr_thrift_field *key = &field->layout->fields[0], *value = &field->layout->fields[1];
    if (self.binary) {
        put_byte(self, binary_codes[wire_of[key->type]]);
        put_byte(self, binary_codes[wire_of[value->type]]);
    }
    put_size(self, list.count);
    if (!self.binary && list.count)
        put_byte(self, (unsigned)wire_of[key->type] << 4 | wire_of[value->type]);
    for (size_t i = 0; i < list.count; i++) {
        put_value(self, key, list.items + i * size_of(field) + key->offset);
        put_value(self, value, list.items + i * size_of(field) + value->offset);
    }
}

static void put_field(encoder self, const hr_thrift_field *field, int last_id, const void *value)
{
    if (field->arity >= HR_THRIFT_LIST) {
        any_list list;
        memcpy(&list, value, sizeof list);
        put_header(self, field->id, last_id, field->arity == HR_THRIFT_MAP ? WIRE_MAP : WIRE_LIST);
        (field->arity == HR_THRIFT_MAP ? put_map : put_list)(self, field, list);
    } else if (field->type == HR_THRIFT_BOOL && !self.binary) {
        put_header(self, field->id, last_id, *(const int64_t *)value ? WIRE_TRUE : WIRE_FALSE);
    } else {
        bool is_pointer = field->arity == HR_THRIFT_OPTIONAL && field->type == HR_THRIFT_STRUCT;
        put_header(self, field->id, last_id, wire_of[field->type]);
        put_value(self, field, is_pointer ? *(const void *const *)value : value);
    }
}

static void put_struct(encoder self, const hr_thrift_struct *layout, const void *message)
{
    int64_t member = layout->is_union ? *(const int64_t *)message : 0;
    int last_id = 0;
    for (size_t i = 0; i < layout->field_count; i++) {
        const hr_thrift_field *field = &layout->fields[i];
        if (is_present(field, message) && (!layout->is_union || field->id == member)) {
            put_field(self, field, last_id, (const char *)message + field->offset);
            last_id = field->id;
        }
    }
    if (layout->is_union && !last_id) {
        put_header(self, member, 0, WIRE_STRUCT);
        put_byte(self, WIRE_STOP);
    }
    put_byte(self, WIRE_STOP);
}

void hr_thrift_write_compact(hr_buffer *out, const hr_thrift_struct *layout, const void *message)
{
    put_struct((encoder){out, false}, layout, message);
}

void hr_thrift_write_binary(hr_buffer *out, const hr_thrift_struct *layout, const void *message)
{
    put_struct((encoder){out, true}, layout, message);
}

/* ---- Reading ---- */

typedef struct decoder {
    hr_reader *in;
    bool binary;
    hr_error *error;
    hr_arena *arena;
    size_t memory_left;
    hr_thrift_refill *refill; /* only while nothing that is read is kept */
    void *source;
} decoder;

/* What a list, a set or a map holds. */
typedef struct contents {
    uint64_t count;
    unsigned wires[2]; /* the second is that of a map's values */
} contents;

static bool get_struct(decoder *self, const hr_thrift_struct *layout, void *message, int depth);

static bool has(decoder *self, uint64_t size)
{
    hr_reader *in = self->in;
    if (size > in->rest.size && !in->failed)
        in->failed = !self->refill || !self->refill(self->source, in, size);
    return !in->failed;
}

static hr_bytes get_raw(decoder *self, uint64_t size)
{
    return has(self, size) ? hr_get_raw(self->in, size) : (hr_bytes){"", 0};
}

static unsigned get_byte(decoder *self)
{
    hr_bytes byte = get_raw(self, 1);
    return byte.size ? (uint8_t)*byte.data : 0;
}

/* A double comes as its bits. */
static int64_t get_number(decoder *self, unsigned wire)
{
    if (!self->binary && wire != WIRE_I8)
        return is_varint(wire)       ? hr_thrift_get_signed(self->in)
               : wire == WIRE_DOUBLE ? (int64_t)hr_get_u64(self->in)
                                     : get_byte(self) == WIRE_TRUE;
    hr_bytes bytes = get_raw(self, widths[wire]);
    uint64_t bits = bytes.size && (uint8_t)*bytes.data >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++)
        bits = bits << 8 | (uint8_t)bytes.data[i];
    return (int64_t)bits;
}

static uint64_t get_size(decoder *self)
{
    return self->binary ? (uint32_t)get_number(self, WIRE_I32) : hr_get_varint(self->in);
}

static unsigned get_binary_wire(decoder *self)
{
    const uint8_t *code = memchr(binary_codes, (int)get_byte(self), sizeof binary_codes);
    return code ? (unsigned)(code - binary_codes) : WIRE_UNKNOWN;
}

static bool check_input(decoder *self)
{
    return !self->in->failed || hr_fail(self->error, "it is cut short");
}

/* Every item takes at least a byte, so a count beyond the input is refused at once. */
static bool get_contents(decoder *self, bool is_map, contents *found)
{
    if (self->binary) {
        found->wires[0] = get_binary_wire(self);
        found->wires[1] = is_map ? get_binary_wire(self) : WIRE_STOP;
        found->count = get_size(self);
    } else if (is_map) {
        uint64_t count = get_size(self);
        unsigned byte = count ? get_byte(self) : 0;
        *found = (contents){count, {byte >> 4, byte & 15}};
    } else {
        unsigned byte = get_byte(self);
        *found = (contents){byte >> 4 == LONG_LIST ? get_size(self) : byte >> 4, {byte & 15}};
    }
    return has(self, found->count) || check_input(self);
}

static bool skip(decoder *self, unsigned wire, int depth)
{
    contents inner = {0};
    if (depth > MAX_DEPTH)
        return hr_fail(self->error, "it is nested more than %d deep", MAX_DEPTH);
    if (wire == WIRE_STRUCT)
        return get_struct(self, &empty_struct, &inner, depth);
    if (is_varint(wire) && !self->binary) {
        hr_get_varint(self->in);
    } else if (widths[wire] || wire == WIRE_BINARY) {
        get_raw(self, widths[wire] ? widths[wire] : get_size(self));
    } else if (wire >= WIRE_LIST && wire <= WIRE_MAP) {
        if (!get_contents(self, wire == WIRE_MAP, &inner))
            return false;
        if (self->binary && wire != WIRE_MAP && widths[inner.wires[0]])
            get_raw(self, inner.count * widths[inner.wires[0]]);
        else
            while (inner.count--)
                if (!skip(self, inner.wires[0], depth + 1) ||
                    (wire == WIRE_MAP && !skip(self, inner.wires[1], depth + 1)))
                    return false;
    } else {
        return hr_fail(self->error, "it has a value of the unknown type %u", wire);
    }
    return check_input(self);
}

/* The compact protocol has a boolean field's value in its header. */
static bool skip_field(decoder *self, unsigned wire, int depth)
{
    return (is_boolean(wire) && !self->binary) || skip(self, wire, depth + 1);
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
    if (field->type == HR_THRIFT_RAW) {
        const char *start = self->in->rest.data;
        bool skipped = skip_field(self, wire, depth);
        *(hr_bytes *)value = (hr_bytes){start, (size_t)(self->in->rest.data - start)};
        return skipped;
    }
    if (wire_of[field->type] != (is_boolean(wire) ? WIRE_TRUE : wire))
        return hr_fail(self->error, "%s has the wrong type", field->name);
    if (field->type == HR_THRIFT_STRUCT)
        return get_struct(self, field->layout, value, depth + 1);
    if (field->type == HR_THRIFT_BINARY) {
        *(hr_bytes *)value = get_raw(self, get_size(self));
    } else {
        int64_t number = get_number(self, wire);
        int64_t most = wire == WIRE_I16 ? INT16_MAX : wire == WIRE_I32 ? INT32_MAX : INT64_MAX;
        if (number > most || number < -most - 1)
            return hr_fail(self->error, "%s is out of range", field->name);
        memcpy(value, &number, sizeof number);
    }
    return check_input(self);
}

static bool get_items(decoder *self, const hr_thrift_field *field, void *member, int depth)
{
    bool is_map = field->arity == HR_THRIFT_MAP;
    contents inner;
    char *items = NULL;
    if (!get_contents(self, is_map, &inner) ||
        !(items = allocate(self, inner.count * size_of(field))))
        return false;
    memcpy(member, &(any_list){items, inner.count}, sizeof(any_list));
    for (size_t i = 0; i < inner.count; i++, items += size_of(field)) {
        if (!is_map && !get_value(self, field, inner.wires[0], items, depth))
            return false;
        for (size_t side = 0; is_map && side < 2; side++) {
            const hr_thrift_field *part = &field->layout->fields[side];
            if (!get_value(self, part, inner.wires[side], items + part->offset, depth))
                return false;
        }
    }
    return true;
}

static bool get_field(decoder *self, const hr_thrift_field *field, unsigned wire, void *member,
                      int depth)
{
    if (field->arity == HR_THRIFT_LIST)
        return wire == WIRE_LIST ? get_items(self, field, member, depth)
                                 : hr_fail(self->error, "%s is not a list", field->name);
    if (field->arity == HR_THRIFT_MAP)
        return wire == WIRE_MAP ? get_items(self, field, member, depth)
                                : hr_fail(self->error, "%s is not a map", field->name);
    if (field->arity == HR_THRIFT_OPTIONAL && field->type == HR_THRIFT_STRUCT)
        member = *(void **)member = allocate(self, field->layout->size);
    else if (field->arity == HR_THRIFT_OPTIONAL && field->type < HR_THRIFT_BINARY)
        ((hr_thrift_optional *)member)->set = true;
    if (!member)
        return false;
    if (field->type != HR_THRIFT_BOOL || !is_boolean(wire) || self->binary)
        return get_value(self, field, wire, member, depth);
    *(int64_t *)member = wire == WIRE_TRUE;
    return true;
}

/* Returns false at the struct's end. `id` is the last field's, and becomes this one's. */
static bool get_header(decoder *self, unsigned *wire, int64_t *id)
{
    unsigned byte = self->binary ? get_binary_wire(self) : get_byte(self);
    if (byte == WIRE_STOP)
        return false;
    *wire = byte & 15;
    *id = byte >> 4 ? *id + (byte >> 4) : (int16_t)get_number(self, WIRE_I16);
    return true;
}

static bool get_struct(decoder *self, const hr_thrift_struct *layout, void *message, int depth)
{
    if (depth > MAX_DEPTH)
        return hr_fail(self->error, "it is nested more than %d deep", MAX_DEPTH);
    uint64_t seen = 0;
    int64_t id = 0;
    for (unsigned wire; get_header(self, &wire, &id);) {
        if (layout->is_union)
            *(int64_t *)message = id;
        const hr_thrift_field *field = find_field(layout, id);
        if (field)
            seen |= UINT64_C(1) << (field - layout->fields);
        if (field ? !get_field(self, field, wire, (char *)message + field->offset, depth)
                  : !skip_field(self, wire, depth))
            return false;
    }
    if (!check_input(self))
        return false;
    for (size_t i = 0; i < layout->field_count && !layout->is_union; i++)
        if (layout->fields[i].arity == HR_THRIFT_REQUIRED && !(seen >> i & 1))
            return hr_fail(self->error, "%s is missing", layout->fields[i].name);
    return true;
}

static bool get_message(decoder self, const hr_thrift_struct *layout, void *message)
{
    self.memory_left = MIN(LEAST_MEMORY + self.in->rest.size * MEMORY_PER_BYTE, MOST_MEMORY);
    memset(message, 0, layout->size);
    return get_struct(&self, layout, message, 0);
}

bool hr_thrift_read_compact(hr_reader *in, const hr_thrift_struct *layout, void *message,
                            hr_arena *arena, hr_error *error)
{
    return get_message((decoder){in, false, error, arena}, layout, message);
}

bool hr_thrift_read_binary(hr_reader *in, const hr_thrift_struct *layout, void *message,
                           hr_arena *arena, hr_error *error)
{
    return get_message((decoder){in, true, error, arena}, layout, message);
}

bool hr_thrift_skip_binary(hr_reader *in, hr_thrift_refill *refill, void *source, hr_error *error)
{
    return skip(&(decoder){in, true, error, .refill = refill, .source = source}, WIRE_STRUCT, 0);
}
