/* Compression, a whole frame at a time. Frames that follow each other form a valid file. */
#pragma once

#include "base/buffer.h"

typedef enum hr_codec {
    HR_CODEC_NONE,
    HR_CODEC_GZIP,
    HR_CODEC_ZSTD,
} hr_codec;

typedef struct hr_compressor hr_compressor;

hr_compressor *hr_compressor_new(hr_codec codec);
void hr_compressor_free(hr_compressor *compressor);
/* The frame lasts until the next call. With HR_CODEC_NONE it is `plain` itself. */
hr_bytes hr_compress(hr_compressor *compressor, hr_bytes plain);
/* ".gz", ".zst" or "". */
const char *hr_codec_extension(hr_codec codec);
