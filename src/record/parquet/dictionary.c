#include "record/parquet/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_BYTES = 1 << 20,
    FIRST_SLOT_BITS = 8,
    SLOTS_PER_ENTRY = 4, /* at least; a sparse table keeps the branches predictable */
    MOST_PROBES = 64,    /* values made to collide cost only their dictionary */
};

static bool is_word(size_t width)
{
    return width == 4 || width == 8;
}

/* The top bits choose the slot. Multiplying by the golden ratio spreads neighbours evenly. */
HR_PARQUET_TEMPLATE uint32_t hash_of(hr_bytes value, size_t word_size)
{
    if (!word_size)
        return (uint32_t)XXH3_64bits(value.data, value.size);
    uint64_t word = 0;
    memcpy(&word, value.data, word_size);
    return (uint32_t)((word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void grow(hr_parquet_dictionary *self)
{
    self->slot_bits =
        self->slots ? self->slot_bits + (self->slot_bits < 16 ? 2 : 1) : FIRST_SLOT_BITS;
    g_free(self->slots);
    self->slots = g_new0(uint32_t, (size_t)1 << self->slot_bits);
    const uint32_t *hashes = (const uint32_t *)self->hashes.data,
                   mask = (1U << self->slot_bits) - 1;
    for (uint32_t i = 0; i < self->entries.count; i++) {
        uint32_t slot = hashes[i] >> (32 - self->slot_bits);
        while (self->slots[slot])
            slot = (slot + 1) & mask;
        self->slots[slot] = i + 1;
    }
}

static bool add_entry(hr_parquet_dictionary *self, hr_bytes value, uint32_t hash, uint32_t slot)
{
    hr_parquet_store *entries = &self->entries;
    if (hr_parquet_store_size(entries) + value.size > MOST_BYTES)
        return false;
    if (entries->width)
        memcpy(hr_parquet_store_add(entries, 1), value.data, value.size);
    else
        hr_parquet_store_add_bytes(entries, value);
    hr_put_u32(&self->hashes, hash);
    self->slots[slot] = (uint32_t)entries->count;
    if (entries->count * SLOTS_PER_ENTRY > (size_t)1 << self->slot_bits)
        grow(self);
    return true;
}

/* `word_size` is 4 or 8, or 0 for values that are compared as bytes. */
HR_PARQUET_TEMPLATE bool encode(hr_parquet_dictionary *self, hr_parquet_values values,
                                uint32_t *numbers, size_t word_size)
{
    hr_parquet_values entries = hr_parquet_store_values(&self->entries);
    const uint32_t *slots = self->slots;
    unsigned shift = 32 - self->slot_bits;
    if (word_size)
        values.width = word_size;
    for (size_t i = 0; i < values.count; i++) {
        hr_bytes value = hr_parquet_value(&values, i);
        uint32_t hash = hash_of(value, word_size), slot = hash >> shift, found;
        for (unsigned probes = 0; (found = slots[slot]) != 0; probes++) {
            if (G_LIKELY(
                    word_size
                        ? memcmp(entries.data + (found - 1) * word_size, value.data, word_size) == 0
                        : ((const uint32_t *)self->hashes.data)[found - 1] == hash &&
                              hr_bytes_equal(hr_parquet_value(&entries, found - 1), value)))
                break;
            if (probes == MOST_PROBES)
                return false;
            slot = (slot + 1) & UINT32_MAX >> shift;
        }
        if (G_UNLIKELY(!found)) {
            if (!add_entry(self, value, hash, slot))
                return false;
            entries = hr_parquet_store_values(&self->entries);
            slots = self->slots;
            shift = 32 - self->slot_bits;
            found = (uint32_t)entries.count;
        }
        numbers[i] = found - 1;
    }
    return true;
}

bool hr_parquet_dictionary_encode(hr_parquet_dictionary *dictionary,
                                  const hr_parquet_values *values, uint32_t *numbers)
{
    if (!dictionary->slots)
        grow(dictionary);
    if (!is_word(values->width))
        return encode(dictionary, *values, numbers, 0);
    return values->width == 4 ? encode(dictionary, *values, numbers, 4)
                              : encode(dictionary, *values, numbers, 8);
}

size_t hr_parquet_dictionary_memory(const hr_parquet_dictionary *dictionary)
{
    return hr_parquet_store_size(&dictionary->entries) + dictionary->hashes.size +
           (dictionary->slots ? sizeof(uint32_t) << dictionary->slot_bits : 0);
}

void hr_parquet_dictionary_seal(hr_parquet_dictionary *dictionary)
{
    g_free(dictionary->slots);
    dictionary->slots = NULL;
    hr_buffer_clear(&dictionary->hashes);
}
