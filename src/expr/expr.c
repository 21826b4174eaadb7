/* What can be asked of a compiled expression without evaluating it. */
#include "expr/expr.h"

#include "base/arena.h"
#include "expr/tree.h"

void hr_expr_free(hr_expr *expr)
{
    if (!expr)
        return;
    hr_workspace_clear(&expr->constants);
    hr_arena_unref(expr->constants.arena);
    g_free(expr);
}

bool hr_expr_is_constant(const hr_expr *expr)
{
    return expr->root->kind == HR_NODE_CONSTANT;
}

bool hr_expr_reads_attributes(const hr_expr *expr)
{
    return expr->root->reads_attributes;
}

const char *hr_expr_literal_prefix(const hr_expr *expr)
{
    const hr_node *first = hr_expr_is_constant(expr) ? expr->root : expr->root->arguments[0].node;
    return hr_value_bytes(first->constant).data;
}

void hr_expr_add_position(hr_error *error, const char *source, size_t position)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t at = 0; at + 1 < position; at++) {
        line += source[at] == '\n';
        column = source[at] == '\n' ? 1 : column + ((source[at] & 0xc0) != 0x80);
    }
    if (line > 1)
        hr_fail(error, "line %zu, column %zu of the expression: %s", line, column, error->message);
    else
        hr_fail(error, "column %zu of the expression: %s", column, error->message);
}
