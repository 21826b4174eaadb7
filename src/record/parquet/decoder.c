#include "record/parquet/decoder.h"

#include "base/utf8.h"
#include "record/format.h"
#include "record/parquet/convert.h"

static bool damaged(hr_error *error)
{
    return hr_fail(error, "a page's values are damaged or cut short");
}

static uint32_t *scratch_numbers(hr_parquet_decoder *self, size_t count)
{
    return (uint32_t *)hr_buffer_reserve(&self->scratch->numbers, count * sizeof(uint32_t));
}

/* ---- Stored values. Each function adds `count` of them, or fails. ---- */

static bool get_plain(hr_parquet_decoder *self, size_t count, hr_parquet_store *out)
{
    hr_bytes bytes = hr_get_raw(&self->in, count * out->width);
    if (!self->in.failed)
        memcpy(hr_parquet_store_add(out, count), bytes.data, bytes.size);
    return !self->in.failed;
}

static bool get_plain_bytes(hr_parquet_decoder *self, size_t count, hr_parquet_store *out)
{
    const char *from = self->in.rest.data;
    size_t left = self->in.rest.size, end = out->data.size;
    if (count > left / sizeof(uint32_t))
        return false;
    int32_t *ends = hr_parquet_store_add_ends(out, count);
    char *to = hr_buffer_reserve(&out->data, HR_PARQUET_SLACK) - end;
    size_t room = out->data.capacity - HR_PARQUET_SLACK;
    for (size_t i = 0; i < count; i++) {
        uint32_t size;
        memcpy(&size, from, sizeof size);
        if (sizeof size + size > left)
            return false;
        if (G_UNLIKELY(end + size > room)) {
            out->data.size = end;
            to = hr_buffer_reserve(&out->data, (size_t)size + HR_PARQUET_SLACK) - end;
            room = out->data.capacity - HR_PARQUET_SLACK;
        }
        hr_parquet_copy(to + end, from + sizeof size, size);
        from += sizeof size + size;
        left -= sizeof size + size;
        end += size;
        ends[i] = (int32_t)end;
    }
    out->data.size = end;
    self->in.rest = (hr_bytes){from, left};
    return true;
}

/* Each value may begin with some of the one before. */
static bool get_delta_bytes(hr_parquet_decoder *self, size_t count, hr_parquet_store *out)
{
    uint32_t *suffixes = scratch_numbers(self, 2 * count), *prefixes = suffixes + count;
    memset(prefixes, 0, count * sizeof *prefixes);
    if (!hr_parquet_delta_get(&self->numbers, suffixes, sizeof *suffixes, count) ||
        (self->encoding == HR_PARQUET_DELTA_BYTE_ARRAY &&
         !hr_parquet_delta_get(&self->prefixes, prefixes, sizeof *prefixes, count)))
        return false;
    size_t total = 0, own = 0, size = self->previous.size;
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > size)
            return false;
        size = (size_t)prefixes[i] + suffixes[i];
        if ((out->width && size != out->width) || size > HR_MAX_PIECE_BYTES)
            return false;
        total += size;
        own += suffixes[i];
    }
    const char *from = hr_get_raw(&self->in, own).data, *previous = self->previous.data;
    if (self->in.failed)
        return false;
    int32_t *ends = out->width ? NULL : hr_parquet_store_add_ends(out, count);
    char *to = ends ? hr_parquet_extend(&out->data, total) : hr_parquet_store_add(out, count);
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i])
            memcpy(to, previous, prefixes[i]);
        hr_parquet_copy(to + prefixes[i], from, suffixes[i]);
        from += suffixes[i];
        previous = to;
        to += (size_t)prefixes[i] + suffixes[i];
        if (ends)
            ends[i] = (int32_t)(to - out->data.data);
    }
    self->previous.size = 0;
    hr_put_raw(&self->previous, to - size, size);
    return true;
}

HR_PARQUET_TEMPLATE void interleave(char *restrict to, const char *restrict from, size_t stride,
                                    size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[i * width + byte] = from[byte * stride + i];
}

static bool get_split(hr_parquet_decoder *self, size_t count, hr_parquet_store *out)
{
    size_t width = out->width, stride = self->in.rest.size / width;
    if (self->in.rest.size % width || count > stride - self->position)
        return false;
    char *to = hr_parquet_store_add(out, count);
    const char *from = self->in.rest.data + self->position;
    if (width == 4)
        interleave(to, from, stride, count, 4);
    else if (width == 8)
        interleave(to, from, stride, count, 8);
    else
        interleave(to, from, stride, count, width);
    self->position += count;
    return true;
}

