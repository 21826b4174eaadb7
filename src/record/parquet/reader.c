/* Opens a file by its footer, and cuts its row groups into batches. */
#include "base/arena.h"
#include "record/parquet/assemble.h"
#include "record/parquet/dialect.h"
#include "record/parquet/int96.h"

enum {
    TAIL_SIZE = sizeof(uint32_t) + HR_PARQUET_MAGIC_SIZE,
    FIRST_BATCH_ROWS = 1024, /* until the size of a record is known */
};

typedef struct file_reader {
    hr_arena *arena; /* the footer, and what is made from it */
    hr_parquet_footer footer;
    hr_parquet_schema schema;
    hr_parquet_source source;
    hr_parquet_scratch scratch;
    hr_parquet_column_reader *columns;
    hr_parquet_slice *slices;
    size_t *wanted, wanted_count; /* the numbers of the columns that are read */
    size_t next_group, batch_rows;
    uint64_t left_in_group;
} file_reader;

static bool encrypted(hr_error *error)
{
    return hr_fail(error, "encrypted Parquet is not supported; decrypt the file first");
}

static bool read_footer(file_reader *self, hr_error *error)
{
    const hr_record_input *input = self->source.input;
    char head[HR_PARQUET_MAGIC_SIZE], tail[TAIL_SIZE];
    if (input->size < sizeof head + sizeof tail)
        return hr_fail(error, "it is too short to be a Parquet file");
    uint64_t end = input->size - sizeof tail;
    if (!input->read(input->owner, head, sizeof head, 0, error) ||
        !input->read(input->owner, tail, sizeof tail, end, error))
        return false;
    if (memcmp(head, "PARE", sizeof head) == 0)
        return encrypted(error);
    if (memcmp(head, HR_PARQUET_MAGIC, sizeof head) != 0)
        return hr_fail(error, "it does not start as a Parquet file does; check its format");
    hr_reader in = {{tail, sizeof tail}};
    uint32_t size = hr_get_u32(&in);
    if (!hr_bytes_equal(in.rest, hr_bytes_of(HR_PARQUET_MAGIC)))
        return hr_fail(error, "it has no footer, so it is cut short or still being written");
    if (size > end - sizeof head)
        return hr_fail(error, "the footer is damaged: it is larger than the file");
    if (size > HR_MAX_PIECE_BYTES)
        return hr_fail(error, "the footer is larger than %d MiB", HR_MAX_PIECE_BYTES >> 20);

    char *bytes = hr_arena_alloc(self->arena, size);
    if (!input->read(input->owner, bytes, size, end - size, error))
        return false;
    in = (hr_reader){{bytes, size}};
    if (!hr_thrift_read_compact(&in, &hr_parquet_footer_layout, &self->footer, self->arena, error))
        return hr_fail(error, "the footer is damaged near byte %" G_GUINT64_FORMAT ": %s",
                       end - in.rest.size, error->message);
    return !self->footer.encryption || encrypted(error);
}

static bool check_row_groups(const file_reader *self, hr_error *error)
{
    int64_t left = self->footer.row_count;
    for (size_t i = 0; i < self->footer.row_groups.count; i++) {
        const hr_parquet_row_group *group = &self->footer.row_groups.items[i];
        if (group->chunks.count != self->schema.leaf_count || group->row_count < 0 ||
            group->row_count > left || (group->row_count && group->chunks.count == 0))
            return hr_fail(error, "the footer is damaged: row group %zu does not fit", i + 1);
        left -= group->row_count;
    }
    return left == 0 || hr_fail(error, "the footer is damaged: it lacks some of its rows");
}

static bool settle_types(file_reader *self, hr_error *error)
{
    hr_parquet_apply_dialect(&self->footer, &self->schema);
    for (size_t i = 0; i < self->schema.leaf_count; i++) {
        const hr_parquet_node *leaf = self->schema.leaves[i];
        if (leaf->conversion == HR_PARQUET_FROM_INT96 && leaf->field->scale == 9 &&
            !hr_parquet_fit_int96(leaf, &self->footer, &self->source, &self->scratch, error))
            return false;
    }
    return true;
}

void *hr_parquet_open_reader(const hr_record_input *input, const hr_read_options *options,
                             hr_error *error)
{
    (void)options;
    file_reader *self = g_new0(file_reader, 1);
    self->arena = hr_arena_new(NULL);
    self->source.input = input;
    self->batch_rows = FIRST_BATCH_ROWS;
    if (!read_footer(self, error) ||
        !hr_parquet_interpret(&self->footer, &self->schema, self->arena, error) ||
        !check_row_groups(self, error) || !settle_types(self, error)) {
        hr_parquet_close_reader(self);
        return NULL;
    }
    size_t count = self->schema.leaf_count;
    self->columns = HR_ARENA_ARRAY(self->arena, hr_parquet_column_reader, count);
    self->slices = HR_ARENA_ARRAY(self->arena, hr_parquet_slice, count);
    self->wanted = HR_ARENA_ARRAY(self->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        hr_parquet_column_open(&self->columns[i], self->schema.leaves[i], &self->source,
                               &self->scratch);
        self->wanted[self->wanted_count++] = i;
    }
    return self;
}

