/* Inference: what the values at each place in the records have in common. */
#pragma once

#include "base/json_scan.h"
#include "record/text/infer.h"

typedef enum hr_json_kind {
    HR_JSON_UNSEEN, /* only nulls so far */
    HR_JSON_BOOLEAN,
    HR_JSON_NUMBER,
    HR_JSON_TEXT, /* strings, or a mixture, in which any other value is kept as its JSON text */
    HR_JSON_LIST,
    HR_JSON_STRUCT,
    HR_JSON_MAP,
} hr_json_kind;

typedef struct hr_json_shape {
    hr_json_kind kind;
    char *name;
    bool wanted_as_text;
    hr_guess guess;              /* of numbers */
    struct hr_json_shape *items; /* of a list; a map's values */
    uint64_t first_record;       /* with a value here */
    bool is_mixture;             /* within that record already, as in [1, "a"] */
    /* Of a struct. */
    GPtrArray *members; /* in the order of their first appearance */
    GHashTable *by_name;
    uint64_t objects_seen, members_seen;
} hr_json_shape;

typedef struct hr_json_inference {
    hr_json_shape *root;
    size_t field_count;
    const char *const *text_keys; /* see text_if_present in hr_read_options */
    /* A struct turned out to be a map, and forgot its values. The records must be seen again. */
    bool incomplete;
    bool blended; /* see hr_read_options */
} hr_json_inference;

void hr_json_inference_init(hr_json_inference *inference);
void hr_json_inference_clear(hr_json_inference *inference);
/* Widens the shapes to hold the valid object at `scanner`. Fails if it brings too many keys. */
bool hr_json_observe(hr_json_inference *inference, hr_json_scanner *scanner);
/* An object that never had a key is a map, as not every format has structs with no fields. */
const hr_field *hr_json_inferred_schema(const hr_json_inference *inference, hr_arena *arena);

/* Of a value that is not null, by its first character. */
static inline hr_json_kind hr_json_kind_of(char first)
{
    return first == '"'                   ? HR_JSON_TEXT
           : first == '{'                 ? HR_JSON_STRUCT
           : first == '['                 ? HR_JSON_LIST
           : first == 't' || first == 'f' ? HR_JSON_BOOLEAN
                                          : HR_JSON_NUMBER;
}
