#include "expr/group.h"

#include <glib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

const hr_groups hr_one_group = {.size = 1, .firsts = (const uint32_t[]){0}};

typedef bool same_rows(const void *column, size_t a, size_t b);
typedef uint64_t hash_row(const void *column, size_t row, uint64_t seed);

/* Inlined, so that each kind of column gets a loop without indirect calls. */
G_ALWAYS_INLINE static inline hr_groups group(hr_arena *arena, const void *column, size_t count,
                                              same_rows *same, hash_row *hash)
{
    size_t row = 1;
    while (row < count && same(column, row, 0))
        row++;
    if (row == count)
        return hr_one_group;

    uint32_t *codes = HR_ARENA_ARRAY(arena, uint32_t, count);
    uint32_t *firsts = HR_ARENA_ARRAY(arena, uint32_t, count);
    /* Open addressing, at most half full. A slot holds its group's first row, plus one. */
    size_t mask = ((size_t)2 << g_bit_storage(count - 1)) - 1;
    uint32_t *slots = HR_ARENA_ARRAY(arena, uint32_t, mask + 1);
    memset(slots, 0, (mask + 1) * sizeof *slots);
    /* Senders choose the values, but cannot know this address, so cannot make them collide. */
    uint64_t seed = (uintptr_t)slots;
    uint32_t size = 0;
    for (row = 0; row < count; row++) {
        if (row > 0 && same(column, row, row - 1)) {
            codes[row] = codes[row - 1];
            continue;
        }
        size_t slot = hash(column, row, seed) & mask;
        while (slots[slot] && !same(column, row, slots[slot] - 1))
            slot = (slot + 1) & mask;
        if (slots[slot]) {
            codes[row] = codes[slots[slot] - 1];
        } else {
            slots[slot] = (uint32_t)row + 1;
            firsts[size] = (uint32_t)row;
            codes[row] = size++;
        }
    }
    return (hr_groups){size, firsts, codes};
}

static inline bool same_integers(const void *column, size_t a, size_t b)
{
    const int64_t *integers = column;
    return integers[a] == integers[b];
}

static inline uint64_t hash_integer(const void *column, size_t row, uint64_t seed)
{
    const int64_t *integers = column;
    return XXH3_64bits_withSeed(&integers[row], sizeof *integers, seed);
}

static inline bool same_texts(const void *column, size_t a, size_t b)
{
    const hr_bytes *texts = column;
    return hr_bytes_equal(texts[a], texts[b]);
}

static inline uint64_t hash_text(const void *column, size_t row, uint64_t seed)
{
    const hr_bytes *texts = column;
    return XXH3_64bits_withSeed(texts[row].data, texts[row].size, seed);
}

hr_groups hr_group_integers(hr_arena *arena, const int64_t *integers, size_t count)
{
    return group(arena, integers, count, same_integers, hash_integer);
}

hr_groups hr_group_texts(hr_arena *arena, const hr_bytes *texts, size_t count)
{
    return group(arena, texts, count, same_texts, hash_text);
}
