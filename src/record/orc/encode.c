#include "record/orc/encode.h"

#include "record/orc/layout.h"
#include "record/orc/runs.h"

#include <headrace/record.h>

enum {
    UNTRIED_CHUNKS = 15
};

static void store_chunk(hr_orc_encoder *encoder, hr_bytes plain)
{
    const hr_orc_packer *packer = encoder->packer;
    hr_bytes body = plain;
    if (encoder->untried) {
        encoder->untried--;
    } else if (packer->compressor) {
        hr_bytes packed = hr_compress(packer->compressor, plain);
        if (packed.size < plain.size)
            body = packed;
        if (packed.size > plain.size - plain.size / packer->least_gain)
            encoder->untried = UNTRIED_CHUNKS;
    }
    uint32_t header = GUINT32_TO_LE((uint32_t)body.size << 1 | (body.size == plain.size));
    size_t header_size = packer->compressor ? HR_ORC_CHUNK_HEADER : 0;
    char *chunk = g_malloc(header_size + body.size);
    memcpy(chunk, &header, header_size);
    memcpy(chunk + header_size, body.data, body.size);
    g_queue_push_tail(&encoder->chunks, g_bytes_new_take(chunk, header_size + body.size));
    encoder->chunks_size += header_size + body.size;
}

void hr_orc_encode_bytes(hr_orc_encoder *encoder, hr_bytes bytes)
{
    hr_buffer *plain = &encoder->plain;
    for (hr_reader reader = {bytes}; reader.rest.size;) {
        hr_bytes part = hr_get_raw(&reader, MIN(reader.rest.size, HR_ORC_CHUNK_SIZE - plain->size));
        if (part.size < HR_ORC_CHUNK_SIZE) {
            hr_put_raw(plain, part.data, part.size);
            part = hr_buffer_bytes(plain);
        }
        if (part.size == HR_ORC_CHUNK_SIZE) {
            store_chunk(encoder, part);
            plain->size = 0;
        }
    }
}

void hr_orc_encode_byte_runs(hr_orc_encoder *encoder, const uint8_t *bytes, size_t count)
{
    uint8_t runs[HR_ORC_RUNS_ROOM];
    for (size_t at = 0; at < count; at += HR_ORC_LONGEST_RUN) {
        size_t size = hr_orc_pack_bytes(bytes + at, MIN(count - at, HR_ORC_LONGEST_RUN), runs);
        hr_orc_encode_bytes(encoder, (hr_bytes){(char *)runs, size});
    }
}

size_t hr_orc_encode_bits(hr_orc_encoder *encoder, const uint8_t *bits, const uint8_t *wanted,
                          size_t start, size_t end)
{
    size_t room = (end - start) / 8 + 2, at = encoder->bit_count, ones = 0;
    memset(hr_buffer_reserve(&encoder->bits, room), 0, room);
    uint8_t *out = (uint8_t *)encoder->bits.data;
    for (size_t row = start; row < end;) {
        if (row % 8 == 0 && end - row >= 8 && (!wanted || wanted[row / 8] == UINT8_MAX)) {
            /* ORC puts the first bit highest. */
            uint64_t spread = (bits ? bits[row / 8] : UINT8_MAX) * UINT64_C(0x8040201008040201);
            spread = spread >> 7 & UINT64_C(0x0101010101010101);
            unsigned reversed = spread * UINT64_C(0x0102040810204080) >> 56;
            ones += spread * UINT64_C(0x0101010101010101) >> 56;
            out[at / 8] |= reversed >> at % 8;
            out[at / 8 + 1] = (uint8_t)(reversed << (8 - at % 8));
            at += 8;
            row += 8;
        } else {
            bool taken = !wanted || hr_bit(wanted, row);
            unsigned bit = taken & (!bits || hr_bit(bits, row));
            out[at / 8] |= bit << (7 - at % 8);
            ones += bit;
            at += taken;
            row++;
        }
    }
    encoder->bit_count = at;
    encoder->bits.size = (at + 7) / 8;
    return ones;
}

/* Leaves fewer than `least` waiting. */
static void encode_integers(hr_orc_encoder *encoder, size_t least)
{
    int64_t *values = (int64_t *)encoder->integers.data;
    size_t count = encoder->integers.size / sizeof *values, at = 0;
    uint8_t runs[HR_ORC_RUNS_ROOM];
    while (count - at >= least) {
        size_t step = MIN(count - at, HR_ORC_LONGEST_RUN);
        size_t size = hr_orc_pack_integers(values + at, step, encoder->is_signed, runs);
        hr_orc_encode_bytes(encoder, (hr_bytes){(char *)runs, size});
        at += step;
    }
    encoder->integers.size = (count - at) * sizeof *values;
    if (at)
        memmove(values, values + at, encoder->integers.size);
}

void hr_orc_add_integers(hr_orc_encoder *encoder, size_t count)
{
    encoder->integers.size += count * sizeof(int64_t);
    encode_integers(encoder, HR_ORC_LONGEST_RUN);
}

size_t hr_orc_encoder_size(const hr_orc_encoder *encoder)
{
    return encoder->integers.size + encoder->bits.size + encoder->plain.size + encoder->chunks_size;
}

void hr_orc_encoder_finish(hr_orc_encoder *encoder)
{
    encode_integers(encoder, 1);
    hr_orc_encode_byte_runs(encoder, (uint8_t *)encoder->bits.data, encoder->bits.size);
    if (encoder->plain.size)
        store_chunk(encoder, hr_buffer_bytes(&encoder->plain));
}

void hr_orc_encoder_clear(hr_orc_encoder *encoder)
{
    hr_buffer_clear(&encoder->integers);
    hr_buffer_clear(&encoder->bits);
    hr_buffer_clear(&encoder->plain);
    g_queue_clear_full(&encoder->chunks, (GDestroyNotify)g_bytes_unref);
    *encoder = (hr_orc_encoder){encoder->packer, encoder->is_signed};
}
