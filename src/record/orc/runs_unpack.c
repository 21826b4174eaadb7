/* Sums are unsigned throughout: writers rely on their wrapping around. */
#include "record/orc/runs.h"

static unsigned get_byte(hr_reader *in)
{
    hr_bytes byte = hr_get_raw(in, 1);
    return byte.size ? (uint8_t)*byte.data : 0;
}

static uint64_t load_high_first(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_BE(word);
}

static uint64_t get_high_first(hr_reader *in, unsigned size)
{
    return load_high_first(hr_get_raw(in, size).data) >> (64 - 8 * size);
}

static uint64_t value_of(uint64_t code, bool is_signed)
{
    return is_signed ? (uint64_t)hr_orc_unzigzag(code) : code;
}

static size_t fill_steps(int64_t *out, size_t count, uint64_t value, uint64_t step)
{
    for (size_t i = 0; i < count; i++, value += step)
        out[i] = (int64_t)value;
    return count;
}

size_t hr_orc_unpack_bytes(hr_reader *in, uint8_t out[HR_ORC_LONGEST_RUN])
{
    unsigned header = get_byte(in);
    if (header < 128) {
        memset(out, (int)get_byte(in), header + HR_ORC_LEAST_REPEAT);
        return header + HR_ORC_LEAST_REPEAT;
    }
    hr_bytes literals = hr_get_raw(in, 256 - header);
    memcpy(out, literals.data, literals.size);
    return literals.size;
}

size_t hr_orc_unpack_v1(hr_reader *in, bool is_signed, int64_t out[HR_ORC_LONGEST_RUN])
{
    unsigned header = get_byte(in);
    if (header < 128) {
        int64_t step = (int64_t)(get_byte(in) ^ 128) - 128;
        uint64_t first = value_of(hr_get_varint(in), is_signed);
        return fill_steps(out, header + HR_ORC_LEAST_REPEAT, first, (uint64_t)step);
    }
    for (size_t i = 0; i < 256 - header; i++)
        out[i] = (int64_t)value_of(hr_get_varint(in), is_signed);
    return 256 - header;
}

static inline void unpack(const char *bytes, size_t count, unsigned width, bool is_signed,
                          int64_t *out)
{
    size_t i = 0, bit = 0;
    /* Widths above 56 are whole bytes, so one load always holds a value, or four narrow ones. */
    for (; width <= 14 && i + 4 <= count; i += 4, bit += 4 * (size_t)width) {
        uint64_t word = load_high_first(bytes + bit / 8) << bit % 8;
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++, word <<= width)
            out[i + k] = (int64_t)value_of(word >> (64 - width), is_signed);
    }
    for (; i < count; i++, bit += width) {
        uint64_t word = load_high_first(bytes + bit / 8) << bit % 8;
        out[i] = (int64_t)value_of(word >> (64 - width), is_signed);
    }
}

static bool get_packed(hr_reader *in, size_t count, unsigned width, bool is_signed, int64_t *out)
{
    const char *bytes = hr_get_raw(in, (count * width + 7) / 8).data;
    if (in->failed)
        return false;
    if (is_signed)
        unpack(bytes, count, width, true, out);
    else
        unpack(bytes, count, width, false, out);
    return true;
}

static void get_deltas(hr_reader *in, size_t count, unsigned code, bool is_signed, int64_t *out)
{
    uint64_t value = value_of(hr_get_varint(in), is_signed);
    int64_t first = hr_orc_unzigzag(hr_get_varint(in));
    fill_steps(out, code ? 2 : count, value, (uint64_t)first);
    in->failed |= code && count < 2;
    if (!code || in->failed ||
        !get_packed(in, count - 2, hr_orc_width_of_code(code), false, out + 2))
        return;
    value += (uint64_t)first;
    for (size_t i = 2; i < count; i++) {
        value += first < 0 ? -(uint64_t)out[i] : (uint64_t)out[i];
        out[i] = (int64_t)value;
    }
}

static bool get_patched(hr_reader *in, size_t count, unsigned width, int64_t *out)
{
    unsigned third = get_byte(in), fourth = get_byte(in);
    unsigned base_size = (third >> 5) + 1, patch_width = hr_orc_width_of_code(third & 31);
    unsigned entry_width = patch_width + (fourth >> 5) + 1, patch_count = fourth & 31;
    g_assert(base_size > 0 && base_size <= sizeof(uint64_t));
    uint64_t base = get_high_first(in, base_size), sign = UINT64_C(1) << (8 * base_size - 1);
    if (base & sign)
        base = -(base ^ sign);
    int64_t patches[32];
    if (entry_width > 64 || width == 64 || !get_packed(in, count, width, false, out) ||
        !get_packed(in, patch_count, hr_orc_round_width(entry_width), false, patches))
        return false;
    for (size_t i = 0, at = 0; i < patch_count; i++) {
        at += (uint64_t)patches[i] >> patch_width;
        if (at >= count)
            return false;
        out[at] |= (int64_t)(((uint64_t)patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width);
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)((uint64_t)out[i] + base);
    return true;
}

size_t hr_orc_unpack_v2(hr_reader *in, bool is_signed, int64_t out[HR_ORC_LONGEST_RUN])
{
    unsigned header = get_byte(in), kind = header >> 6, code = header >> 1 & 31;
    if (kind == HR_ORC_RUN_REPEAT) {
        uint64_t value = value_of(get_high_first(in, (header >> 3) + 1), is_signed);
        return fill_steps(out, (header & 7) + HR_ORC_LEAST_REPEAT, value, 0);
    }
    size_t count = ((header & 1) << 8 | get_byte(in)) + 1;
    if (kind == HR_ORC_RUN_DIRECT)
        get_packed(in, count, hr_orc_width_of_code(code), is_signed, out);
    else if (kind == HR_ORC_RUN_DELTA)
        get_deltas(in, count, code, is_signed, out);
    else if (!get_patched(in, count, hr_orc_width_of_code(code), out))
        in->failed = true;
    return count;
}
