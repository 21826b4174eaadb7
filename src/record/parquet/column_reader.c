#include "record/parquet/column_reader.h"

enum {
    LEAST_STEP = 512,   /* entries; how many a record has is not known until they are decoded */
    VALUE_OVERHEAD = 6, /* two levels and an offset */
};

void hr_parquet_column_open(hr_parquet_column_reader *column, const hr_parquet_node *leaf,
                            hr_parquet_source *source, hr_parquet_scratch *scratch)
{
    hr_field_type type = leaf->field->type;
    hr_parquet_store empty = {.width = type == HR_FIELD_BOOLEAN ? 1 : hr_field_width(type)};
    *column = (hr_parquet_column_reader){leaf, {source}, {leaf, scratch, empty}, .values = empty};
}

void hr_parquet_column_close(hr_parquet_column_reader *column)
{
    hr_parquet_source *source = column->pages.source;
    source->held -= column->pages.body.size + hr_parquet_store_size(&column->decoder.dictionary);
    hr_buffer_clear(&column->pages.body);
    hr_parquet_store_clear(&column->decoder.dictionary);
    hr_buffer_clear(&column->decoder.previous);
    hr_buffer_clear(&column->definition);
    hr_buffer_clear(&column->repetition);
    hr_parquet_store_clear(&column->values);
}

bool hr_parquet_column_start(hr_parquet_column_reader *column, const hr_parquet_chunk *chunk,
                             hr_error *error)
{
    hr_parquet_column_close(column); /* so that one large page does not keep its memory */
    if (chunk->file_path.size)
        return hr_fail(error, "it is kept in another file, which is not supported; read that file");
    if (!chunk->metadata || chunk->metadata->type != column->leaf->type ||
        chunk->metadata->value_count < 0)
        return hr_fail(error, "its description in the footer is damaged");
    column->left_in_chunk = (uint64_t)chunk->metadata->value_count;
    return hr_parquet_pages_start(&column->pages, chunk->metadata, error);
}

static bool start_levels(const hr_parquet_column_reader *self, hr_parquet_hybrid *levels,
                         uint8_t greatest, int64_t encoding, int64_t size, hr_reader *in,
                         hr_error *error)
{
    if (self->pages.type == HR_PARQUET_DATA_PAGE && greatest) {
        if (encoding != HR_PARQUET_RLE)
            return hr_fail(error, "levels in %s encoding are not supported; rewrite the file",
                           encoding == HR_PARQUET_BIT_PACKED ? "the BIT_PACKED" : "an unknown");
        size = hr_get_u32(in);
    }
    *levels = (hr_parquet_hybrid){{hr_get_raw(in, (uint64_t)size)}, hr_parquet_bits(greatest)};
    return !in->failed || hr_fail(error, "a page's levels are cut short");
}

static bool next_page(hr_parquet_column_reader *self, hr_error *error)
{
    if (!hr_parquet_pages_next(&self->pages, error))
        return false;
    const hr_parquet_page_details *page = &self->pages.details;
    hr_reader in = {hr_buffer_bytes(&self->pages.body)};
    if (self->pages.type == HR_PARQUET_DICTIONARY_PAGE) {
        if (self->decoder.dictionary.count)
            return hr_fail(error, "it has two dictionaries");
        bool set = hr_parquet_decoder_set_dictionary(&self->decoder, page, in.rest, error);
        self->pages.source->held += hr_parquet_store_size(&self->decoder.dictionary);
        return set;
    }
    if ((uint64_t)page->value_count > self->left_in_chunk)
        return hr_fail(error, "it has more values than the footer says");
    self->left_in_page = (uint64_t)page->value_count;
    return start_levels(self, &self->repetition_in, self->leaf->repetition,
                        page->repetition_encoding, page->repetition_size, &in, error) &&
           start_levels(self, &self->definition_in, self->leaf->defined, page->definition_encoding,
                        page->definition_size, &in, error) &&
           hr_parquet_decoder_start(&self->decoder, page, in.rest, error);
}

/* Adds `count` levels to `out`, and sets how many of them are `sought`. */
static bool get_levels(hr_parquet_hybrid *in, hr_buffer *out, size_t count, uint8_t greatest,
                       uint8_t sought, size_t *found)
{
    *found = count;
    if (greatest == 0)
        return true;
    uint8_t *levels = hr_parquet_extend(out, count);
    if (!hr_parquet_get_levels(in, levels, count, (size_t)greatest + 1))
        return false;
    *found = hr_parquet_count_level(levels, count, sought);
    return true;
}

