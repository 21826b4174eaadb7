#include "base/suggest.h"

#include <glib.h>
#include <stdbool.h>

enum {
    LONGEST_WORD = 100,
    MOST_EDITS = 3,
};

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LONGEST_WORD + 1] = {0};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

const char *hr_suggest(const char *word, const char *const *candidates)
{
    size_t size = strlen(word);
    if (size == 0 || size > LONGEST_WORD)
        return NULL;
    const char *nearest = NULL;
    const char *completion = NULL;
    size_t fewest = CLAMP(size / 3, 1, MOST_EDITS) + 1;
    for (; *candidates; candidates++) {
        size_t candidate_size = strlen(*candidates);
        size_t edits = edit_distance(*candidates, candidate_size, word, size);
        if (edits < fewest && edits < size) {
            fewest = edits;
            nearest = *candidates;
        }
        /* "dir" for "directory", or "toUpperCase" for "toUpper". */
        size_t shorter = MIN(size, candidate_size);
        if (!completion && shorter >= 3 && g_ascii_strncasecmp(word, *candidates, shorter) == 0)
            completion = *candidates;
    }
    return nearest ? nearest : completion;
}
