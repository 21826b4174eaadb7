/* JSON's syntax (RFC 8259, and the words NaN, Infinity and -Infinity), a token at a time. */
#pragma once

#include "base/json_string.h"

enum {
    HR_JSON_MAX_DEPTH = 1000
};

/* The text has a NUL at `end`, and HR_JSON_BLOCK bytes can be read from there, so that no loop
 * needs a bound. A function that fails leaves `at` on the fault and its cause in `error`. */
typedef struct hr_json_scanner {
    const char *at, *end;
    /* Strings may have bytes that are not UTF-8, and half of a surrogate pair, which is U+FFFD. */
    bool lenient;
    hr_buffer unescaped;
    hr_error error;
} hr_json_scanner;

/* Starts on a copy of `text`, in `room`, which is HR_JSON_BLOCK bytes larger. */
void hr_json_begin(hr_json_scanner *scanner, hr_bytes text, char *room);
/* Fails, naming what is there instead. */
bool hr_json_expected(hr_json_scanner *scanner, const char *what);
/* The start of some text, made fit for a message. The caller frees it. */
char *hr_json_excerpt(hr_bytes text);

static inline bool hr_json_is_blank(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Moves to the next token, and gives its first character. */
static inline char hr_json_peek(hr_json_scanner *scanner)
{
    const char *at = scanner->at;
    while (G_UNLIKELY((unsigned char)*at <= ' ') && hr_json_is_blank(*at))
        at++;
    scanner->at = at;
    return *at;
}

static inline bool hr_json_take(hr_json_scanner *scanner, char mark)
{
    if (hr_json_peek(scanner) != mark)
        return false;
    scanner->at++;
    return true;
}

static inline bool hr_json_at_end(hr_json_scanner *scanner)
{
    hr_json_peek(scanner);
    return scanner->at == scanner->end;
}

/* After an item: takes a comma and sets `more`, or takes `closer`. */
static inline bool hr_json_separator(hr_json_scanner *scanner, char closer, bool *more)
{
    *more = hr_json_take(scanner, ',');
    return *more || hr_json_take(scanner, closer) ||
           hr_json_expected(scanner, closer == '}' ? "a comma or }" : "a comma or ]");
}

/* At an opening bracket: takes it, and tells whether there are items. If not, takes `closer`. */
static inline bool hr_json_enter(hr_json_scanner *scanner, char closer)
{
    scanner->at++;
    return !hr_json_take(scanner, closer);
}

/* At a quote: appends the string's characters. */
bool hr_json_string(hr_json_scanner *scanner, hr_buffer *out);
/* The same into `unescaped`, with a NUL after them. */
bool hr_json_string_aside(hr_json_scanner *scanner, hr_bytes *text);
/* A member's key, likewise, and its colon. */
bool hr_json_key(hr_json_scanner *scanner, hr_bytes *key);
/* At any other value that is not nested: a number, true, false or null, as it is spelled. */
bool hr_json_word(hr_json_scanner *scanner, hr_bytes *text);

/* Checks a whole value and, unless `out` is NULL, appends it with no blanks and no needless
 * escapes. */
bool hr_json_copy(hr_json_scanner *scanner, hr_buffer *out);

static inline bool hr_json_skip(hr_json_scanner *scanner)
{
    return hr_json_copy(scanner, NULL);
}
