/* SQLite holds times, long decimals and NaN as text, and forgets what they are once they have been
 * through a function. This follows them through a query's text, aliases included. It tells SQLite
 * again where that gives the right answer, and refuses the query where nothing would. */
#pragma once

#include "record/sql/sum.h"
#include "record/sql/values.h"

/* What is known of the values under a name. */
typedef struct hr_sql_trait {
    hr_field field; /* the type that they came as, if `typed` */
    bool typed;
    bool moment, long_decimal, nan;
    bool computed;         /* it is the name of a select's column, and not only a table's */
    bool mixed;            /* the name means something else as well */
    hr_sql_column *column; /* that they come from; or NULL */
} hr_sql_trait;

typedef struct hr_sql_review {
    const char *text;   /* to run in place of the query's */
    GHashTable *traits; /* by lower-case name; an expression's name is its text */
    bool sums_decimals;
    bool redeclare; /* a column has been made a long decimal, so nothing else here stands */
} hr_sql_review;

/* `text` compiles, and `columns` holds the hr_sql_column of every table. The results are in
 * `arena`, but for `traits`, which the caller frees even after a failure. */
bool hr_sql_review_query(const char *text, const GPtrArray *columns, bool long_sums,
                         hr_arena *arena, hr_sql_review *review, hr_error *error);
