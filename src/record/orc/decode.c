#include "record/orc/decode.h"

#include "record/orc/runs.h"

enum {
    PLAIN_STEP = 64 << 10
};

bool hr_orc_locate(hr_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *place = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int code = error->code;
    hr_fail(error, "%s: %s", place, error->message);
    error->code = code;
    return false;
}

bool hr_orc_hold(hr_orc_source *source, size_t size, hr_error *error)
{
    source->held += size;
    return source->held <= HR_ORC_MAX_HELD ||
           hr_fail(error,
                   "the stripe's chunks and dictionaries need more than %d MiB at once; write the "
                   "file with smaller stripes or fewer columns",
                   HR_ORC_MAX_HELD >> 20);
}

void hr_orc_decoder_clear(hr_orc_decoder *decoder)
{
    hr_buffer_clear(&decoder->window);
    hr_buffer_clear(&decoder->values);
}

static bool fail_short(hr_error *error)
{
    return hr_fail(error, "a stream is damaged or ends too soon");
}

static bool read_file(hr_orc_decoder *decoder, void *into, size_t size, hr_error *error)
{
    if (size > decoder->end - decoder->at)
        return fail_short(error);
    const hr_record_input *input = decoder->source->input;
    decoder->at += size;
    return input->read(input->owner, into, size, decoder->at - size, error);
}

static bool append_file(hr_orc_decoder *decoder, hr_buffer *out, size_t size, hr_error *error)
{
    if (!read_file(decoder, hr_buffer_reserve(out, size + HR_ORC_PADDING), size, error))
        return false;
    out->size += size;
    return true;
}

static bool append_chunk(hr_orc_decoder *decoder, hr_error *error)
{
    hr_orc_source *source = decoder->source;
    if (!source->compressor)
        return append_file(decoder, &decoder->window, MIN(PLAIN_STEP, decoder->end - decoder->at),
                           error);
    uint32_t header = 0;
    if (!read_file(decoder, &header, HR_ORC_CHUNK_HEADER, error))
        return false;
    size_t size = header >> 1;
    if (size == 0 || size > decoder->end - decoder->at)
        return fail_short(error);
    if (header & 1)
        return append_file(decoder, &decoder->window, size, error);
    source->packed.size = 0;
    return append_file(decoder, &source->packed, size, error) &&
           hr_expand(source->compressor, hr_buffer_bytes(&source->packed), source->chunk_size,
                     &decoder->window, error);
}

static void drop_used(hr_buffer *buffer, size_t *used)
{
    buffer->size -= *used;
    if (*used)
        memmove(buffer->data, buffer->data + *used, buffer->size);
    *used = 0;
}

hr_bytes hr_orc_peek_bytes(hr_orc_decoder *decoder, size_t size, hr_error *error)
{
    hr_buffer *window = &decoder->window;
    while (window->size - decoder->window_used < size && decoder->at < decoder->end) {
        decoder->source->held -= window->size;
        drop_used(window, &decoder->window_used);
        if (!append_chunk(decoder, error) || !hr_orc_hold(decoder->source, window->size, error))
            return (hr_bytes){0};
    }
    hr_buffer_reserve(window, HR_ORC_PADDING);
    return (hr_bytes){window->data + decoder->window_used, window->size - decoder->window_used};
}

bool hr_orc_take_bytes(hr_orc_decoder *decoder, void *into, size_t size, hr_error *error)
{
    for (char *out = into; size;) {
        if (!decoder->source->compressor && decoder->window_used == decoder->window.size &&
            size >= PLAIN_STEP / 8)
            return read_file(decoder, out, size, error);
        hr_bytes next = hr_orc_peek_bytes(decoder, 1, error);
        if (!next.size)
            return next.data && fail_short(error);
        size_t step = MIN(size, next.size);
        memcpy(out, next.data, step);
        decoder->window_used += step;
        out += step;
        size -= step;
    }
    return true;
}

