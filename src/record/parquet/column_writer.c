#include "record/parquet/column_writer.h"

#include "record/parquet/hybrid.h"
#include "record/parquet/parquet.h"

enum {
    PAGE_ENTRIES = 32768,
    PAGE_BYTES = 512 << 10,
    UNTRIED_PAGES = 15,
    HEADER_ROOM = 64,
};

bool hr_parquet_emit(hr_parquet_sink *sink, hr_bytes bytes, hr_error *error)
{
    sink->offset += (int64_t)bytes.size;
    return bytes.size == 0 || sink->output->write(sink->output->owner, bytes, error);
}

static void put_plain(hr_buffer *out, const hr_parquet_values *values)
{
    if (values->width) {
        hr_put_raw(out, values->data, values->count * values->width);
        return;
    }
    const int32_t *offsets = values->offsets;
    size_t count = values->count, end = (size_t)offsets[count];
    char *to = hr_parquet_extend(out, end - (size_t)offsets[0] + count * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        size_t start = (size_t)offsets[i];
        uint32_t size = (uint32_t)(offsets[i + 1] - offsets[i]);
        memcpy(to, &size, sizeof size);
        to += sizeof size;
        if (start + HR_PARQUET_SLACK <= end)
            hr_parquet_copy(to, values->data + start, size);
        else
            memcpy(to, values->data + start, size);
        to += size;
    }
}

static void put_levels(hr_buffer *out, const hr_buffer *levels, uint8_t greatest)
{
    if (greatest == 0)
        return;
    size_t start = out->size;
    hr_put_u32(out, 0);
    hr_parquet_put_levels(out, (const uint8_t *)levels->data, levels->size,
                          hr_parquet_bits(greatest));
    uint32_t size = (uint32_t)(out->size - start - sizeof size);
    memcpy(out->data + start, &size, sizeof size);
}

/* Snappy is chosen for speed, and is slowest where it saves little, as on random digits. Such a
 * column's pages go without it, for as long as that adds under a sixteenth to the file. */
static hr_bytes pack(hr_parquet_column_writer *self, hr_bytes plain)
{
    hr_parquet_sink *sink = self->sink;
    uint64_t saving = (uint64_t)(self->gain * (double)plain.size);
    if (self->untried && plain.size && sink->forgone + saving < sink->packed_size / 17) {
        self->untried--;
        sink->forgone += saving;
        return hr_snappy_wrap(sink->compressor, plain);
    }
    hr_bytes packed = hr_compress(sink->compressor, plain);
    self->gain = packed.size < plain.size ? 1 - (double)packed.size / (double)plain.size : 0;
    bool is_snappy = hr_parquet_codecs[sink->codec].codec == HR_CODEC_SNAPPY;
    self->untried = is_snappy && self->is_plain && self->gain < 0.2 ? UNTRIED_PAGES : 0;
    return packed;
}

/* Adds the sink's page to the end of the chunk, compressed and behind its header. */
static bool put_page(hr_parquet_column_writer *self, hr_parquet_page_header header, hr_error *error)
{
    hr_bytes plain = hr_buffer_bytes(&self->sink->page);
    hr_bytes packed = plain.size <= HR_MAX_PIECE_BYTES ? pack(self, plain) : plain;
    if (packed.size > HR_MAX_PIECE_BYTES)
        return hr_fail(error, "a record takes more than %d MiB", HR_MAX_PIECE_BYTES >> 20);
    header.plain_size = (int64_t)plain.size;
    header.packed_size = (int64_t)packed.size;
    header.crc = hr_thrift_some(hr_parquet_crc(packed));
    hr_buffer page = {0};
    hr_buffer_reserve(&page, HEADER_ROOM + packed.size);
    hr_thrift_write_compact(&page, &hr_parquet_page_header_layout, &header);
    self->plain_size += (int64_t)(page.size + plain.size);
    hr_put_raw(&page, packed.data, packed.size);
    g_queue_push_tail(&self->pages, g_bytes_new_take(page.data, page.size));
    self->pages_size += page.size;
    self->sink->packed_size += page.size;
    return true;
}

static bool close_page(hr_parquet_column_writer *self, hr_error *error)
{
    if (self->entry_count == 0)
        return true;
    hr_parquet_page_details details = {(int64_t)self->entry_count, HR_PARQUET_PLAIN, HR_PARQUET_RLE,
                                       HR_PARQUET_RLE};
    hr_buffer *page = &self->sink->page;
    hr_bytes values = hr_buffer_bytes(&self->values);
    page->size = 0;
    put_levels(page, &self->repetition, self->leaf->repetition);
    put_levels(page, &self->definition, self->leaf->defined);
    if (self->leaf->type == HR_PARQUET_BOOLEAN) {
        hr_parquet_pack_flags(hr_parquet_extend(page, (values.size + 7) / 8),
                              (const uint8_t *)values.data, values.size);
    } else if (self->is_plain || values.size == 0) {
        hr_put_raw(page, values.data, values.size);
    } else {
        uint8_t bits = (uint8_t)hr_parquet_bits(self->dictionary.entries.count - 1);
        hr_put_raw(page, &bits, 1);
        hr_parquet_put_indices(page, (const uint32_t *)values.data, values.size / sizeof(uint32_t),
                               bits);
        details.encoding = HR_PARQUET_RLE_DICTIONARY;
        self->uses_dictionary = true;
    }
    self->entry_count = self->definition.size = self->repetition.size = self->values.size = 0;
    return put_page(self, (hr_parquet_page_header){HR_PARQUET_DATA_PAGE, .data = &details}, error);
}

