#include "record/orc/reader.h"

#include "base/arena.h"
#include "record/orc/column_reader.h"
#include "record/orc/proto.h"
#include "record/orc/tail.h"

typedef struct orc_reader {
    hr_orc_source source;
    hr_arena *arena; /* of the schema */
    hr_orc_tail tail;
    hr_orc_column_reader *columns;
    size_t column_count;
    size_t stripes_started;
    uint64_t rows_read, rows_left; /* in the file, and in this stripe */
    size_t batch_rows;             /* how many to try next */
} orc_reader;

void *hr_orc_open_reader(const hr_record_input *input, const hr_read_options *options,
                         hr_error *error)
{
    (void)options;
    orc_reader *reader = g_new(orc_reader, 1);
    *reader = (orc_reader){{input}, hr_arena_new(NULL), .batch_rows = HR_BATCH_ROWS};
    if (!hr_orc_read_tail(&reader->tail, &reader->source, reader->arena, error)) {
        hr_orc_close_reader(reader);
        return NULL;
    }
    reader->column_count = reader->tail.types->len;
    reader->columns = g_new0(hr_orc_column_reader, reader->column_count);
    for (size_t i = 0; i < reader->column_count; i++) {
        const hr_orc_type *types = (const hr_orc_type *)reader->tail.types->data;
        reader->columns[i].type = types[i];
        for (size_t child = i + 1; child < i + types[i].span; child += types[child].span)
            reader->columns[child].parent = &reader->columns[i];
    }
    return reader;
}

const hr_field *hr_orc_schema(void *state)
{
    return ((orc_reader *)state)->columns->type.field;
}

void hr_orc_pass_over(void *state, const bool *unused)
{
    orc_reader *reader = state;
    for (size_t i = 1; i < reader->column_count; unused++)
        for (size_t end = i + reader->columns[i].type.span; i < end; i++)
            reader->columns[i].unused = *unused;
}

void hr_orc_close_reader(void *state)
{
    orc_reader *reader = state;
    for (size_t i = 0; i < reader->column_count; i++)
        hr_orc_column_reader_clear(&reader->columns[i]);
    g_free(reader->columns);
    hr_orc_tail_clear(&reader->tail);
    hr_arena_unref(reader->arena);
    hr_compressor_free(reader->source.compressor);
    hr_buffer_clear(&reader->source.packed);
    g_free(reader);
}

static bool fail_damaged(hr_error *error)
{
    return hr_fail(error, "the stripe's footer is damaged");
}

/* Streams follow each other in the order that they are listed. */
static bool place_streams(orc_reader *reader, const hr_orc_stripe *stripe, hr_bytes footer)
{
    hr_reader entries = {footer};
    uint64_t at = stripe->at;
    for (hr_orc_entry entry; hr_orc_next_entry(&entries, &entry);) {
        if (entry.field != HR_ORC_STRIPE_FOOTER_STREAM)
            continue;
        hr_orc_message stream;
        bool intact = hr_orc_parse(entry.bytes, &stream);
        uint64_t kind = stream.at[HR_ORC_STREAM_KIND].number;
        uint64_t column = stream.at[HR_ORC_STREAM_COLUMN].number;
        uint64_t size = stream.at[HR_ORC_STREAM_SIZE].number;
        if (!intact || column >= reader->column_count || size > stripe->footer_at - at)
            return false;
        if (kind < HR_ORC_STREAM_KINDS) {
            reader->columns[column].streams[kind].at = at;
            reader->columns[column].streams[kind].end = at + size;
        }
        at += size;
    }
    return at == stripe->footer_at;
}

/* An instant is stored as UTC's clock reads it, whatever the stripe's zone. */
static bool set_clocks(orc_reader *reader, hr_bytes zone_name, hr_error *error)
{
    g_autofree char *name =
        zone_name.size ? g_strndup(zone_name.data, zone_name.size) : g_strdup("UTC");
    bool utc = strcmp(name, "UTC") == 0 || strcmp(name, "GMT") == 0;
    const hr_zone *zone = NULL;
    for (size_t i = 0; i < reader->column_count; i++) {
        hr_orc_column_reader *column = &reader->columns[i];
        column->clock = reader->tail.clock;
        if (utc || column->type.kind != HR_ORC_TIMESTAMP)
            continue;
        column->clock.zone = zone = zone ? zone : hr_zone_find(name, error);
        if (!zone)
            return hr_orc_locate(error, "the writer's clock");
    }
    return true;
}

