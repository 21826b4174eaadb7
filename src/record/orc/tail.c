#include "record/orc/tail.h"

#include "record/orc/proto.h"
#include "record/orc/types.h"

enum {
    LONGEST_POSTSCRIPT = 255,
    USUAL_CHUNK = 256 << 10,
    LARGEST_CHUNK = 1 << 23,
    JAVA_WRITER = 0,
};

static bool fail_damaged(const char *part, hr_error *error)
{
    return hr_fail(error, "the ORC %s is damaged; the file may be cut short or still being written",
                   part);
}

static bool set_compression(hr_orc_source *source, const hr_orc_message *postscript,
                            hr_error *error)
{
    static const hr_codec codecs[] = {
        [HR_ORC_ZLIB] = HR_CODEC_DEFLATE,
        [HR_ORC_SNAPPY] = HR_CODEC_SNAPPY,
        [HR_ORC_LZ4] = HR_CODEC_LZ4,
        [HR_ORC_ZSTD] = HR_CODEC_ZSTD,
    };
    uint64_t kind = postscript->at[HR_ORC_POSTSCRIPT_COMPRESSION].number;
    uint64_t size = postscript->at[HR_ORC_POSTSCRIPT_CHUNK_SIZE].number;
    if (kind == HR_ORC_NONE)
        return true;
    if (kind >= G_N_ELEMENTS(codecs) || codecs[kind] == HR_CODEC_NONE)
        return hr_fail(error,
                       "the file is compressed with %s, which is not supported; write it with "
                       "zlib, snappy, zstd or lz4",
                       kind == HR_ORC_LZO      ? "LZO"
                       : kind == HR_ORC_BROTLI ? "Brotli"
                                               : "an unknown codec");
    source->chunk_size = size ? MIN(size, LARGEST_CHUNK) : USUAL_CHUNK;
    source->compressor = hr_compressor_new(codecs[kind]);
    return true;
}

/* Leaves `footer` set to read the footer. */
static bool read_postscript(hr_orc_source *source, hr_orc_decoder *footer, hr_error *error)
{
    const hr_record_input *input = source->input;
    char bytes[LONGEST_POSTSCRIPT + 1] = "";
    size_t size = MIN(input->size, sizeof bytes);
    if (size > HR_ORC_MAGIC_SIZE && !input->read(input->owner, bytes, HR_ORC_MAGIC_SIZE, 0, error))
        return false;
    if (strcmp(bytes, HR_ORC_MAGIC) != 0)
        return hr_fail(error, "this is not an ORC file: it %s",
                       size > HR_ORC_MAGIC_SIZE ? "does not start with 'ORC'" : "is too short");
    if (!input->read(input->owner, bytes, size, input->size - size, error))
        return false;
    size_t length = (uint8_t)bytes[size - 1];
    hr_orc_message postscript;
    if (length >= size || !hr_orc_parse((hr_bytes){bytes + size - 1 - length, length}, &postscript))
        return fail_damaged("postscript", error);
    footer->end = input->size - 1 - length;
    uint64_t footer_size = postscript.at[HR_ORC_POSTSCRIPT_FOOTER_SIZE].number;
    if (footer_size == 0 || footer_size > footer->end)
        return fail_damaged("postscript", error);
    footer->at = footer->end - footer_size;
    hr_bytes version = postscript.at[HR_ORC_POSTSCRIPT_VERSION].bytes;
    if (version.size && version.data[0] != 0)
        return hr_fail(error, "the file is of ORC's unstable version 2; write version 0.12");
    return set_compression(source, &postscript, error);
}

static bool list_stripes(GArray *stripes, hr_bytes footer, uint64_t rows, uint64_t limit)
{
    hr_reader reader = {footer};
    uint64_t last_end = HR_ORC_MAGIC_SIZE;
    for (hr_orc_entry entry; hr_orc_next_entry(&reader, &entry);) {
        if (entry.field != HR_ORC_FOOTER_STRIPE)
            continue;
        hr_orc_message message;
        if (!hr_orc_parse(entry.bytes, &message))
            return false;
        const hr_orc_entry *at = message.at;
        for (unsigned field = HR_ORC_STRIPE_OFFSET; field <= HR_ORC_STRIPE_FOOTER_SIZE; field++)
            if (at[field].number > limit)
                return false;
        hr_orc_stripe stripe = {at[HR_ORC_STRIPE_OFFSET].number,
                                .rows = at[HR_ORC_STRIPE_ROWS].number};
        stripe.footer_at =
            stripe.at + at[HR_ORC_STRIPE_INDEX_SIZE].number + at[HR_ORC_STRIPE_DATA_SIZE].number;
        stripe.end = stripe.footer_at + at[HR_ORC_STRIPE_FOOTER_SIZE].number;
        if (stripe.at < last_end || stripe.end > limit || stripe.end == stripe.footer_at ||
            stripe.rows > MIN(rows, UINT32_MAX))
            return false;
        last_end = stripe.end;
        rows -= stripe.rows;
        g_array_append_val(stripes, stripe);
    }
    return rows == 0;
}

bool hr_orc_read_tail(hr_orc_tail *tail, hr_orc_source *source, hr_arena *arena, hr_error *error)
{
    *tail = (hr_orc_tail){.stripes = g_array_new(false, false, sizeof(hr_orc_stripe))};
    g_auto(hr_orc_decoder) decoder = {source};
    if (!read_postscript(source, &decoder, error))
        return false;
    uint64_t footer_at = decoder.at;
    hr_bytes bytes = hr_orc_read_message(&decoder, error);
    if (!bytes.data)
        return hr_orc_locate(error, "the ORC footer");
    hr_orc_message footer;
    if (!hr_orc_parse(bytes, &footer) ||
        !list_stripes(tail->stripes, bytes, footer.at[HR_ORC_FOOTER_ROWS].number, footer_at))
        return fail_damaged("footer", error);
    if (footer.at[HR_ORC_FOOTER_ENCRYPTION].bytes.size)
        return hr_fail(error, "the file has encrypted columns, which are not supported; write it "
                              "without encryption");
    /* Only Java's writer counted in the hybrid calendar before files said which they use. */
    uint64_t calendar = footer.at[HR_ORC_FOOTER_CALENDAR].number;
    tail->clock.java = footer.at[HR_ORC_FOOTER_WRITER].number == JAVA_WRITER;
    tail->clock.hybrid = calendar ? calendar == HR_ORC_HYBRID_CALENDAR : tail->clock.java;
    tail->types = hr_orc_get_types(bytes, arena, error);
    return tail->types;
}

void hr_orc_tail_clear(hr_orc_tail *tail)
{
    g_clear_pointer(&tail->types, g_array_unref);
    g_clear_pointer(&tail->stripes, g_array_unref);
}