static bool give_up_dictionary(hr_parquet_column_writer *self, hr_error *error)
{
    bool closed = close_page(self, error);
    hr_parquet_dictionary_seal(&self->dictionary);
    self->is_plain = true;
    return closed;
}

bool hr_parquet_column_economise(hr_parquet_column_writer *column, hr_error *error)
{
    bool mostly_distinct =
        (int64_t)column->dictionary.entries.count > column->total_values * 9 / 10;
    return column->is_plain || !mostly_distinct || give_up_dictionary(column, error);
}

static bool add_values(hr_parquet_column_writer *self, const hr_parquet_values *values,
                       hr_error *error)
{
    if (!self->is_plain && self->leaf->type != HR_PARQUET_BOOLEAN) {
        size_t size = values->count * sizeof(uint32_t);
        self->dictionary.entries.width = values->width;
        if (hr_parquet_dictionary_encode(&self->dictionary, values,
                                         (uint32_t *)hr_buffer_reserve(&self->values, size))) {
            self->values.size += size;
            return true;
        }
        if (!give_up_dictionary(self, error))
            return false;
    }
    hr_parquet_bounds_add(&self->bounds, self->leaf->type, values);
    put_plain(&self->values, values);
    return true;
}

bool hr_parquet_column_add(hr_parquet_column_writer *column, hr_parquet_levels levels,
                           const hr_parquet_values *values, hr_error *error)
{
    if (values->count && !add_values(column, values, error))
        return false;
    if (column->leaf->defined)
        hr_put_raw(&column->definition, levels.definition, levels.count);
    if (column->leaf->repetition)
        hr_put_raw(&column->repetition, levels.repetition, levels.count);
    column->entry_count += levels.count;
    column->total_entries += (int64_t)levels.count;
    column->total_values += (int64_t)values->count;
    return (column->entry_count < PAGE_ENTRIES && column->values.size < PAGE_BYTES) ||
           close_page(column, error);
}

size_t hr_parquet_column_memory(const hr_parquet_column_writer *column)
{
    return column->definition.capacity + column->repetition.capacity + column->values.capacity +
           column->pages_size + hr_parquet_dictionary_memory(&column->dictionary);
}

static bool emit_page(hr_parquet_sink *sink, GBytes *taken, hr_error *error)
{
    g_autoptr(GBytes) page = taken;
    return hr_parquet_emit(sink, (hr_bytes){g_bytes_get_data(page, NULL), g_bytes_get_size(page)},
                           error);
}

static bool emit_dictionary(hr_parquet_column_writer *self, hr_error *error)
{
    hr_parquet_values entries = hr_parquet_store_values(&self->dictionary.entries);
    hr_parquet_page_details details = {(int64_t)entries.count, HR_PARQUET_PLAIN};
    hr_parquet_page_header header = {HR_PARQUET_DICTIONARY_PAGE, .dictionary = &details};
    /* Each value that went into the dictionary is there once, so this is the cheap place. */
    hr_parquet_bounds_add(&self->bounds, self->leaf->type, &entries);
    self->sink->page.size = 0;
    put_plain(&self->sink->page, &entries);
    self->untried = 0;
    return put_page(self, header, error) &&
           emit_page(self->sink, g_queue_pop_tail(&self->pages), error);
}

bool hr_parquet_column_flush(hr_parquet_column_writer *column, hr_parquet_chunk *chunk,
                             hr_arena *arena, hr_error *error)
{
    static const int64_t encodings[] = {HR_PARQUET_PLAIN, HR_PARQUET_RLE,
                                        HR_PARQUET_RLE_DICTIONARY};
    hr_parquet_sink *sink = column->sink;
    int64_t start = sink->offset;
    if (!close_page(column, error) || (column->uses_dictionary && !emit_dictionary(column, error)))
        return false;
    int64_t data_start = sink->offset;
    while (column->pages.length)
        if (!emit_page(sink, g_queue_pop_head(&column->pages), error))
            return false;

    hr_parquet_statistics *statistics = HR_ARENA_ARRAY(arena, hr_parquet_statistics, 1);
    *statistics =
        (hr_parquet_statistics){hr_thrift_some(column->total_entries - column->total_values)};
    hr_parquet_bounds_publish(&column->bounds, statistics, arena);
    hr_parquet_column_metadata *metadata = HR_ARENA_ARRAY(arena, hr_parquet_column_metadata, 1);
    *metadata = (hr_parquet_column_metadata){
        .type = column->leaf->type,
        .encodings = {encodings, G_N_ELEMENTS(encodings) - !column->uses_dictionary},
        .path = {column->leaf->path, column->leaf->path_length},
        .codec = sink->codec,
        .value_count = column->total_entries,
        .plain_size = column->plain_size,
        .packed_size = sink->offset - start,
        .data_page_offset = data_start,
        .dictionary_page_offset = {start, column->uses_dictionary},
        .statistics = statistics,
    };
    *chunk = (hr_parquet_chunk){.file_offset = hr_thrift_some(0), .metadata = metadata};
    hr_parquet_column_discard(column);
    return true;
}

void hr_parquet_column_discard(hr_parquet_column_writer *column)
{
    hr_buffer_clear(&column->definition);
    hr_buffer_clear(&column->repetition);
    hr_buffer_clear(&column->values);
    g_queue_clear_full(&column->pages, (GDestroyNotify)g_bytes_unref);
    hr_parquet_dictionary_seal(&column->dictionary);
    hr_parquet_store_clear(&column->dictionary.entries);
    *column = (hr_parquet_column_writer){column->leaf, column->sink};
}
