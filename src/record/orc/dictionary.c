#include "record/orc/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FEW_SLOTS = 16384 /* below which a table grows faster, as its room costs little */
};

typedef struct hr_orc_slot {
    uint32_t hash;
    uint32_t entry; /* its number plus one; 0 if the slot is free */
} slot;

static void grow(hr_orc_dictionary *dictionary)
{
    size_t count = MAX(16, dictionary->slot_count * (dictionary->slot_count < FEW_SLOTS ? 4 : 2));
    slot *slots = g_new0(slot, count);
    for (size_t i = 0; i < dictionary->slot_count; i++) {
        if (!dictionary->slots[i].entry)
            continue;
        size_t at = dictionary->slots[i].hash & (count - 1);
        while (slots[at].entry)
            at = (at + 1) & (count - 1);
        slots[at] = dictionary->slots[i];
    }
    g_free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = count;
}

static inline uint32_t number_of(hr_orc_dictionary *dictionary, hr_bytes text)
{
    /* Seeded by an address, so that nobody can prepare strings that collide. */
    uint32_t hash = (uint32_t)XXH3_64bits_withSeed(text.data, text.size, (uintptr_t)dictionary);
    hr_array known = hr_orc_dictionary_strings(dictionary);
    size_t mask = dictionary->slot_count - 1, at = hash & mask;
    for (slot found; (found = dictionary->slots[at]).entry; at = (at + 1) & mask)
        if (found.hash == hash && hr_bytes_equal(hr_array_bytes(&known, found.entry - 1), text))
            return found.entry - 1;
    hr_put_raw(&dictionary->text, text.data, text.size);
    hr_put_u32(&dictionary->offsets, (uint32_t)dictionary->text.size);
    dictionary->slots[at] = (slot){hash, (uint32_t)++dictionary->count};
    if (dictionary->count > dictionary->slot_count / 3)
        grow(dictionary);
    return (uint32_t)dictionary->count - 1;
}

void hr_orc_look_up(hr_orc_dictionary *dictionary, const hr_array *strings, size_t start,
                    size_t end, int64_t *numbers)
{
    if (dictionary->slot_count == 0) {
        grow(dictionary);
        hr_put_u32(&dictionary->offsets, 0);
    }
    for (size_t row = start; row < end; row++)
        if (!hr_array_is_null(strings, row))
            *numbers++ = number_of(dictionary, hr_array_bytes(strings, row));
}

hr_array hr_orc_dictionary_strings(const hr_orc_dictionary *dictionary)
{
    return (hr_array){.length = dictionary->count,
                      .values = hr_buffer_bytes(&dictionary->text).data,
                      .offsets = (const int32_t *)dictionary->offsets.data};
}

size_t hr_orc_dictionary_size(const hr_orc_dictionary *dictionary)
{
    return dictionary->text.size + dictionary->offsets.size + dictionary->slot_count * sizeof(slot);
}

void hr_orc_dictionary_clear(hr_orc_dictionary *dictionary)
{
    hr_buffer_clear(&dictionary->text);
    hr_buffer_clear(&dictionary->offsets);
    g_free(dictionary->slots);
    *dictionary = (hr_orc_dictionary){0};
}
