/* Cuts records into row groups, and writes the file around them. */
#include "base/arena.h"
#include "record/parquet/parquet.h"
#include "record/parquet/shred.h"

enum {
    GROUP_ROWS = 1 << 20,
    GROUP_MEMORY = 64 << 20,
    /* Pages and row groups end only between slices. */
    SLICE_ROWS = 4096,
    SLICE_BYTES = 2 << 20,
    TYPE_DEFINED_ORDER = 1,
};

typedef struct file_writer {
    hr_arena *arena; /* what the footer points to */
    hr_parquet_footer footer;
    hr_parquet_schema schema;
    hr_parquet_sink sink;
    hr_parquet_shredder shredder;
    hr_buffer row_groups;
    size_t group_rows;
} file_writer;

static bool choose_codec(hr_parquet_sink *sink, const char *name, hr_error *error)
{
    name = name ? name : hr_parquet_format.compressions[0];
    if (!g_strv_contains(hr_parquet_format.compressions, name))
        return hr_fail(error, "Parquet has no compression \"%s\"; use snappy, gzip, zstd or none",
                       name);
    while (strcmp(hr_parquet_codecs[sink->codec].name, name) != 0)
        sink->codec++;
    sink->compressor = hr_compressor_new(hr_parquet_codecs[sink->codec].codec);
    return true;
}

void *hr_parquet_open_writer(const hr_field *schema, const hr_record_output *output,
                             const hr_write_options *options, hr_error *error)
{
    file_writer *self = g_new0(file_writer, 1);
    self->arena = hr_arena_new(NULL);
    self->sink.output = output;
    /* The levels come from reading our own schema back, so they are worked out in one place. */
    if (!choose_codec(&self->sink, options->compression, error) ||
        !hr_parquet_describe(schema, &self->footer, self->arena, error) ||
        !hr_parquet_interpret(&self->footer, &self->schema, self->arena, error) ||
        !hr_parquet_emit(&self->sink, hr_bytes_of(HR_PARQUET_MAGIC), error)) {
        hr_parquet_close_writer(self);
        return NULL;
    }
    self->shredder.columns =
        HR_ARENA_ARRAY(self->arena, hr_parquet_column_writer, self->schema.leaf_count);
    for (size_t i = 0; i < self->schema.leaf_count; i++)
        self->shredder.columns[i] = (hr_parquet_column_writer){self->schema.leaves[i], &self->sink};
    return self;
}

static bool flush_row_group(file_writer *self, hr_error *error)
{
    size_t count = self->schema.leaf_count;
    hr_parquet_chunk *chunks = HR_ARENA_ARRAY(self->arena, hr_parquet_chunk, count);
    hr_parquet_row_group group = {.chunks = {chunks, count},
                                  .row_count = (int64_t)self->group_rows,
                                  .file_offset = hr_thrift_some(self->sink.offset)};
    for (size_t i = 0; i < count; i++) {
        if (!hr_parquet_column_flush(&self->shredder.columns[i], &chunks[i], self->arena, error))
            return false;
        group.plain_size += chunks[i].metadata->plain_size;
    }
    group.packed_size = hr_thrift_some(self->sink.offset - group.file_offset.value);
    hr_put_raw(&self->row_groups, &group, sizeof group);
    self->footer.row_count += group.row_count;
    self->group_rows = 0;
    return true;
}

/* Roughly what the rows from `start` to before `end` take. */
static size_t size_of_rows(const hr_field *field, const hr_array *array, size_t start, size_t end)
{
    size_t size = (end - start) * MAX(hr_field_width(field->type), 1);
    if (hr_field_has_offsets(field->type)) {
        start = (size_t)array->offsets[start];
        end = (size_t)array->offsets[end];
        size += end - start;
    }
    for (size_t i = 0; i < field->child_count; i++)
        size += size_of_rows(&field->children[i], &array->children[i], start, end);
    return size;
}

static bool is_full(const file_writer *self)
{
    size_t memory = 0;
    for (size_t i = 0; i < self->schema.leaf_count; i++)
        memory += hr_parquet_column_memory(&self->shredder.columns[i]);
    return self->group_rows == GROUP_ROWS || memory >= GROUP_MEMORY;
}

/* Hash tables are given up first, or a wide table would have tiny row groups and a vast footer. */
static bool make_room(file_writer *self, hr_error *error)
{
    for (size_t i = 0; self->group_rows < GROUP_ROWS && i < self->schema.leaf_count; i++)
        if (!hr_parquet_column_economise(&self->shredder.columns[i], error))
            return false;
    return !is_full(self) || flush_row_group(self, error);
}

bool hr_parquet_write(void *writer, const hr_array *records, hr_error *error)
{
    file_writer *self = writer;
    const hr_parquet_node *root = &self->schema.root;
    for (size_t start = 0, rows; start < records->length; start += rows) {
        rows = MIN(records->length - start, SLICE_ROWS);
        rows = MIN(rows, GROUP_ROWS - self->group_rows);
        while (rows > 1 && size_of_rows(root->field, records, start, start + rows) > SLICE_BYTES)
            rows /= 2;
        self->group_rows += rows;
        if (!hr_parquet_shred(&self->shredder, root, records, start, start + rows, error) ||
            (is_full(self) && !make_room(self, error)))
            return false;
    }
    return true;
}

bool hr_parquet_finish(void *writer, hr_error *error)
{
    file_writer *self = writer;
    if (self->group_rows && !flush_row_group(self, error))
        return false;
    /* Readers trust the statistics only if the footer says how they are ordered. */
    int64_t *orders = HR_ARENA_ARRAY(self->arena, int64_t, self->schema.leaf_count);
    for (size_t i = 0; i < self->schema.leaf_count; i++)
        orders[i] = TYPE_DEFINED_ORDER;
    hr_parquet_footer *footer = &self->footer;
    footer->version = 1;
    footer->created_by = hr_bytes_of("headrace version " HR_VERSION " (build release)");
    footer->column_orders.items = orders;
    footer->column_orders.count = self->schema.leaf_count;
    hr_buffer_reserve(&self->row_groups, 0); /* the list is required, even if it is empty */
    footer->row_groups.items = (const void *)self->row_groups.data;
    footer->row_groups.count = self->row_groups.size / sizeof(hr_parquet_row_group);

    g_auto(hr_buffer) tail = {0};
    hr_thrift_write_compact(&tail, &hr_parquet_footer_layout, footer);
    if (tail.size > HR_MAX_PIECE_BYTES)
        return hr_fail(error, "the footer would take more than %d MiB; write several files",
                       HR_MAX_PIECE_BYTES >> 20);
    hr_put_u32(&tail, (uint32_t)tail.size);
    hr_put_raw(&tail, HR_PARQUET_MAGIC, HR_PARQUET_MAGIC_SIZE);
    return hr_parquet_emit(&self->sink, hr_buffer_bytes(&tail), error);
}

void hr_parquet_close_writer(void *writer)
{
    file_writer *self = writer;
    for (size_t i = 0; self->shredder.columns && i < self->schema.leaf_count; i++)
        hr_parquet_column_discard(&self->shredder.columns[i]);
    hr_parquet_shredder_clear(&self->shredder);
    hr_compressor_free(self->sink.compressor);
    hr_buffer_clear(&self->sink.page);
    hr_buffer_clear(&self->row_groups);
    hr_arena_unref(self->arena);
    g_free(self);
}
