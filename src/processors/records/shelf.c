#include "processors/records/shelf.h"

#include "base/arena.h"
#include "record/cast.h"
#include "record/encoder.h"
#include "record/packed.h"
#include "record/schema.h"

struct hr_shelf {
    hr_content_writer *writer; /* NULL once it has ended */
    hr_arena *arena;
    hr_field schema, *columns;
    bool *has_values;

    /* Each frame is read as a file of its own, so that its types are not merged with others'. */
    GArray *ends;
    hr_bytes content;
    size_t frames_read;
    hr_record_input input;
};

hr_shelf *hr_shelf_new(hr_session *session)
{
    hr_shelf *self = g_new(hr_shelf, 1);
    *self = (hr_shelf){hr_content_begin(session), hr_arena_new(NULL),
                       .ends = g_array_new(false, false, sizeof(size_t))};
    return self;
}

void hr_shelf_free(hr_shelf *self)
{
    hr_arena_unref(self->arena);
    g_array_unref(self->ends);
    g_free(self);
}

static void note_types(hr_shelf *self, const hr_field *schema, const hr_array *rows)
{
    size_t count = schema->child_count;
    if (!self->columns) {
        self->schema = hr_field_copy(schema, self->arena);
        self->columns = (hr_field *)self->schema.children;
        self->has_values = memset(HR_ARENA_ARRAY(self->arena, bool, count), 0, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (rows->children[i].null_count == rows->length)
            continue;
        if (!hr_field_equal(&self->columns[i], &schema->children[i])) {
            hr_field type = hr_field_copy(&schema->children[i], self->arena);
            self->columns[i] =
                self->has_values[i] ? hr_field_merge(&self->columns[i], &type, self->arena) : type;
        }
        self->has_values[i] = true;
    }
}

bool hr_shelf_add(hr_shelf *self, const hr_field *schema, const hr_array *rows, hr_error *error)
{
    note_types(self, schema, rows);
    if (!rows->length)
        return true;
    g_auto(hr_buffer) frame = {0};
    hr_packed_append(&frame, schema, rows);
    self->input.size += frame.size;
    g_array_append_val(self->ends, self->input.size);
    return hr_content_write(self->writer, hr_buffer_bytes(&frame), error);
}

bool hr_shelf_end(hr_shelf *self, hr_error *error)
{
    if (self->writer && !hr_content_end(g_steal_pointer(&self->writer), &self->content, error))
        return false;
    self->input = hr_content_input(&self->content);
    return true;
}

const hr_field *hr_shelf_schema(const hr_shelf *self)
{
    return &self->schema;
}

hr_read_result hr_shelf_next(hr_shelf *self, hr_arena *arena, hr_array *rows, hr_error *error)
{
    size_t index = self->frames_read++;
    if (index >= self->ends->len) {
        *rows = hr_array_nulls(&self->schema, 0, arena);
        return index ? HR_READ_END : HR_READ_RECORDS;
    }
    size_t start = index ? g_array_index(self->ends, size_t, index - 1) : 0;
    hr_bytes frame = {self->content.data + start, g_array_index(self->ends, size_t, index) - start};
    const hr_record_input input = hr_content_input(&frame);
    const hr_read_options options = {0};
    void *reader = hr_packed_format.open_reader(&input, &options, error);
    if (!reader)
        return HR_READ_FAILED;
    hr_read_result result = hr_packed_format.read(reader, arena, rows, error);
    hr_cast cast = result == HR_READ_RECORDS
                       ? hr_array_cast(hr_packed_format.schema(reader), rows, &self->schema, arena)
                       : (hr_cast){0};
    hr_packed_format.close_reader(reader);
    for (size_t row = 0; cast.causes && row < rows->length; row++)
        if (cast.causes[row]) {
            hr_fail(error, "%s", cast.causes[row]);
            return HR_READ_FAILED;
        }
    *rows = cast.array;
    return result;
}

hr_sql_source hr_shelf_source(const hr_shelf *self)
{
    static const hr_read_options options;
    return (hr_sql_source){&hr_packed_format, &self->input, &options};
}