static bool decode_entries(hr_parquet_column_reader *self, size_t count, hr_error *error)
{
    const hr_parquet_node *leaf = self->leaf;
    size_t records = 0, values = 0;
    if (!get_levels(&self->repetition_in, &self->repetition, count, leaf->repetition, 0,
                    &records) ||
        !get_levels(&self->definition_in, &self->definition, count, leaf->defined, leaf->defined,
                    &values) ||
        (leaf->repetition && self->repetition.data[0] != 0))
        return hr_fail(error, "a page's levels are damaged or cut short");
    self->entry_count += count;
    self->record_count += records;
    self->left_in_page -= count;
    self->left_in_chunk -= count;
    return hr_parquet_decode(&self->decoder, values, &self->values, error);
}

size_t hr_parquet_column_size(const hr_parquet_column_reader *column)
{
    /* A null takes no room here, but will in its array. */
    size_t nulls = column->entry_count - column->values.count;
    return column->definition.size + column->repetition.size +
           hr_parquet_store_size(&column->values) +
           nulls * (column->values.width ? column->values.width : sizeof(int32_t));
}

bool hr_parquet_column_fill(hr_parquet_column_reader *column, size_t *records, size_t budget,
                            size_t limit, hr_error *error)
{
    bool repeats = column->leaf->repetition;
    for (;;) {
        size_t size = hr_parquet_column_size(column);
        size_t whole =
            column->record_count - (repeats && column->record_count && column->left_in_chunk);
        if (size > limit)
            return hr_fail(error, "a record takes more than %d MiB", HR_MAX_PIECE_BYTES >> 20);
        if (whole >= *records || (whole && size >= budget)) {
            *records = MIN(*records, whole);
            return true;
        }
        if (column->left_in_chunk == 0)
            return hr_fail(error, "it has fewer rows than the footer says");
        if (column->left_in_page == 0) {
            if (!next_page(column, error))
                return false;
            continue;
        }
        size_t step = repeats ? MAX(*records - whole, LEAST_STEP) : *records - whole;
        size_t room = size < budget ? budget - size : budget;
        step = MIN(step, 1 + room / (column->decoder.value_size + VALUE_OVERHEAD));
        if (!decode_entries(column, MIN(step, column->left_in_page), error))
            return false;
    }
}

hr_parquet_slice hr_parquet_column_peek(hr_parquet_column_reader *column, size_t records)
{
    hr_parquet_slice slice = {records,
                              {column->entry_count, (const uint8_t *)column->definition.data,
                               (const uint8_t *)column->repetition.data},
                              hr_parquet_store_values(&column->values)};
    /* Counted from the end, which is usually near. */
    hr_parquet_levels *levels = &slice.levels;
    if (column->leaf->repetition)
        for (size_t extra = column->record_count - records; extra;)
            extra -= levels->repetition[--levels->count] == 0;
    else
        levels->count = records;
    size_t rest = column->entry_count - levels->count;
    if (column->leaf->defined)
        rest =
            hr_parquet_count_level(levels->definition + levels->count, rest, column->leaf->defined);
    slice.values.count -= rest;
    slice.whole = rest == 0 ? &column->values.data : NULL;
    return slice;
}

static void drop_bytes(hr_buffer *buffer, size_t size)
{
    if (buffer->size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

void hr_parquet_column_drop(hr_parquet_column_reader *column, const hr_parquet_slice *slice)
{
    hr_parquet_store *store = &column->values;
    size_t count = slice->values.count;
    column->record_count -= slice->record_count;
    column->entry_count -= slice->levels.count;
    drop_bytes(&column->definition, slice->levels.count);
    drop_bytes(&column->repetition, slice->levels.count);
    if (count == 0)
        return;
    store->count -= count;
    size_t size = store->width ? count * store->width : (size_t)slice->values.offsets[count];
    drop_bytes(&store->data, size);
    drop_bytes(&store->offsets, count * sizeof(int32_t));
    for (size_t i = 0; i < store->offsets.size / sizeof(int32_t); i++)
        ((int32_t *)store->offsets.data)[i] -= (int32_t)size;
}
