#include "record/parquet/pages.h"

#include "base/arena.h"
#include "record/parquet/values.h"

enum {
    USUAL_HEADER = 256,
    LARGEST_HEADER = 16 << 20, /* it may hold statistics of long values */
    MOST_HELD = 1 << 30,
};

bool hr_parquet_pages_start(hr_parquet_pages *pages, const hr_parquet_column_metadata *chunk,
                            hr_error *error)
{
    hr_parquet_source *source = pages->source;
    /* Writers put 0 for an offset that they lack. */
    int64_t start = chunk->data_page_offset, dictionary = chunk->dictionary_page_offset.value;
    if (dictionary > 0 && (dictionary < start || start == 0))
        start = dictionary;
    if (start < HR_PARQUET_MAGIC_SIZE || (uint64_t)start > source->input->size ||
        (uint64_t)chunk->packed_size > source->input->size - (uint64_t)start)
        return hr_fail(error, "the footer places it outside the file");
    pages->at = pages->next = (uint64_t)start;
    pages->end = pages->next + (uint64_t)chunk->packed_size;

    bool known = (uint64_t)chunk->codec < HR_PARQUET_CODEC_COUNT;
    if (!known || !hr_parquet_codecs[chunk->codec].supported)
        return hr_fail(error, "its compression, %s, is not supported; use snappy, gzip or zstd",
                       known ? hr_parquet_codecs[chunk->codec].name : "an unknown one");
    hr_codec codec = hr_parquet_codecs[chunk->codec].codec;
    if (codec != HR_CODEC_NONE && !source->compressors[chunk->codec])
        source->compressors[chunk->codec] = hr_compressor_new(codec);
    pages->compressor = source->compressors[chunk->codec];
    return true;
}

static bool fetch(hr_parquet_pages *self, hr_buffer *into, size_t size, hr_error *error)
{
    const hr_record_input *input = self->source->input;
    into->size = 0;
    char *space = hr_parquet_extend(into, size);
    return size == 0 || input->read(input->owner, space, size, self->next, error);
}

/* A header does not say how long it is, so a long one takes a few tries. */
static bool read_header(hr_parquet_pages *self, hr_parquet_page_header *header, hr_arena *arena,
                        hr_error *error)
{
    size_t most = MIN(self->end - self->next, LARGEST_HEADER);
    for (size_t size = MIN(USUAL_HEADER, most);; size = MIN(size * 16, most)) {
        if (!fetch(self, &self->source->packed, size, error))
            return false;
        hr_reader in = {hr_buffer_bytes(&self->source->packed)};
        if (hr_thrift_read_compact(&in, &hr_parquet_page_header_layout, header, arena, error)) {
            self->next += size - in.rest.size;
            return true;
        }
        if (!in.failed || size == most)
            return hr_fail(error, "a page's header is damaged: %s", error->message);
    }
}

static bool read_body(hr_parquet_pages *self, const hr_parquet_page_header *header, hr_error *error)
{
    const hr_parquet_page_details *details = &self->details;
    /* The levels of a version 2 page are never compressed. */
    int64_t levels = details->definition_size + details->repetition_size;
    if (details->value_count < 0 || details->definition_size < 0 || details->repetition_size < 0 ||
        levels > MIN(header->packed_size, header->plain_size))
        return hr_fail(error, "a page's header is damaged: its sizes disagree");
    bool is_packed = self->compressor && header->packed_size > levels &&
                     (!details->is_compressed.set || details->is_compressed.value);
    hr_buffer *stored = is_packed ? &self->source->packed : &self->body;
    if (!fetch(self, stored, (size_t)header->packed_size, error))
        return false;
    if (header->crc.set && header->crc.value != hr_parquet_crc(hr_buffer_bytes(stored)))
        return hr_fail(error, "a page does not match its checksum, so the file is damaged");
    if (is_packed) {
        self->body.size = 0;
        hr_put_raw(&self->body, stored->data, (size_t)levels);
        hr_bytes packed = {stored->data + levels, stored->size - (size_t)levels};
        if (!hr_expand(self->compressor, packed, (size_t)(header->plain_size - levels), &self->body,
                       error))
            return false;
    }
    /* Not by doubling, which for so few bytes would be a waste. */
    if (self->body.capacity < self->body.size + HR_PARQUET_SLACK) {
        self->body.capacity = self->body.size + HR_PARQUET_SLACK;
        self->body.data = g_realloc(self->body.data, self->body.capacity);
    }
    return self->body.size == (size_t)header->plain_size ||
           hr_fail(error, "a page is not the size that its header gives");
}

bool hr_parquet_pages_next(hr_parquet_pages *pages, hr_error *error)
{
    for (;;) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_parquet_page_header header;
        pages->at = pages->next;
        if (pages->next == pages->end)
            return hr_fail(error, "it has fewer values than the footer says");
        if (!read_header(pages, &header, arena, error))
            return false;
        if ((uint64_t)header.packed_size > pages->end - pages->next || header.plain_size < 0)
            return hr_fail(error, "a page runs past the end of its column");
        if (MAX(header.packed_size, header.plain_size) > HR_MAX_PIECE_BYTES)
            return hr_fail(error, "a page is larger than %d MiB", HR_MAX_PIECE_BYTES >> 20);
        if (header.type == HR_PARQUET_INDEX_PAGE) {
            pages->next += (uint64_t)header.packed_size;
            continue;
        }
        const hr_parquet_page_details *details =
            header.type == HR_PARQUET_DATA_PAGE         ? header.data
            : header.type == HR_PARQUET_DICTIONARY_PAGE ? header.dictionary
            : header.type == HR_PARQUET_DATA_PAGE_V2    ? header.data_v2
                                                        : NULL;
        if (!details)
            return hr_fail(error, "a page is damaged or of an unknown kind");
        if (pages->source->held - pages->body.size + (size_t)header.plain_size > MOST_HELD)
            return hr_fail(error,
                           "one page of each column would take more than %d MiB; write the "
                           "file with smaller pages",
                           MOST_HELD >> 20);
        pages->type = header.type;
        pages->details = *details;
        pages->source->held -= pages->body.size;
        bool read = read_body(pages, &header, error);
        pages->source->held += pages->body.size;
        pages->next += (uint64_t)header.packed_size;
        return read;
    }
}

void hr_parquet_source_clear(hr_parquet_source *source)
{
    for (size_t i = 0; i < HR_PARQUET_CODEC_COUNT; i++)
        hr_compressor_free(source->compressors[i]);
    hr_buffer_clear(&source->packed);
}