hr_bytes hr_orc_read_message(hr_orc_decoder *decoder, hr_error *error)
{
    hr_bytes message = hr_orc_peek_bytes(decoder, HR_MAX_PIECE_BYTES + 1, error);
    if (message.size <= HR_MAX_PIECE_BYTES)
        return message;
    hr_fail(error, "it is larger than %d MiB", HR_MAX_PIECE_BYTES >> 20);
    return (hr_bytes){0};
}

/* ---- Runs. Each `add` appends one to the decoder's values. ---- */

static void add_integers(hr_orc_decoder *decoder, hr_reader *in)
{
    int64_t *out = (int64_t *)hr_buffer_reserve(&decoder->values, HR_ORC_LONGEST_RUN * sizeof *out);
    size_t count = decoder->version_2 ? hr_orc_unpack_v2(in, decoder->is_signed, out)
                                      : hr_orc_unpack_v1(in, decoder->is_signed, out);
    decoder->values.size += count * sizeof *out;
}

static void add_bytes(hr_orc_decoder *decoder, hr_reader *in)
{
    uint8_t *out = (uint8_t *)hr_buffer_reserve(&decoder->values, HR_ORC_LONGEST_RUN);
    decoder->values.size += hr_orc_unpack_bytes(in, out);
}

static void add_bits(hr_orc_decoder *decoder, hr_reader *in)
{
    uint8_t bytes[HR_ORC_LONGEST_RUN];
    size_t count = hr_orc_unpack_bytes(in, bytes);
    char *out = hr_buffer_reserve(&decoder->values, count * 8);
    for (size_t i = 0; i < count; i++) {
        uint64_t spread =
            bytes[i] * UINT64_C(0x8040201008040201) >> 7 & UINT64_C(0x0101010101010101);
        memcpy(out + i * 8, &spread, sizeof spread);
    }
    decoder->values.size += count * 8;
}

static inline const void *peek(hr_orc_decoder *decoder, size_t size,
                               void (*add)(hr_orc_decoder *, hr_reader *), hr_error *error)
{
    hr_buffer *values = &decoder->values;
    if (values->size - decoder->values_used < size)
        drop_used(values, &decoder->values_used);
    while (values->size < size) {
        hr_bytes next = hr_orc_peek_bytes(decoder, HR_ORC_RUNS_ROOM, error);
        if (!next.data)
            return NULL;
        hr_reader in = {next};
        do
            add(decoder, &in);
        while (values->size < size && in.rest.size >= HR_ORC_RUNS_ROOM && !in.failed);
        if (in.failed) {
            fail_short(error);
            return NULL;
        }
        decoder->window_used += next.size - in.rest.size;
    }
    hr_buffer_reserve(values, 0);
    return values->data + decoder->values_used;
}

static const void *take(hr_orc_decoder *decoder, const void *values, size_t size)
{
    decoder->values_used += values ? size : 0;
    return values;
}

const int64_t *hr_orc_peek_integers(hr_orc_decoder *decoder, size_t count, hr_error *error)
{
    return peek(decoder, count * sizeof(int64_t), add_integers, error);
}

const int64_t *hr_orc_take_integers(hr_orc_decoder *decoder, size_t count, hr_error *error)
{
    return take(decoder, hr_orc_peek_integers(decoder, count, error), count * sizeof(int64_t));
}

const uint8_t *hr_orc_peek_bits(hr_orc_decoder *decoder, size_t count, hr_error *error)
{
    return peek(decoder, count, add_bits, error);
}

const uint8_t *hr_orc_take_bits(hr_orc_decoder *decoder, size_t count, hr_error *error)
{
    return take(decoder, hr_orc_peek_bits(decoder, count, error), count);
}

const uint8_t *hr_orc_take_byte_runs(hr_orc_decoder *decoder, size_t count, hr_error *error)
{
    return take(decoder, peek(decoder, count, add_bytes, error), count);
}