void hr_parquet_pass_over(void *reader, const bool *unused)
{
    file_reader *self = reader;
    const hr_parquet_node *root = &self->schema.root;
    self->schema.unused = unused;
    self->wanted_count = 0;
    for (size_t i = 0, count = root->field->child_count; i < count; i++) {
        size_t end = i + 1 < count ? root->children[i + 1].leaf : self->schema.leaf_count;
        for (size_t leaf = root->children[i].leaf; !unused[i] && leaf < end; leaf++)
            self->wanted[self->wanted_count++] = leaf;
    }
}

const hr_field *hr_parquet_reader_schema(void *reader)
{
    return ((file_reader *)reader)->schema.root.field;
}

static bool start_row_group(file_reader *self, hr_error *error)
{
    const hr_parquet_row_group *group = &self->footer.row_groups.items[self->next_group++];
    self->left_in_group = (uint64_t)group->row_count;
    for (size_t n = 0; self->left_in_group && n < self->wanted_count; n++) {
        size_t i = self->wanted[n];
        if (!hr_parquet_column_start(&self->columns[i], &group->chunks.items[i], error))
            return hr_parquet_blame(self->schema.leaves[i], error);
    }
    return true;
}

/* Each column has an equal share of a batch's bytes, and may draw on a second batch's worth that
 * is common to all. The column that runs out first decides how many records there are. */
static bool fill_columns(file_reader *self, size_t *rows, hr_error *error)
{
    size_t share = HR_BATCH_BYTES / MAX(self->wanted_count, 1), total = 0;
    size_t spare = HR_BATCH_BYTES, limit = HR_MAX_PIECE_BYTES + 4 * HR_BATCH_BYTES;
    for (size_t n = 0; n < self->wanted_count; n++) {
        hr_parquet_column_reader *column = &self->columns[self->wanted[n]];
        if (!hr_parquet_column_fill(column, rows, share + spare, limit - total, error)) {
            int code = error->code;
            hr_fail(error, "at byte %" G_GUINT64_FORMAT ", %s", column->pages.at, error->message);
            error->code = code;
            return hr_parquet_blame(column->leaf, error);
        }
        size_t size = hr_parquet_column_size(column);
        total += size;
        spare -= MIN(spare, size - MIN(size, share));
    }
    return true;
}

static bool read_batch(file_reader *self, hr_arena *arena, hr_array *records, hr_error *error)
{
    size_t rows = MIN(self->batch_rows, self->left_in_group), taken = 1;
    if (!fill_columns(self, &rows, error))
        return false;
    for (size_t n = 0; n < self->wanted_count; n++) {
        size_t i = self->wanted[n];
        self->slices[i] = hr_parquet_column_peek(&self->columns[i], rows);
        taken += hr_parquet_column_size(&self->columns[i]);
    }
    if (!hr_parquet_assemble(&self->schema, self->slices, rows, arena, records, error))
        return false;
    self->left_in_group -= rows;
    for (size_t n = 0; n < self->wanted_count; n++) {
        size_t i = self->wanted[n];
        hr_parquet_column_reader *column = &self->columns[i];
        hr_parquet_column_drop(column, &self->slices[i]);
        taken -= hr_parquet_column_size(column);
        if (self->left_in_group == 0 && (column->entry_count || column->left_in_chunk)) {
            hr_fail(error, "it has more rows than the footer says");
            return hr_parquet_blame(column->leaf, error);
        }
    }
    self->batch_rows = MIN(1 + rows * HR_BATCH_BYTES / taken, HR_BATCH_ROWS);
    return true;
}

hr_read_result hr_parquet_read(void *reader, hr_arena *arena, hr_array *records, hr_error *error)
{
    file_reader *self = reader;
    bool intact = true;
    while (intact && self->left_in_group == 0) {
        if (self->next_group == self->footer.row_groups.count)
            return HR_READ_END;
        intact = start_row_group(self, error);
    }
    if (intact && read_batch(self, arena, records, error))
        return HR_READ_RECORDS;
    int code = error->code;
    hr_fail(error, "row group %zu, %s", self->next_group, error->message);
    error->code = code;
    return HR_READ_FAILED;
}

void hr_parquet_close_reader(void *reader)
{
    file_reader *self = reader;
    for (size_t i = 0; self->columns && i < self->schema.leaf_count; i++)
        hr_parquet_column_close(&self->columns[i]);
    hr_parquet_source_clear(&self->source);
    hr_buffer_clear(&self->scratch.numbers);
    hr_parquet_store_clear(&self->scratch.stored);
    hr_arena_unref(self->arena);
    g_free(self);
}
