#include "record/orc/writer.h"

#include "record/orc/column_writer.h"
#include "record/orc/proto.h"
#include "record/orc/types.h"

enum {
    STRIPE_BYTES = 32 << 20, /* of memory */
    STRIPE_ROWS = 1 << 24,
    SLICE_ROWS = 2048, /* few enough for a column's passes to stay in the cache */
    /* No writer has registered this number, so readers apply no other writer's corrections. */
    WRITER = 0x4852,
    WRITER_VERSION = 6, /* the least that writers other than Java's may use */
};

/* Hive 3 reads all but zstd. */
const char *const hr_orc_compressions[] = {"snappy", "zlib", "zstd", "none", NULL};
static const struct {
    hr_orc_compression kind;
    hr_codec codec;
    size_t least_gain; /* snappy is chosen for speed, and the others for size */
} compressions[] = {
    {HR_ORC_SNAPPY, HR_CODEC_SNAPPY, 4},
    {HR_ORC_ZLIB, HR_CODEC_DEFLATE, 64},
    {HR_ORC_ZSTD, HR_CODEC_ZSTD, 64},
    {HR_ORC_NONE, HR_CODEC_NONE},
};

struct hr_orc_writer {
    const hr_record_output *output;
    hr_orc_compression compression;
    hr_orc_packer packer;
    hr_orc_column_writer *columns;
    size_t column_count;
    uint64_t size, rows, stripe_rows;
    hr_buffer stripe_ends;        /* uint64_t */
    hr_buffer footer, statistics; /* messages that grow with each stripe */
    hr_buffer scratch;
};

void *hr_orc_open_writer(const hr_field *schema, const hr_record_output *output,
                         const hr_write_options *options, hr_error *error)
{
    size_t choice = 0;
    while (options->compression && strcmp(options->compression, hr_orc_compressions[choice]) != 0) {
        if (!hr_orc_compressions[++choice]) {
            hr_fail(error, "ORC has no compression '%s'; use snappy, zlib, zstd or none",
                    options->compression);
            return NULL;
        }
    }
    hr_buffer footer = {0};
    g_autoptr(GArray) types = hr_orc_put_types(&footer, schema, error);
    if (!types)
        return NULL;
    hr_codec codec = compressions[choice].codec;
    hr_orc_writer *writer = g_new(hr_orc_writer, 1);
    *writer = (hr_orc_writer){
        .output = output,
        .compression = compressions[choice].kind,
        .packer = {codec == HR_CODEC_NONE ? NULL : hr_compressor_new(codec),
                   compressions[choice].least_gain},
        .columns = g_new(hr_orc_column_writer, types->len),
        .column_count = types->len,
        .footer = footer,
    };
    for (size_t i = 0; i < types->len; i++) {
        hr_orc_type type = g_array_index(types, hr_orc_type, i);
        hr_orc_column_writer_init(&writer->columns[i], type.field, &writer->packer);
        writer->columns[i].span = type.span;
    }
    return writer;
}

void hr_orc_close_writer(void *state)
{
    hr_orc_writer *writer = state;
    for (size_t i = 0; i < writer->column_count; i++)
        hr_orc_column_writer_clear(&writer->columns[i]);
    g_free(writer->columns);
    hr_compressor_free(writer->packer.compressor);
    hr_buffer_clear(&writer->stripe_ends);
    hr_buffer_clear(&writer->footer);
    hr_buffer_clear(&writer->statistics);
    hr_buffer_clear(&writer->scratch);
    g_free(writer);
}

static bool emit(hr_orc_writer *writer, hr_bytes bytes, hr_error *error)
{
    writer->size += bytes.size;
    return writer->output->write(writer->output->owner, bytes, error);
}

static bool emit_header(hr_orc_writer *writer, hr_error *error)
{
    return writer->size || emit(writer, hr_bytes_of(HR_ORC_MAGIC), error);
}

