#include "base/compress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

struct hr_compressor {
    hr_codec codec;
    hr_buffer frame;
    ZSTD_CCtx *zstd;
    struct isal_zstream *gzip;
    uint8_t *gzip_tables;
};

hr_compressor *hr_compressor_new(hr_codec codec)
{
    hr_compressor *compressor = g_new0(hr_compressor, 1);
    compressor->codec = codec;
    if (codec == HR_CODEC_GZIP) {
        compressor->gzip = g_new0(struct isal_zstream, 1);
        compressor->gzip_tables = g_malloc0(ISAL_DEF_LVL2_DEFAULT);
    } else if (codec == HR_CODEC_ZSTD) {
        compressor->zstd = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    }
    return compressor;
}

void hr_compressor_free(hr_compressor *compressor)
{
    hr_buffer_clear(&compressor->frame);
    ZSTD_freeCCtx(compressor->zstd);
    g_free(compressor->gzip);
    g_free(compressor->gzip_tables);
    g_free(compressor);
}

static hr_bytes gzip_frame(hr_compressor *compressor, hr_bytes plain)
{
    size_t room = plain.size + plain.size / 8 + 1024;
    g_assert(room <= UINT32_MAX);
    struct isal_zstream *stream = compressor->gzip;
    isal_deflate_stateless_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 2;
    stream->level_buf = compressor->gzip_tables;
    stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    stream->next_in = (uint8_t *)plain.data;
    stream->avail_in = (uint32_t)plain.size;
    stream->next_out = (uint8_t *)hr_buffer_reserve(&compressor->frame, room);
    stream->avail_out = (uint32_t)room;
    stream->end_of_stream = 1;
    int result = isal_deflate_stateless(stream);
    g_assert(result == COMP_OK);
    return (hr_bytes){compressor->frame.data, stream->total_out};
}

static hr_bytes zstd_frame(hr_compressor *compressor, hr_bytes plain)
{
    size_t room = ZSTD_compressBound(plain.size);
    char *frame = hr_buffer_reserve(&compressor->frame, room);
    size_t size = ZSTD_compress2(compressor->zstd, frame, room, plain.data, plain.size);
    g_assert(!ZSTD_isError(size));
    return (hr_bytes){frame, size};
}

hr_bytes hr_compress(hr_compressor *compressor, hr_bytes plain)
{
    if (compressor->codec == HR_CODEC_NONE)
        return plain;
    return (compressor->codec == HR_CODEC_GZIP ? gzip_frame : zstd_frame)(compressor, plain);
}

const char *hr_codec_extension(hr_codec codec)
{
    return (const char *[]){"", ".gz", ".zst"}[codec];
}
