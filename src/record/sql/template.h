/* A query with ${...} in it. Each expression becomes a parameter, so no value can become syntax. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

typedef struct hr_sql_hole {
    hr_expr *expr;
    bool quoted; /* it is in a string */
} hr_sql_hole;

typedef struct hr_sql_template {
    char *text;
    GArray *holes; /* of hr_sql_hole, for ?1, ?2 and so on */
} hr_sql_template;

/* It must be cleared even after a failure. */
bool hr_sql_template_init(hr_sql_template *self, const char *source, hr_error *error);
void hr_sql_template_clear(hr_sql_template *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hr_sql_template, hr_sql_template_clear)