static bool get_stored(hr_parquet_decoder *self, size_t count, hr_parquet_store *out)
{
    if (self->leaf->type == HR_PARQUET_BOOLEAN)
        return count <= HR_MAX_PIECE_BYTES &&
               hr_parquet_get_levels(&self->hybrid, hr_parquet_store_add(out, count), count, 2);
    switch (self->encoding) {
    case HR_PARQUET_PLAIN:
        return out->width ? get_plain(self, count, out) : get_plain_bytes(self, count, out);
    case HR_PARQUET_DELTA_BINARY_PACKED:
        return hr_parquet_delta_get(&self->numbers, hr_parquet_store_add(out, count), out->width,
                                    count);
    case HR_PARQUET_BYTE_STREAM_SPLIT:
        return get_split(self, count, out);
    default:
        return get_delta_bytes(self, count, out);
    }
}

/* ---- The dictionary ---- */

HR_PARQUET_TEMPLATE void look_up(char *restrict to, const char *restrict entries,
                                 const uint32_t *numbers, size_t count, size_t width)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, entries + numbers[i] * width, width);
}

static void look_up_bytes(hr_parquet_values entries, const uint32_t *numbers, size_t count,
                          hr_parquet_store *out)
{
    int32_t *ends = hr_parquet_store_add_ends(out, count);
    size_t end = out->data.size;
    for (size_t i = 0; i < count; i++) {
        end += (size_t)(entries.offsets[numbers[i] + 1] - entries.offsets[numbers[i]]);
        ends[i] = (int32_t)end;
    }
    char *to = hr_parquet_extend(&out->data, end - out->data.size);
    for (size_t i = 0; i < count; i++) {
        hr_bytes entry = hr_parquet_value(&entries, numbers[i]);
        hr_parquet_copy(to, entry.data, entry.size);
        to += entry.size;
    }
}

static bool get_from_dictionary(hr_parquet_decoder *self, size_t count, hr_parquet_store *out)
{
    hr_parquet_values entries = hr_parquet_store_values(&self->dictionary);
    uint32_t *numbers = scratch_numbers(self, count);
    if (!hr_parquet_get_indices(&self->hybrid, numbers, count, entries.count))
        return false;
    if (out->width == 0)
        look_up_bytes(entries, numbers, count, out);
    else if (out->width == 4)
        look_up(hr_parquet_store_add(out, count), entries.data, numbers, count, 4);
    else if (out->width == 8)
        look_up(hr_parquet_store_add(out, count), entries.data, numbers, count, 8);
    else
        look_up(hr_parquet_store_add(out, count), entries.data, numbers, count, out->width);
    return true;
}

bool hr_parquet_decoder_set_dictionary(hr_parquet_decoder *decoder,
                                       const hr_parquet_page_details *page, hr_bytes bytes,
                                       hr_error *error)
{
    hr_parquet_page_details plain = {page->value_count, HR_PARQUET_PLAIN};
    if (page->encoding != HR_PARQUET_PLAIN && page->encoding != HR_PARQUET_PLAIN_DICTIONARY)
        return hr_fail(error, "its dictionary has an encoding that is not supported");
    if (!hr_parquet_decoder_start(decoder, &plain, bytes, error) ||
        !hr_parquet_decode(decoder, (size_t)page->value_count, &decoder->dictionary, error))
        return false;
    hr_parquet_values entries = hr_parquet_store_values(&decoder->dictionary);
    decoder->longest_entry = entries.width;
    for (size_t i = 0; i < entries.count && !entries.width; i++)
        decoder->longest_entry = MAX(decoder->longest_entry, hr_parquet_value(&entries, i).size);
    return true;
}

/* ---- Pages ---- */

static bool start_delta_bytes(hr_parquet_decoder *self, size_t count)
{
    hr_bytes *rest = &self->in.rest;
    size_t prefix = 0, suffix = 0;
    if (self->encoding == HR_PARQUET_DELTA_BYTE_ARRAY &&
        !(hr_parquet_delta_open(&self->prefixes, *rest, count) &&
          hr_parquet_delta_survey(self->prefixes, &prefix, rest)))
        return false;
    if (!hr_parquet_delta_open(&self->numbers, *rest, count) ||
        !hr_parquet_delta_survey(self->numbers, &suffix, rest))
        return false;
    self->value_size = prefix + suffix;
    self->previous.size = 0;
    return true;
}

