#include "record/parquet/delta.h"

#include "base/thrift.h"
#include "record/parquet/hybrid.h"

enum {
    LARGEST_BLOCK = 1 << 16
};

bool hr_parquet_delta_open(hr_parquet_delta *delta, hr_bytes bytes, size_t most)
{
    *delta = (hr_parquet_delta){.in = {bytes}};
    if (bytes.size == 0) /* a page of nulls may have no header */
        return true;
    uint64_t block_size = hr_get_varint(&delta->in);
    delta->miniblock_count = hr_get_varint(&delta->in);
    delta->left = hr_get_varint(&delta->in);
    /* The first number comes as a miniblock of its own, a step from zero. */
    delta->least_step = (uint64_t)hr_thrift_get_signed(&delta->in);
    delta->packed = bytes.data;
    delta->left_in_miniblock = 1;
    if (delta->in.failed || delta->left > most || block_size > LARGEST_BLOCK ||
        delta->miniblock_count == 0 || block_size % delta->miniblock_count)
        return false;
    delta->miniblock_size = block_size / delta->miniblock_count;
    return delta->miniblock_size && delta->miniblock_size % 8 == 0;
}

static bool start_miniblock(hr_parquet_delta *self)
{
    if (self->widths.size == 0) {
        self->least_step = (uint64_t)hr_thrift_get_signed(&self->in);
        self->widths = hr_get_raw(&self->in, self->miniblock_count);
        if (self->in.failed)
            return false;
    }
    self->bits = (uint8_t)*self->widths.data++;
    self->widths.size--;
    self->bit = 0;
    self->left_in_miniblock = MIN(self->miniblock_size, self->left);
    /* Some writers leave out the padding of the last one. */
    hr_bytes packed =
        hr_get_raw(&self->in, MIN(self->miniblock_size * self->bits / 8, self->in.rest.size));
    self->packed = packed.data;
    return self->bits <= 64 && packed.size * 8 >= self->left_in_miniblock * self->bits;
}

HR_PARQUET_TEMPLATE void unpack(hr_parquet_delta *self, char *numbers, size_t width, size_t count)
{
    const char *packed = self->packed;
    size_t bit = self->bit, bits = self->bits;
    uint64_t mask = bits ? UINT64_MAX >> (64 - bits) : 0, last = self->last,
             least = self->least_step;
    for (size_t i = 0; i < count; i++, bit += bits) {
        uint64_t step = hr_parquet_bits_at(packed, bit);
        if (bits > 57)
            step |= hr_parquet_bits_at(packed, bit + 32) << 32;
        last += least + (step & mask);
        memcpy(numbers + i * width, &last, width);
    }
    self->bit = bit;
    self->last = last;
}

bool hr_parquet_delta_get(hr_parquet_delta *delta, void *numbers, size_t width, size_t count)
{
    if (count > delta->left)
        return false;
    for (size_t done = 0, step; done < count; done += step) {
        if (delta->left_in_miniblock == 0 && !start_miniblock(delta))
            return false;
        step = MIN(count - done, delta->left_in_miniblock);
        if (width == 4)
            unpack(delta, (char *)numbers + done * 4, 4, step);
        else
            unpack(delta, (char *)numbers + done * 8, 8, step);
        delta->left_in_miniblock -= step;
        delta->left -= step;
    }
    return true;
}

bool hr_parquet_delta_survey(hr_parquet_delta delta, size_t *greatest, hr_bytes *rest)
{
    uint32_t numbers[256] = {0}, most = 0;
    while (delta.left) {
        size_t count = MIN(delta.left, G_N_ELEMENTS(numbers));
        if (!hr_parquet_delta_get(&delta, numbers, sizeof *numbers, count))
            return false;
        for (size_t i = 0; i < count; i++)
            most = MAX(most, numbers[i]);
    }
    *greatest = most;
    *rest = delta.in.rest;
    return true;
}
