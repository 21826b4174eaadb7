/* Putting text into an expression's source so that it stays text, wherever it lands. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct hr_splicer {
    GString *source;
    GString *open; /* a stack of the open '{', '\'' and '"' */
    bool lost;     /* it met syntax that it does not follow */
} hr_splicer;

/* Appends what the author wrote. */
void hr_splice_source(hr_splicer *splicer, const char *source, size_t size);
/* Appends something that evaluates to `text`. False if it cannot be sure of that here. */
bool hr_splice_text(hr_splicer *splicer, const char *text);
