#include "record/orc/runs.h"

enum {
    LONGEST_BYTE_LITERALS = 128,
    LONGEST_BYTE_REPEAT = 130,
    LONGEST_SHORT_REPEAT = 10,
    /* A run lists 31, and two may be needed just to bridge gaps. */
    MOST_PATCHES = 29,
    GAP_WIDTH = 8,
    /* About what it costs to interrupt literals with a repeat. */
    INTERRUPTION_BITS = 56,
};

size_t hr_orc_pack_bytes(const uint8_t *values, size_t count, uint8_t out[HR_ORC_RUNS_ROOM])
{
    size_t size = 0;
    for (size_t at = 0, end; at < count; at = end) {
        size_t limit = MIN(count, at + LONGEST_BYTE_LITERALS), same = 1;
        for (end = at + 1; end < limit && same < HR_ORC_LEAST_REPEAT; end++)
            same = (same & -(size_t)(values[end] == values[end - 1])) + 1;
        size_t repeat = same == HR_ORC_LEAST_REPEAT ? end - same : end;
        if (repeat > at) {
            out[size++] = (uint8_t)(at - repeat);
            memcpy(out + size, values + at, repeat - at);
            size += repeat - at;
        }
        if (repeat == end)
            continue;
        while (end < MIN(count, repeat + LONGEST_BYTE_REPEAT) && values[end] == values[repeat])
            end++;
        out[size++] = (uint8_t)(end - repeat - HR_ORC_LEAST_REPEAT);
        out[size++] = values[repeat];
    }
    return size;
}

/* ---- Integers. Each `put` returns the end of what it wrote, and may spoil 8 bytes more. ---- */

static unsigned bits_in(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzll(value | 1);
}

static uint64_t code_of(int64_t value, bool is_signed)
{
    return is_signed ? hr_orc_zigzag(value) : (uint64_t)value;
}

static uint8_t *put_high_bytes(uint8_t *out, uint64_t word, unsigned size)
{
    memcpy(out, &(uint64_t){GUINT64_TO_BE(word)}, sizeof word);
    return out + size;
}

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static uint8_t *put_header(uint8_t *out, hr_orc_run_kind kind, unsigned width_code, size_t count)
{
    *out++ = (uint8_t)(kind << 6 | width_code << 1 | (count - 1) >> 8);
    *out++ = (uint8_t)(count - 1);
    return out;
}

typedef struct bit_writer {
    uint8_t *out;
    uint64_t word;
    unsigned used; /* the low bits of `word` that are not yet a whole byte */
} bit_writer;

/* At most 56 bits. */
static inline void put_bits(bit_writer *writer, uint64_t value, unsigned width)
{
    writer->word = writer->word << width | value;
    writer->used += width;
    writer->out =
        put_high_bytes(writer->out, writer->word << (64 - writer->used), writer->used / 8);
    writer->used %= 8;
}

static uint8_t *put_packed(uint8_t *out, const uint64_t *codes, size_t count, unsigned width)
{
    g_assert(width > 0 && width <= 64);
    size_t i = 0;
    if (width == 64) {
        for (; i < count; i++)
            out = put_high_bytes(out, codes[i], 8);
        return out;
    }
    bit_writer writer = {out};
    for (; width <= 14 && i + 4 <= count; i += 4) {
        uint64_t high = codes[i] << width | codes[i + 1];
        uint64_t low = codes[i + 2] << width | codes[i + 3];
        put_bits(&writer, high << 2 * width | low, 4 * width);
    }
    for (; width <= 28 && i + 2 <= count; i += 2)
        put_bits(&writer, codes[i] << width | codes[i + 1], 2 * width);
    for (; i < count; i++)
        put_bits(&writer, codes[i], width);
    return writer.out + (writer.used > 0);
}

static uint8_t *put_repeat(uint8_t *out, uint64_t code, size_t count)
{
    if (count > LONGEST_SHORT_REPEAT)
        return put_varint(put_varint(put_header(out, HR_ORC_RUN_DELTA, 0, count), code), 0);
    unsigned size = (bits_in(code) + 7) / 8;
    *out++ = (uint8_t)((size - 1) << 3 | (count - HR_ORC_LEAST_REPEAT));
    return put_high_bytes(out, code << (64 - 8 * size), size);
}

/* NULL unless the values only rise or only fall. */
static uint8_t *put_deltas(uint8_t *out, const int64_t *values, size_t count, bool is_signed)
{
    int64_t first, delta;
    if (count < 8 || __builtin_sub_overflow(values[1], values[0], &first))
        return NULL;
    uint64_t steps[HR_ORC_LONGEST_RUN], any = 0, uneven = 0;
    for (size_t i = 2; i < count; i++) {
        if (__builtin_sub_overflow(values[i], values[i - 1], &delta))
            return NULL;
        uint64_t step = first < 0 ? -(uint64_t)delta : (uint64_t)delta;
        if (step > INT64_MAX)
            return NULL;
        any |= steps[i - 2] = step;
        uneven |= (uint64_t)(delta ^ first);
    }
    /* The code of a width of 1 means that all steps are the same. */
    unsigned code = uneven ? hr_orc_code_of_width(bits_in(any | 2)) : 0;
    out = put_header(out, HR_ORC_RUN_DELTA, code, count);
    out = put_varint(put_varint(out, code_of(values[0], is_signed)), hr_orc_zigzag(first));
    return uneven ? put_packed(out, steps, count - 2, hr_orc_width_of_code(code)) : out;
}

