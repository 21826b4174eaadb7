/* Packed files. A frame is a header, a heading and the array. The heading is the schema, and a byte
 * for each column that says whether it has any value: one that has none takes the others' type. */
#include "record/packed.h"

#include "base/arena.h"
#include "record/cast.h"
#include "record/rows.h"
#include "record/schema.h"

#include <errno.h>
#include <inttypes.h>

enum {
    HEADER_SIZE = 16, /* the heading's size, the array's, and their checksums */
    ALIGNMENT = 16,
    WINDOW = 16 << 10,
    /* Frames of fewer rows are joined, since writers work best on long columns. */
    FEW_ROWS = 2048,
};

static size_t pad(hr_buffer *out, size_t start)
{
    hr_put_raw(out, (char[ALIGNMENT]){0}, (start - out->size) % ALIGNMENT);
    return out->size - start;
}

void hr_packed_append(hr_buffer *out, const hr_field *schema, const hr_array *rows)
{
    size_t start = out->size;
    hr_put_raw(out, (char[HEADER_SIZE]){0}, HEADER_SIZE);
    hr_pack_field(out, schema);
    for (size_t i = 0; i < schema->child_count; i++)
        hr_put_varint(out, rows->children[i].null_count < rows->length);
    hr_bytes heading = {.size = pad(out, start + HEADER_SIZE)};
    hr_pack_array(out, schema, rows);
    hr_bytes array = {.size = pad(out, start + HEADER_SIZE + heading.size)};
    g_assert(array.size <= UINT32_MAX);
    heading.data = out->data + start + HEADER_SIZE;
    array.data = heading.data + heading.size;

    size_t end = out->size;
    out->size = start;
    hr_put_u32(out, (uint32_t)heading.size);
    hr_put_u32(out, (uint32_t)array.size);
    hr_put_u32(out, hr_crc32c((uint32_t)array.size, heading));
    hr_put_u32(out, hr_crc32c(0, array));
    out->size = end;
}

typedef struct packed_reader {
    const hr_record_input *input;
    hr_arena *schemas;
    const hr_field *schema;
    hr_builder *builder;
    uint64_t next; /* frame */
    hr_buffer window;
    uint64_t window_at;

    /* The latest frame's. */
    hr_buffer heading;
    hr_arena *fields;
    hr_field own_schema;
    hr_bytes has_values;
    bool heading_is_new;
    uint64_t array_at;
    uint32_t array_size, array_checksum;
} packed_reader;

static bool damaged(uint64_t at, hr_error *error)
{
    hr_fail(error, "the staged records at byte %" PRIu64 " are damaged", at);
    error->code = EBADMSG;
    return false;
}

/* Through a window, so that small frames do not cost a read each. Missing on a failure. */
static hr_bytes look_at(packed_reader *self, uint64_t at, size_t size, hr_error *error)
{
    const hr_record_input *input = self->input;
    if (at + size > input->size) {
        damaged(at, error);
        return (hr_bytes){0};
    }
    if (at < self->window_at || at + size > self->window_at + self->window.size) {
        size_t wanted = MIN(MAX(size, WINDOW), input->size - at);
        self->window.size = 0;
        if (!input->read(input->owner, hr_buffer_reserve(&self->window, wanted), wanted, at, error))
            return (hr_bytes){0};
        self->window.size = wanted;
        self->window_at = at;
    }
    return (hr_bytes){self->window.data + (at - self->window_at), size};
}

static bool next_frame(packed_reader *self, hr_error *error)
{
    uint64_t at = self->next;
    hr_reader header = {look_at(self, at, HEADER_SIZE, error)};
    if (!header.rest.data)
        return false;
    uint32_t heading_size = hr_get_u32(&header);
    self->array_size = hr_get_u32(&header);
    uint32_t checksum = hr_get_u32(&header);
    self->array_checksum = hr_get_u32(&header);
    self->array_at = at + HEADER_SIZE + heading_size;
    self->next = self->array_at + self->array_size;
    hr_reader in = {look_at(self, at + HEADER_SIZE, heading_size, error)};
    if (!in.rest.data)
        return false;
    if (!heading_size || hr_crc32c(self->array_size, in.rest) != checksum ||
        self->next > self->input->size)
        return damaged(at, error);
    if (!(self->heading_is_new = !hr_bytes_equal(in.rest, hr_buffer_bytes(&self->heading))))
        return true;

    self->heading.size = 0;
    hr_put_raw(&self->heading, in.rest.data, in.rest.size);
    hr_arena_unref(self->fields);
    self->fields = hr_arena_new(NULL);
    self->own_schema = hr_unpack_field(&in, self->fields);
    self->has_values = hr_arena_copy(self->fields, hr_get_raw(&in, self->own_schema.child_count));
    return !in.failed || damaged(at, error);
}

