/* Finds the records in JSON text, through a window that need hold only one of them. */
#pragma once

#include "base/json_scan.h"
#include "record/format.h"

typedef struct hr_json_source hr_json_source;

typedef enum hr_json_step {
    HR_JSON_FAILED,
    HR_JSON_RECORD,
    HR_JSON_REFUSED,   /* a record is valid JSON, but not what the parser takes */
    HR_JSON_MALFORMED, /* a line is not valid JSON; without lines, that is a failure */
    HR_JSON_END,
} hr_json_step;

/* A record is parsed before its end is known, so it may turn out to be cut by the window, or to be
 * followed by rubbish. Then `undo`, if it is set, is called, as it is after any failure. */
typedef struct hr_json_parser {
    bool (*parse)(void *owner, hr_json_scanner *scanner);
    void (*undo)(void *owner);
    void *owner;
} hr_json_parser;

/* With `by_line`, each line that is not blank is a record. Without, records follow each other,
 * bare or in arrays. The option `records` overrides both: they are in an array within each object.
 */
hr_json_source *hr_json_source_new(const hr_record_input *input, const hr_read_options *options,
                                   bool by_line, hr_error *error);
void hr_json_source_free(hr_json_source *source);

/* Gives the next object to `parser`. Sets `error` for a failure or a bad record. */
hr_json_step hr_json_next(hr_json_source *source, const hr_json_parser *parser, hr_error *error);
/* The text of that record, until the next call. */
hr_bytes hr_json_record_text(const hr_json_source *source);
/* The line on which it starts. */
uint64_t hr_json_record_line(hr_json_source *source);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_json_source, hr_json_source_free)
