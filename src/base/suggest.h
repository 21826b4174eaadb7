/* "Did you mean": the name that a misspelt one was probably meant to be. */
#pragma once

/* The nearest of `candidates`, which ends with NULL; or NULL if none is near. Case is ignored. */
const char *hr_suggest(const char *word, const char *const *candidates);