/* ---- The schema ---- */

/* Names may repeat, so the search starts where the column would be if nothing had changed. */
static size_t find_column(const hr_field *columns, size_t count, const char *name, size_t likely)
{
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(columns[(likely + i) % count].name, name) == 0)
            return (likely + i) % count;
    return count;
}

static size_t find_in_any_case(const hr_field *columns, size_t from, size_t count, const char *name)
{
    while (from < count && g_ascii_strcasecmp(columns[from].name, name) != 0)
        from++;
    return from;
}

/* Where the frame's column `index` goes. Case matters only if it tells the frame's own apart. */
static size_t find_target(const hr_field *own, size_t index, const hr_field *columns, size_t count)
{
    const char *name = own->children[index].name;
    size_t at = find_column(columns, count, name, index), all = own->child_count;
    bool unique = at == count && find_in_any_case(own->children, 0, all, name) == index &&
                  find_in_any_case(own->children, index + 1, all, name) == all;
    return unique ? find_in_any_case(columns, 0, count, name) : at;
}

/* The reverse: the frame's column that goes to `columns[index]`. */
static size_t find_source(const hr_field *own, const hr_field *columns, size_t count, size_t index)
{
    size_t all = own->child_count, at = find_column(own->children, all, columns[index].name, index);
    if (at < all)
        return at;
    at = find_in_any_case(own->children, 0, all, columns[index].name);
    return at < all && find_target(own, at, columns, count) == index ? at : all;
}

/* `typed` says of each of `columns` whether it has had a value. */
static void merge_frame(packed_reader *self, GArray *columns, GByteArray *typed, bool first)
{
    const hr_field *own = &self->own_schema;
    for (size_t i = 0; i < columns->len; i++) {
        hr_field *column = &g_array_index(columns, hr_field, i);
        column->nullable |=
            find_column(own->children, own->child_count, column->name, i) == own->child_count;
    }
    size_t known = columns->len;
    for (size_t i = 0; i < own->child_count; i++) {
        const hr_field *field = &own->children[i];
        uint8_t has_values = (uint8_t)self->has_values.data[i];
        size_t at = find_target(own, i, (hr_field *)columns->data, known);
        hr_field *column = at < known ? &g_array_index(columns, hr_field, at) : NULL;
        if (column && (!has_values || hr_field_equal(column, field))) {
            column->nullable |= field->nullable;
            typed->data[at] |= has_values;
            continue;
        }
        hr_field copy = hr_field_copy(field, self->schemas);
        if (!column) {
            copy.nullable |= !first;
            g_array_append_val(columns, copy);
            g_byte_array_append(typed, &has_values, 1);
            continue;
        }
        copy.nullable |= column->nullable;
        *column = typed->data[at] ? hr_field_merge(column, &copy, self->schemas) : copy;
        typed->data[at] = true;
    }
}

static void start_with(packed_reader *self, const hr_field *schema)
{
    hr_field *kept = HR_ARENA_ARRAY(self->schemas, hr_field, 1);
    *kept = hr_field_copy(schema, self->schemas);
    self->schema = kept;
    hr_builder_free(self->builder);
    self->builder = hr_builder_new(kept);
    self->next = 0;
}

static bool survey(packed_reader *self, hr_error *error)
{
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(hr_field));
    g_autoptr(GByteArray) typed = g_byte_array_new();
    for (bool first = true; self->next < self->input->size; first = false) {
        if (!next_frame(self, error))
            return false;
        if (self->heading_is_new)
            merge_frame(self, columns, typed, first);
    }
    start_with(self,
               &(hr_field){self->own_schema.name, HR_FIELD_STRUCT,
                           .children = (hr_field *)columns->data, .child_count = columns->len});
    return true;
}

static void widen_to_text(packed_reader *self, size_t column)
{
    hr_field wider = *self->schema;
    g_autofree hr_field *columns = g_memdup2(wider.children, wider.child_count * sizeof *columns);
    columns[column] = (hr_field){columns[column].name, HR_FIELD_STRING, .nullable = true};
    wider.children = columns;
    start_with(self, &wider);
}

/* ---- The rows ---- */

static bool read_array(packed_reader *self, hr_arena *arena, hr_array *array, hr_error *error)
{
    hr_reader in = {{.size = self->array_size}};
    if (in.rest.size < WINDOW) {
        in.rest = hr_arena_copy(arena, look_at(self, self->array_at, in.rest.size, error));
    } else {
        char *data = hr_arena_alloc(arena, in.rest.size);
        if (self->input->read(self->input->owner, data, in.rest.size, self->array_at, error))
            in.rest.data = data;
    }
    if (!in.rest.data)
        return false;
    if (hr_crc32c(0, in.rest) != self->array_checksum)
        return damaged(self->array_at, error);
    *array = hr_unpack_array(&in, &self->own_schema, arena);
    return !in.failed || damaged(self->array_at, error);
}