static bool start_columns(orc_reader *reader, hr_bytes footer, hr_error *error)
{
    hr_reader entries = {footer};
    size_t started = 0;
    for (hr_orc_entry entry; hr_orc_next_entry(&entries, &entry);) {
        if (entry.field != HR_ORC_STRIPE_FOOTER_ENCODING)
            continue;
        hr_orc_message encoding;
        if (started == reader->column_count || !hr_orc_parse(entry.bytes, &encoding))
            return fail_damaged(error);
        hr_orc_column_reader *column = &reader->columns[started++];
        if (!column->unused &&
            !hr_orc_start_column(column, encoding.at[HR_ORC_ENCODING_KIND].number,
                                 encoding.at[HR_ORC_ENCODING_DICTIONARY_SIZE].number, error))
            return false;
    }
    return started == reader->column_count || fail_damaged(error);
}

static bool start_stripe(orc_reader *reader, hr_error *error)
{
    const hr_orc_stripe *stripe =
        &g_array_index(reader->tail.stripes, hr_orc_stripe, reader->stripes_started++);
    reader->rows_left = stripe->rows;
    if (stripe->rows == 0)
        return true;
    reader->source.held = 0;
    for (size_t i = 0; i < reader->column_count; i++) {
        hr_orc_column_reader_clear(&reader->columns[i]);
        for (size_t kind = 0; kind < HR_ORC_STREAM_KINDS; kind++)
            reader->columns[i].streams[kind].source = &reader->source;
    }
    g_auto(hr_orc_decoder) decoder = {&reader->source, stripe->footer_at, stripe->end};
    hr_bytes bytes = hr_orc_read_message(&decoder, error);
    if (!bytes.data)
        return hr_orc_locate(error, "the stripe's footer");
    hr_orc_message footer;
    if (!hr_orc_parse(bytes, &footer) || !place_streams(reader, stripe, bytes))
        return fail_damaged(error);
    return set_clocks(reader, footer.at[HR_ORC_STRIPE_FOOTER_ZONE].bytes, error) &&
           start_columns(reader, bytes, error);
}

/* How many of the next rows make a batch of bounded size; 0 on failure. */
static size_t size_batch(orc_reader *reader, hr_error *error)
{
    /* Each array has a cost of its own, which a wide table would otherwise pay every few rows. */
    int64_t usual = (int64_t)CLAMP(reader->column_count << 10, HR_BATCH_BYTES, 8 * HR_BATCH_BYTES);
    for (size_t rows = MIN(reader->batch_rows, reader->rows_left); rows; rows /= 2) {
        int64_t budget = rows > 1 ? usual : HR_MAX_PIECE_BYTES;
        if (!hr_orc_measure_column(reader->columns, rows, rows, &budget, error))
            return 0;
        if (budget >= 0) {
            reader->batch_rows = MIN(budget >= usual / 2 ? 2 * rows : rows, HR_BATCH_ROWS);
            return rows;
        }
    }
    hr_fail(error, "a record is larger than %d MiB", HR_MAX_PIECE_BYTES >> 20);
    return 0;
}

static bool read_batch(orc_reader *reader, hr_arena *arena, hr_array *records, hr_error *error)
{
    size_t rows = size_batch(reader, error);
    if (!rows || !hr_orc_read_column(reader->columns, rows, rows, NULL, arena, records, error))
        return false;
    if (records->null_count)
        return hr_fail(error, "a whole row is null, which a record cannot be");
    reader->rows_read += rows;
    reader->rows_left -= rows;
    return true;
}

hr_read_result hr_orc_read(void *state, hr_arena *arena, hr_array *records, hr_error *error)
{
    orc_reader *reader = state;
    bool intact = true;
    while (intact && reader->rows_left == 0) {
        if (reader->stripes_started == reader->tail.stripes->len)
            return HR_READ_END;
        intact = start_stripe(reader, error);
    }
    if (intact && read_batch(reader, arena, records, error))
        return HR_READ_RECORDS;
    hr_orc_locate(error, "stripe %zu, from row %" G_GUINT64_FORMAT, reader->stripes_started,
                  reader->rows_read + 1);
    return HR_READ_FAILED;
}
