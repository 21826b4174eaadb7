/* A compiled expression: the tree that every syntax's parser builds and the evaluator walks. */
#pragma once

#include "expr/function.h"

enum {
    HR_MAX_EXPR_DEPTH = 256,      /* calls within or after one another */
    HR_MAX_CONFINED_NODES = 1000, /* in an expression that came from an attribute */
};

typedef enum hr_node_kind {
    HR_NODE_CONSTANT,
    HR_NODE_ATTRIBUTE, /* its one argument is the name */
    HR_NODE_CALL,
} hr_node_kind;

typedef struct hr_node hr_node;

typedef struct hr_argument {
    const hr_node *node;
    hr_type type; /* what it is converted to; a constant already is */
} hr_argument;

struct hr_node {
    hr_node_kind kind;
    hr_type type;
    unsigned depth;
    size_t descendants;
    uint32_t position;   /* of a call: its first byte in the source, counted from 1 */
    const hr_node *many; /* the subject with many values that starts its chain, until reduced */
    bool reads_attributes;
    bool shows_attributes; /* their text may be in the result, as it cannot be in a number */
    hr_value constant;     /* a text has a NUL after it */
    const hr_function *function;
    size_t count;
    hr_argument arguments[];
};

struct hr_expr {
    hr_workspace constants; /* its arena also holds the nodes */
    const hr_node *root;    /* a constant text, or a call of hr_concatenate */
    const char *source;
};

/* hr_expr_compile, for text that an attribute supplied. */
hr_expr *hr_expr_compile_confined(const char *text, hr_error *error);
/* Puts the line and column of a position in `source` before the message. */
void hr_expr_add_position(hr_error *error, const char *source, size_t position);

/* These build in `work`. Those that take `error` return NULL when they set it. A call with
 * constant arguments is worked out at once. */
const hr_node *hr_node_constant(hr_workspace *work, hr_value value);
const hr_node *hr_node_attribute(hr_workspace *work, const hr_node *name, hr_error *error);
/* `subject` is NULL for a function that starts a chain. */
const hr_node *hr_node_call(hr_workspace *work, const hr_function *function, const hr_node *subject,
                            const hr_node *const *arguments, size_t count, hr_error *error);
/* Ends a chain, so that it has one value. */
const hr_node *hr_node_end_chain(hr_workspace *work, const hr_node *last, hr_error *error);

/* An error learns where it arose from the first node that it passes through. */
static inline hr_value hr_node_sign(const hr_node *node, hr_value result)
{
    if (result.kind == HR_VALUE_ERROR && result.size == 0)
        result.size = node->position;
    return result;
}

/* The name of the attribute at the start of a chain of calls, or NULL. */
const char *hr_node_source(const hr_node *node);
/* Calls the node's function, under its rule for null and errors. */
hr_value hr_node_apply(const hr_node *node, const hr_value *arguments, hr_workspace *work);
