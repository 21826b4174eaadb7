#include "support/framing.h"

#include "base/arena.h"
#include "base/text.h"

void transcribe_frames(hr_frames *frames, GString *lines, GString *pieces)
{
    static const char *const flaws[] = {"none", "long", "crowded", "short", "reset", "stopped"};
    for (size_t i = 0; i < frames->line_count; i++) {
        g_assert(frames->lines[i].data && frames->lines[i].size <= frames->rules.max_line);
        g_string_append_c(lines, '[');
        hr_append_printable(lines, frames->lines[i]);
        g_string_append_c(lines, ']');
    }
    for (size_t i = 0; i < frames->pieces->len; i++) {
        const hr_piece *piece = &g_array_index(frames->pieces, hr_piece, i);
        g_assert(piece->bytes.data && piece->bytes.size <= frames->rules.max_line);
        g_string_append_printf(pieces, "{%s %c%d ", flaws[piece->flaw],
                               (char)('A' + piece->line_id % 26), (int)piece->index);
        hr_append_printable(pieces, piece->bytes);
        g_string_append(pieces, piece->last ? "}." : "}");
    }
    frames->line_count = 0;
    g_array_set_size(frames->pieces, 0);
}

char *transcribe_stream(hr_framing rules, hr_bytes stream, hr_flaw ending, size_t largest_read,
                        uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) pieces = g_string_new("");
    GString *lines = g_string_new("");
    hr_frames frames;
    hr_frames_init(&frames, rules, 0);
    hr_framer framer = {0};
    size_t completed = 0;
    for (size_t at = 0, size = 1; size > 0; at += size) {
        size = stream.size - at;
        if (largest_read > 0) {
            size_t most = (size_t)g_rand_int_range(random, 1, (int)largest_read + 1);
            size = MIN(size, most);
        }
        /* Each read's memory goes before the next, so a sanitizer sees any pointer kept. */
        g_autofree char *copy = g_memdup2(stream.data + at, size);
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        frames.arena = arena;
        completed += size > 0 ? hr_framer_feed(&framer, &frames, (hr_bytes){copy, size})
                              : hr_framer_end(&framer, &frames, ending);
        transcribe_frames(&frames, lines, pieces);
    }
    g_assert(!framer.held);
    hr_frames_clear(&frames);
    g_string_append_printf(lines, "%s%zu", pieces->str, completed);
    return g_string_free(lines, false);
}