static hr_read_result read_frame(packed_reader *self, hr_arena *arena, hr_array *records,
                                 hr_error *error)
{
    hr_array rows;
    if (!next_frame(self, error) || !read_array(self, arena, &rows, error))
        return HR_READ_FAILED;
    const hr_field *own = &self->own_schema;
    hr_array *columns = HR_ARENA_ARRAY(arena, hr_array, self->schema->child_count);
    for (size_t i = 0; i < self->schema->child_count; i++) {
        const hr_field *to = &self->schema->children[i];
        size_t at = find_source(own, self->schema->children, self->schema->child_count, i);
        hr_cast cast = at < own->child_count && self->has_values.data[at]
                           ? hr_array_cast(&own->children[at], &rows.children[at], to, arena)
                           : (hr_cast){hr_array_nulls(to, rows.length, arena)};
        columns[i] = cast.array;
        if (!cast.causes)
            continue;
        while (!*cast.causes)
            cast.causes++;
        hr_fail(error, "%s", *cast.causes);
        if (to->type == HR_FIELD_STRING)
            return HR_READ_FAILED;
        widen_to_text(self, i);
        return HR_READ_WIDENED;
    }
    *records = (hr_array){rows.length, .children = columns};
    return HR_READ_RECORDS;
}

static hr_read_result read_records(void *reader, hr_arena *arena, hr_array *records,
                                   hr_error *error)
{
    packed_reader *self = reader;
    for (size_t size = 0; self->next < self->input->size && size < HR_BATCH_BYTES &&
                          self->builder->length < HR_BATCH_ROWS;) {
        g_autoptr(hr_arena) own = hr_arena_new(NULL);
        hr_read_result result = read_frame(self, own, records, error);
        if (result != HR_READ_RECORDS)
            return result;
        size += hr_array_size(self->schema, records);
        if (records->length >= FEW_ROWS && self->builder->length == 0) {
            hr_arena_keep(arena, own);
            return result;
        }
        hr_builder_add_rows(self->builder, records, 0, records->length);
    }
    if (self->builder->length == 0)
        return self->next < self->input->size ? read_records(self, arena, records, error)
                                              : HR_READ_END;
    *records = hr_builder_finish(self->builder, arena);
    return HR_READ_RECORDS;
}

hr_read_result hr_packed_read_unmerged(void *reader, hr_arena *arena, const hr_field **schema,
                                       hr_array *records, hr_error *error)
{
    packed_reader *self = reader;
    g_autoptr(hr_builder) joined = NULL;
    hr_field *first = HR_ARENA_ARRAY(arena, hr_field, 1);
    *schema = first;
    for (uint64_t start = self->next, at;
         (at = self->next) < self->input->size &&
         (!joined || (at - start < HR_BATCH_BYTES && joined->length < HR_BATCH_ROWS));) {
        if (!next_frame(self, error))
            return HR_READ_FAILED;
        if (joined && self->heading_is_new && !hr_field_equal(first, &self->own_schema)) {
            self->next = at;
            break;
        }
        g_autoptr(hr_arena) own = hr_arena_new(NULL);
        if (!read_array(self, joined ? own : arena, records, error))
            return HR_READ_FAILED;
        if (!joined) {
            *first = hr_field_copy(&self->own_schema, arena);
            if (records->length >= FEW_ROWS)
                return HR_READ_RECORDS;
            joined = hr_builder_new(first);
        }
        hr_builder_add_rows(joined, records, 0, records->length);
    }
    if (!joined)
        return HR_READ_END;
    *records = hr_builder_finish(joined, arena);
    return HR_READ_RECORDS;
}

static void close_reader(void *reader)
{
    packed_reader *self = reader;
    hr_builder_free(self->builder);
    hr_buffer_clear(&self->window);
    hr_buffer_clear(&self->heading);
    hr_arena_unref(self->fields);
    hr_arena_unref(self->schemas);
    g_free(self);
}

static void *open_reader(const hr_record_input *input, G_GNUC_UNUSED const hr_read_options *options,
                         hr_error *error)
{
    packed_reader *self = g_new(packed_reader, 1);
    *self = (packed_reader){input, hr_arena_new(NULL)};
    if (survey(self, error))
        return self;
    close_reader(self);
    return NULL;
}

static const hr_field *schema_of(void *reader)
{
    return ((packed_reader *)reader)->schema;
}

const hr_record_format hr_packed_format = {
    .name = "packed",
    .open_reader = open_reader,
    .schema = schema_of,
    .read = read_records,
    .close_reader = close_reader,
};