static bool can_encode(int64_t encoding, hr_parquet_type type)
{
    switch (encoding) {
    case HR_PARQUET_PLAIN:
    case HR_PARQUET_RLE_DICTIONARY:
        return true;
    case HR_PARQUET_RLE:
        return type == HR_PARQUET_BOOLEAN;
    case HR_PARQUET_DELTA_BINARY_PACKED:
        return type == HR_PARQUET_INT32 || type == HR_PARQUET_INT64;
    case HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY:
    case HR_PARQUET_DELTA_BYTE_ARRAY:
        return type >= HR_PARQUET_BYTE_ARRAY;
    case HR_PARQUET_BYTE_STREAM_SPLIT:
        return type != HR_PARQUET_BOOLEAN && type != HR_PARQUET_BYTE_ARRAY;
    default:
        return false;
    }
}

bool hr_parquet_decoder_start(hr_parquet_decoder *decoder, const hr_parquet_page_details *page,
                              hr_bytes bytes, hr_error *error)
{
    size_t count = (size_t)page->value_count, width = decoder->leaf->width;
    hr_reader *in = &decoder->in;
    *in = (hr_reader){bytes};
    decoder->encoding =
        page->encoding == HR_PARQUET_PLAIN_DICTIONARY ? HR_PARQUET_RLE_DICTIONARY : page->encoding;
    decoder->value_size = width ? width : bytes.size / MAX(count, 1);
    decoder->position = 0;
    if (!can_encode(decoder->encoding, decoder->leaf->type))
        return hr_fail(error, "encoding %d is not supported for its type", (int)page->encoding);
    switch (decoder->encoding) {
    case HR_PARQUET_RLE_DICTIONARY: {
        unsigned bits = bytes.size ? (uint8_t)*hr_get_raw(in, 1).data : 0;
        decoder->hybrid = (hr_parquet_hybrid){*in, bits};
        decoder->value_size = decoder->longest_entry;
        return bits <= 32 || damaged(error);
    }
    case HR_PARQUET_RLE:
        decoder->hybrid = (hr_parquet_hybrid){{hr_get_raw(in, hr_get_u32(in))}, 1};
        return true;
    case HR_PARQUET_DELTA_BINARY_PACKED:
        return hr_parquet_delta_open(&decoder->numbers, bytes, count) || damaged(error);
    case HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY:
    case HR_PARQUET_DELTA_BYTE_ARRAY:
        return start_delta_bytes(decoder, count) || damaged(error);
    default:
        decoder->hybrid = hr_parquet_hybrid_of_flags(bytes);
        return true;
    }
}

/* Of the last `count` values. */
static bool check_text(hr_parquet_decoder *self, const hr_parquet_store *store, size_t count,
                       hr_error *error)
{
    const int32_t *offsets = hr_parquet_store_values(store).offsets + store->count - count;
    int32_t *from_zero = (int32_t *)scratch_numbers(self, count + 1), start = offsets[0];
    for (size_t i = 0; i <= count; i++)
        from_zero[i] = offsets[i] - start;
    return hr_first_not_utf8(store->data.data + start, from_zero, count) == count ||
           hr_fail(error, "a string is not UTF-8; export the column as binary");
}

bool hr_parquet_decode(hr_parquet_decoder *decoder, size_t count, hr_parquet_store *out,
                       hr_error *error)
{
    const hr_parquet_node *leaf = decoder->leaf;
    if (count == 0)
        return true;
    if (decoder->encoding == HR_PARQUET_RLE_DICTIONARY)
        return get_from_dictionary(decoder, count, out) || damaged(error);
    if (leaf->conversion == HR_PARQUET_AS_IS)
        return (get_stored(decoder, count, out) || damaged(error)) &&
               (leaf->field->type != HR_FIELD_STRING || check_text(decoder, out, count, error));
    hr_parquet_store *stored = &decoder->scratch->stored;
    hr_parquet_store_empty(stored);
    stored->width = leaf->width;
    if (!get_stored(decoder, count, stored))
        return damaged(error);
    hr_parquet_values values = hr_parquet_store_values(stored);
    return hr_parquet_convert(leaf, &values, out, error);
}
