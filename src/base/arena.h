/* Counted arenas. One thread fills an arena; once shared, it is only read. */
#pragma once

#include <headrace/types.h>

#include <glib.h>
#include <stdatomic.h>

/* Keeps `parent` (which may be NULL) alive, so the new arena's data may point into it. */
hr_arena *hr_arena_new(hr_arena *parent);
hr_arena *hr_arena_ref(hr_arena *arena);
void hr_arena_unref(hr_arena *arena);
/* Calls `release` when the arena is freed. `size` is the memory that `data` takes until then. */
void hr_arena_defer(hr_arena *arena, void (*release)(void *data), void *data, size_t size);
/* Keeps a finished arena alive as well. */
void hr_arena_keep(hr_arena *arena, hr_arena *other);
/* How many ancestors it keeps alive. */
unsigned hr_arena_depth(const hr_arena *arena);
/* Counts a finished arena and its ancestors in `meter` until they are freed, each of them once. */
void hr_arena_charge(hr_arena *arena, atomic_size_t *meter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_arena, hr_arena_unref)