static bool emit_stream(hr_orc_writer *writer, hr_orc_encoder *encoder, hr_error *error)
{
    hr_orc_encoder_finish(encoder);
    for (GList *link = encoder->chunks.head; link; link = link->next) {
        hr_bytes chunk;
        chunk.data = g_bytes_get_data(link->data, &chunk.size);
        if (!emit(writer, chunk, error))
            return false;
    }
    return true;
}

static bool emit_message(hr_orc_writer *writer, const hr_buffer *message, hr_error *error)
{
    g_auto(hr_orc_encoder) encoder = {&writer->packer};
    hr_orc_encode_bytes(&encoder, hr_buffer_bytes(message));
    return emit_stream(writer, &encoder, error);
}

static bool emit_column(hr_orc_writer *writer, size_t number, hr_buffer *footer, hr_error *error)
{
    hr_orc_column_writer *column = &writer->columns[number];
    hr_orc_column_layout layout = hr_orc_end_column(column);
    g_auto(hr_buffer) message = {0};
    for (unsigned kind = 0; kind < HR_ORC_STREAM_KINDS; kind++) {
        if (layout.streams >> kind & 1) {
            if (!emit_stream(writer, &column->streams[kind], error))
                return false;
            hr_orc_put_number(&message, HR_ORC_STREAM_KIND, kind);
            hr_orc_put_number(&message, HR_ORC_STREAM_COLUMN, number);
            hr_orc_put_number(&message, HR_ORC_STREAM_SIZE, column->streams[kind].chunks_size);
            hr_orc_put_message(footer, HR_ORC_STRIPE_FOOTER_STREAM, &message);
        }
        hr_orc_encoder_clear(&column->streams[kind]);
    }
    hr_orc_put_number(&message, HR_ORC_ENCODING_KIND, layout.encoding);
    if (layout.dictionary_size)
        hr_orc_put_number(&message, HR_ORC_ENCODING_DICTIONARY_SIZE, layout.dictionary_size);
    hr_orc_put_message(footer, HR_ORC_STRIPE_FOOTER_ENCODING, &message);
    return true;
}

bool hr_orc_end_stripe(hr_orc_writer *writer, hr_error *error)
{
    if (writer->stripe_rows == 0)
        return true;
    if (!emit_header(writer, error))
        return false;
    uint64_t start = writer->size;
    g_auto(hr_buffer) footer = {0}, message = {0};
    for (size_t i = 0; i < writer->column_count; i++) {
        hr_orc_column_writer *column = &writer->columns[i];
        if (!emit_column(writer, i, &footer, error))
            return false;
        hr_orc_put_statistics(&message, HR_ORC_LIST_ITEM, &column->stripe, column->field);
        hr_orc_move_statistics(&column->file, &column->stripe, column->field->type);
    }
    hr_orc_put_message(&writer->statistics, HR_ORC_LIST_ITEM, &message);
    uint64_t data_end = writer->size;
    hr_orc_put_text(&footer, HR_ORC_STRIPE_FOOTER_ZONE, hr_bytes_of("UTC"));
    if (!emit_message(writer, &footer, error))
        return false;

    hr_orc_put_number(&message, HR_ORC_STRIPE_OFFSET, start);
    hr_orc_put_number(&message, HR_ORC_STRIPE_INDEX_SIZE, 0);
    hr_orc_put_number(&message, HR_ORC_STRIPE_DATA_SIZE, data_end - start);
    hr_orc_put_number(&message, HR_ORC_STRIPE_FOOTER_SIZE, writer->size - data_end);
    hr_orc_put_number(&message, HR_ORC_STRIPE_ROWS, writer->stripe_rows);
    hr_orc_put_message(&writer->footer, HR_ORC_FOOTER_STRIPE, &message);
    writer->rows += writer->stripe_rows;
    writer->stripe_rows = 0;
    hr_put_raw(&writer->stripe_ends, &writer->rows, sizeof writer->rows);
    return true;
}

const uint64_t *hr_orc_stripe_ends(const hr_orc_writer *writer, size_t *count)
{
    *count = writer->stripe_ends.size / sizeof(uint64_t);
    return (const uint64_t *)writer->stripe_ends.data;
}