/* Packs the distances from the least value narrowly, and lists the high bits of the few that do
 * not fit. NULL unless that beats `direct_width`. */
static uint8_t *put_patched(uint8_t *out, const int64_t *values, size_t count,
                            unsigned direct_width)
{
    int64_t base = values[0];
    for (size_t i = 1; i < count; i++)
        base = MIN(base, values[i]);
    uint64_t codes[HR_ORC_LONGEST_RUN], any = 0;
    uint16_t having[4][65] = {0}; /* four tallies, so that neighbours do not wait on each other */
    for (size_t i = 0; i < count; i++) {
        any |= codes[i] = (uint64_t)values[i] - (uint64_t)base;
        having[i % 4][bits_in(codes[i])]++;
    }
    unsigned full = bits_in(any), width = 0, patch_width = 0;
    size_t least_cost = count * direct_width, wider = 0;
    for (unsigned bits = full; bits > 1; bits--) {
        wider += having[0][bits] + having[1][bits] + having[2][bits] + having[3][bits];
        if (wider > MOST_PATCHES)
            break;
        unsigned high = hr_orc_round_width(full - bits + 1);
        size_t cost = count * (bits - 1) + wider * (high + GAP_WIDTH) + 64;
        if (cost < least_cost && hr_orc_round_width(bits - 1) == bits - 1) {
            least_cost = cost;
            width = bits - 1;
            patch_width = high;
        }
    }
    if (!width)
        return NULL;

    uint64_t patches[MOST_PATCHES + 2];
    size_t patch_count = 0;
    for (size_t i = 0, last = 0; i < count; i++) {
        if (codes[i] >> width == 0)
            continue;
        for (; i - last > HR_ORC_LONGEST_GAP; last += HR_ORC_LONGEST_GAP)
            patches[patch_count++] = (uint64_t)HR_ORC_LONGEST_GAP << patch_width;
        patches[patch_count++] = (i - last) << patch_width | codes[i] >> width;
        codes[i] &= (UINT64_C(1) << width) - 1;
        last = i;
    }
    uint64_t magnitude = base < 0 ? -(uint64_t)base : (uint64_t)base;
    unsigned base_size = bits_in(magnitude) / 8 + 1;
    out = put_header(out, HR_ORC_RUN_PATCHED, hr_orc_code_of_width(width), count);
    *out++ = (uint8_t)((base_size - 1) << 5 | hr_orc_code_of_width(patch_width));
    *out++ = (uint8_t)((GAP_WIDTH - 1) << 5 | patch_count);
    uint64_t sign = (uint64_t)(base < 0) << 63;
    out = put_high_bytes(out, magnitude << (64 - 8 * base_size) | sign, base_size);
    out = put_packed(out, codes, count, width);
    return put_packed(out, patches, patch_count, hr_orc_round_width(patch_width + GAP_WIDTH));
}

/* A sample tells cheaply whether a few large values may be all that make the run so wide. */
static bool may_have_outliers(const uint64_t *codes, size_t count, unsigned width)
{
    if (count < 32 || width < 4 || width > 56)
        return false;
    size_t large = 0;
    for (size_t i = 0; i < count; i += 8)
        large += codes[i] >> (width - 3) != 0;
    return large * 8 <= 2 * MOST_PATCHES && large * 8 < count / 4;
}

static uint8_t *put_literals(uint8_t *out, const int64_t *values, size_t count, bool is_signed)
{
    uint8_t *end = put_deltas(out, values, count, is_signed);
    if (end)
        return end;
    uint64_t codes[HR_ORC_LONGEST_RUN], any = 0;
    if (is_signed)
        for (size_t i = 0; i < count; i++)
            any |= codes[i] = hr_orc_zigzag(values[i]);
    else
        for (size_t i = 0; i < count; i++)
            any |= codes[i] = (uint64_t)values[i];
    unsigned code = hr_orc_code_of_width(bits_in(any)), width = hr_orc_width_of_code(code);
    if (may_have_outliers(codes, count, width))
        end = put_patched(out, values, count, width);
    return end ? end
               : put_packed(put_header(out, HR_ORC_RUN_DIRECT, code, count), codes, count, width);
}

size_t hr_orc_pack_integers(const int64_t *values, size_t count, bool is_signed,
                            uint8_t out[HR_ORC_RUNS_ROOM])
{
    /* The narrower the values, the longer a repeat must be to pay for itself. */
    uint64_t sample = 0;
    for (size_t i = 0; i < count; i += 16)
        sample |= code_of(values[i], is_signed);
    size_t worthwhile = HR_ORC_LEAST_REPEAT - 1 + MAX(1, INTERRUPTION_BITS / bits_in(sample | 2));

    uint8_t *next = out;
    for (size_t at = 0, end; at < count; at = end) {
        size_t same = 1;
        for (end = at + 1; end < count && same < worthwhile; end++)
            same = (same & -(size_t)(values[end] == values[end - 1])) + 1;
        size_t repeat = same == worthwhile ? end - same : end;
        if (repeat > at)
            next = put_literals(next, values + at, repeat - at, is_signed);
        if (repeat == end)
            continue;
        while (end < count && values[end] == values[repeat])
            end++;
        next = put_repeat(next, code_of(values[repeat], is_signed), end - repeat);
    }
    return (size_t)(next - out);
}
