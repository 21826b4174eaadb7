/* The schema is a FlatBuffer: tables that find their members through a list of 16-bit offsets, and
 * point to other tables and to vectors by a 32-bit distance. Positions count from its start. */
#include "record/parquet/arrow_schema.h"

#include "record/durations.h"

#include <headrace/record.h>

/* The numbers of members, and of a type, in Arrow's Message.fbs and Schema.fbs. */
enum {
    MESSAGE_HEADER = 2,
    SCHEMA_FIELDS = 1,
    FIELD_TYPE_KIND = 2,
    FIELD_TYPE = 3,
    FIELD_CHILDREN = 5,
    DURATION_UNIT = 0,
    KIND_DURATION = 18,
};

typedef struct walk {
    hr_bytes bytes;
    hr_buffer *units;
    size_t field_count;
    bool damaged;
} walk;

static uint32_t number_at(walk *self, uint64_t at, size_t size)
{
    uint32_t number = 0;
    if (at < self->bytes.size && size <= self->bytes.size - at)
        memcpy(&number, self->bytes.data + at, size);
    else
        self->damaged = true;
    return number;
}

static uint64_t follow(walk *self, uint64_t at)
{
    return at + number_at(self, at, 4);
}

/* 0 if the table lacks it. */
static uint64_t member(walk *self, uint64_t table, uint64_t number)
{
    uint64_t offsets = table - (uint64_t)(int32_t)number_at(self, table, 4), at = 4 + 2 * number;
    uint32_t offset = at < number_at(self, offsets, 2) ? number_at(self, offsets + at, 2) : 0;
    return offset ? table + offset : 0;
}

static hr_duration_unit unit_of(walk *self, uint64_t field)
{
    uint64_t kind = member(self, field, FIELD_TYPE_KIND);
    if (!kind || number_at(self, kind, 1) != KIND_DURATION)
        return HR_NOT_A_DURATION;
    uint64_t at = member(self, follow(self, member(self, field, FIELD_TYPE)), DURATION_UNIT);
    hr_duration_unit unit =
        at ? HR_DURATION_SECONDS + number_at(self, at, 2) : HR_DURATION_MILLISECONDS;
    self->damaged |= unit > HR_DURATION_NANOSECONDS;
    return unit;
}

/* Returns how many fields the vector has. */
static uint32_t add_fields(walk *self, uint64_t pointer, size_t depth)
{
    uint64_t vector = pointer ? follow(self, pointer) : 0;
    uint32_t count = pointer ? number_at(self, vector, 4) : 0;
    self->field_count += count;
    self->damaged |= count && (depth > HR_MAX_NESTING || self->field_count > HR_MAX_FIELDS);
    for (uint64_t i = 0; i < count && !self->damaged; i++) {
        uint64_t field = follow(self, vector + 4 + 4 * i);
        if (add_fields(self, member(self, field, FIELD_CHILDREN), depth + 1) == 0)
            hr_put_raw(self->units, &(uint8_t){(uint8_t)unit_of(self, field)}, 1);
    }
    return count;
}

bool hr_parquet_arrow_units(hr_bytes base64, hr_buffer *units)
{
    g_autofree char *text = g_strndup(base64.size ? base64.data : "", base64.size);
    size_t size = 0;
    g_autofree char *bytes = (char *)g_base64_decode(text, &size);
    walk self = {{bytes, size}, units};
    /* Its size comes first, and since Arrow 0.15 a mark before that. */
    uint64_t message = follow(&self, number_at(&self, 0, 4) == UINT32_MAX ? 8 : 4);
    uint64_t schema = follow(&self, member(&self, message, MESSAGE_HEADER));
    add_fields(&self, member(&self, schema, SCHEMA_FIELDS), 0);
    return !self.damaged;
}
