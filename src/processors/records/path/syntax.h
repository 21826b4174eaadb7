/* NiFi's RecordPath, compiled. Its functions and predicates become trees of the expression
 * language, in which a path is an attribute whose name starts with a slash or a dot. */
#pragma once

#include "expr/tree.h"

typedef enum hr_step_kind {
    HR_STEP_ROOT,        /* a leading slash */
    HR_STEP_PARENT,      /* .. */
    HR_STEP_NAMES,       /* /a and ['a', 'b']: fields of a struct, or keys of a map */
    HR_STEP_INDEXES,     /* [0], [-1] and [1..3, 5] */
    HR_STEP_ALL,         /* a star: every field, item or value */
    HR_STEP_DESCENDANTS, /* a double slash: the place itself, and all that is nested in it */
    HR_STEP_FILTER,
} hr_step_kind;

typedef struct hr_index_range {
    int64_t first, last; /* -1 is the last item */
} hr_index_range;

typedef struct hr_step {
    hr_step_kind kind;
    size_t count; /* of names or ranges */
    union {
        const char *const *names;
        const hr_index_range *ranges;
        const hr_node *filter;
    };
} hr_step;

typedef struct hr_record_path {
    const hr_step *steps;
    size_t count;
} hr_record_path;

/* Both build in `work`, and take other text than a path or a call as the name of a field. */
bool hr_record_path_compile(hr_workspace *work, const char *text, hr_record_path *path,
                            hr_error *error);
/* A path, or a function of paths. Returns NULL with `error` set. */
const hr_node *hr_record_formula_compile(hr_workspace *work, const char *text, hr_error *error);

/* Returns NULL with `error` set. */
const hr_node *hr_record_path_call(hr_workspace *work, const char *name,
                                   const hr_node *const *arguments, size_t count, hr_error *error);
/* `sign` is one of = != < <= > >=. */
const hr_node *hr_record_path_compare(hr_workspace *work, const char *sign, const hr_node *left,
                                      const hr_node *right, hr_error *error);

/* Fails for a path with `..` outside its filters, which could reach one column by two ways. */
bool hr_record_path_compile_target(hr_workspace *work, const char *text, hr_record_path *path,
                                   hr_error *error);

static inline bool hr_is_record_path(const char *text)
{
    return *text == '/' || (*text == '.' && (!text[1] || strchr("./[", text[1])));
}