void hr_orc_add_metadata(hr_orc_writer *writer, const char *name, hr_bytes value)
{
    g_auto(hr_buffer) item = {0};
    hr_orc_put_text(&item, HR_ORC_PAIR_NAME, hr_bytes_of(name));
    hr_orc_put_text(&item, HR_ORC_PAIR_VALUE, value);
    hr_orc_put_message(&writer->footer, HR_ORC_FOOTER_METADATA, &item);
}

static bool stripe_is_full(const hr_orc_writer *writer)
{
    size_t size = 0;
    for (size_t i = 0; i < writer->column_count; i++)
        size += hr_orc_column_writer_size(&writer->columns[i]);
    return size >= STRIPE_BYTES || writer->stripe_rows >= STRIPE_ROWS;
}

bool hr_orc_write(void *state, const hr_array *records, hr_error *error)
{
    hr_orc_writer *writer = state;
    for (size_t start = 0, end; start < records->length; start = end) {
        end = MIN(records->length, start + SLICE_ROWS);
        hr_orc_write_column(writer->columns, records, NULL, start, end, &writer->scratch);
        writer->stripe_rows += end - start;
        if (stripe_is_full(writer) && !hr_orc_end_stripe(writer, error))
            return false;
    }
    return true;
}

static void complete_footer(hr_orc_writer *writer)
{
    hr_buffer *footer = &writer->footer;
    hr_orc_put_number(footer, HR_ORC_FOOTER_HEADER_SIZE, HR_ORC_MAGIC_SIZE);
    hr_orc_put_number(footer, HR_ORC_FOOTER_CONTENT_SIZE, writer->size);
    hr_orc_put_number(footer, HR_ORC_FOOTER_ROWS, writer->rows);
    for (size_t i = 0; i < writer->column_count; i++)
        hr_orc_put_statistics(footer, HR_ORC_FOOTER_STATISTICS, &writer->columns[i].file,
                              writer->columns[i].field);
    hr_orc_put_number(footer, HR_ORC_FOOTER_INDEX_STRIDE, 0);
    hr_orc_put_number(footer, HR_ORC_FOOTER_WRITER, WRITER);
    hr_orc_put_number(footer, HR_ORC_FOOTER_CALENDAR, HR_ORC_PROLEPTIC_CALENDAR);
    hr_orc_put_text(footer, HR_ORC_FOOTER_SOFTWARE, hr_bytes_of("Headrace " HR_VERSION));
}

bool hr_orc_finish(void *state, hr_error *error)
{
    hr_orc_writer *writer = state;
    if (!emit_header(writer, error) || !hr_orc_end_stripe(writer, error))
        return false;
    complete_footer(writer);
    uint64_t statistics_at = writer->size;
    if (!emit_message(writer, &writer->statistics, error))
        return false;
    uint64_t footer_at = writer->size;
    if (!emit_message(writer, &writer->footer, error))
        return false;

    g_auto(hr_buffer) postscript = {0};
    hr_orc_put_number(&postscript, HR_ORC_POSTSCRIPT_FOOTER_SIZE, writer->size - footer_at);
    hr_orc_put_number(&postscript, HR_ORC_POSTSCRIPT_COMPRESSION, writer->compression);
    hr_orc_put_number(&postscript, HR_ORC_POSTSCRIPT_CHUNK_SIZE, HR_ORC_CHUNK_SIZE);
    hr_orc_put_text(&postscript, HR_ORC_POSTSCRIPT_VERSION, (hr_bytes){(char[]){0, 12}, 2});
    hr_orc_put_number(&postscript, HR_ORC_POSTSCRIPT_STATISTICS_SIZE, footer_at - statistics_at);
    hr_orc_put_number(&postscript, HR_ORC_POSTSCRIPT_WRITER_VERSION, WRITER_VERSION);
    hr_orc_put_text(&postscript, HR_ORC_POSTSCRIPT_MAGIC, hr_bytes_of(HR_ORC_MAGIC));
    hr_put_raw(&postscript, &(uint8_t){(uint8_t)postscript.size}, 1);
    return emit(writer, hr_buffer_bytes(&postscript), error);
}
