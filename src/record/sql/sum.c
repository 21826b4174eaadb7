#include "record/sql/sum.h"

#include "record/sql/values.h"

#include <math.h>

enum {
    MILLION = 1000000
};

/* Packed, since SQLite aligns its memory to 8 bytes only. */
typedef struct __attribute__((packed)) sum {
    hr_decimal millionths; /* of the values that are a whole number of them */
    long double rest;
    int64_t count, reals, nans;
} sum;

static void add(sqlite3_context *context, sqlite3_value *value, int sign)
{
    sum *self = sqlite3_aggregate_context(context, sizeof *self);
    int type = sqlite3_value_numeric_type(value);
    if (!self || type == SQLITE_NULL)
        return;
    self->count += sign;
    if (type == SQLITE_INTEGER) {
        self->millionths += (hr_decimal)sqlite3_value_int64(value) * MILLION * sign;
        return;
    }
    self->reals += sign;
    double real = sqlite3_value_double(value), scaled = rint(real * MILLION);
    if (type == SQLITE_TEXT && g_strcmp0((const char *)sqlite3_value_text(value), "NaN") == 0)
        self->nans += sign;
    else if (fabs(scaled) < 0x1p53 && scaled / MILLION == real)
        self->millionths += (hr_decimal)(int64_t)scaled * sign;
    else
        self->rest += real * sign;
}

static void enter(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    add(context, *values, 1);
}

static void leave(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    add(context, *values, -1);
}

static void give_sum(sqlite3_context *context)
{
    const sum *self = sqlite3_aggregate_context(context, 0);
    if (!self || !self->count)
        return;
    hr_decimal whole = self->millionths / MILLION;
    if (self->nans)
        hr_sql_give_double(context, NAN);
    else if (self->reals && self->rest == 0 && fabs((double)self->millionths) < 0x1p53)
        hr_sql_give_double(context, (double)self->millionths / MILLION); /* rounded only once */
    else if (self->reals)
        hr_sql_give_double(context, (double)((long double)self->millionths / MILLION + self->rest));
    else if (whole == (int64_t)whole)
        sqlite3_result_int64(context, (int64_t)whole);
    else
        sqlite3_result_error(context, "a sum does not fit in 64 bits; total() gives it rounded",
                             -1);
}

void hr_sql_replace_sum(sqlite3 *database)
{
    sqlite3_create_window_function(database, "sum", 1, SQLITE_UTF8, NULL, enter, give_sum, give_sum,
                                   leave, NULL);
}
