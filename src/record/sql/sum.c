#include "record/sql/sum.h"

#include "record/sql/arithmetic.h"
#include "record/sql/values.h"
#include "record/text/number.h"
#include "record/text/scalar.h"

#include <float.h>
#include <math.h>

/* Packed, since SQLite aligns its memory to 8 bytes only. */
typedef struct __attribute__((packed)) sum {
    hr_decimal digits; /* of the values that are decimals */
    int scale;
    long double rest;
    int64_t count, reals, nans;
    bool overflowed; /* so a decimal is among the rest */
} sum;

static bool shift(hr_decimal *digits, int places)
{
    for (; places > 0; places--)
        if (__builtin_mul_overflow(*digits, 10, digits))
            return false;
    return true;
}

static bool add_exactly(sum *self, hr_decimal digits, int scale)
{
    hr_decimal total = self->digits;
    if (scale > HR_MAX_DECIMAL_DIGITS || !shift(&total, scale - self->scale) ||
        !shift(&digits, self->scale - scale) || __builtin_add_overflow(total, digits, &total)) {
        self->overflowed = true;
        return false;
    }
    self->digits = total;
    self->scale = MAX(self->scale, scale);
    return true;
}

static bool add_numeral(sum *self, const hr_numeral *number, int sign)
{
    return !number->special && number->count <= HR_MAX_DECIMAL_DIGITS &&
           add_exactly(self, number->digits * (number->negative ? -sign : sign), -number->exponent);
}

/* A double of at most 15 digits stands for that decimal. */
static bool add_double(sum *self, double value, int sign)
{
    double unit = hr_sql_power_of_ten((unsigned)MIN(self->scale, DBL_DIG));
    double scaled = rint(value * unit);
    if (fabs(scaled) < hr_sql_power_of_ten(DBL_DIG) && scaled / unit == value)
        return add_exactly(self, (hr_decimal)(int64_t)scaled * sign, MIN(self->scale, DBL_DIG));
    char text[HR_SCALAR_TEXT_BYTES];
    hr_numeral number;
    return hr_numeral_scan((hr_bytes){text, (size_t)(hr_format_double(text, value) - text)},
                           &number) &&
           number.count <= DBL_DIG && add_numeral(self, &number, sign);
}

static void add(sqlite3_context *context, sqlite3_value *value, int sign)
{
    sum *self = sqlite3_aggregate_context(context, sizeof *self);
    int type = sqlite3_value_type(value);
    if (!self || type == SQLITE_NULL)
        return;
    self->count += sign;
    bool added = false;
    hr_numeral number;
    if (type == SQLITE_INTEGER) {
        added = add_exactly(self, (hr_decimal)sqlite3_value_int64(value) * sign, 0);
    } else if (type == SQLITE_TEXT &&
               hr_numeral_scan(hr_bytes_of((const char *)sqlite3_value_text(value)), &number)) {
        self->reals += number.point || number.scientific || number.special ? sign : 0;
        self->nans += number.special && isnan(number.value) ? sign : 0;
        added = add_numeral(self, &number, sign);
    } else if (type != SQLITE_FLOAT && sqlite3_value_numeric_type(value) > SQLITE_FLOAT) {
        hr_sql_refuse_number(context, value);
    } else {
        self->reals += sign;
        added = add_double(self, sqlite3_value_double(value), sign);
    }
    if (!added)
        self->rest += (long double)sqlite3_value_double(value) * sign;
}

static void enter(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    add(context, *values, 1);
}

static void leave(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    add(context, *values, -1);
}

static void give_exact_sum(sqlite3_context *context, const sum *self, hr_sql_sums *mode)
{
    char text[HR_SCALAR_TEXT_BYTES + 1];
    hr_decimal whole = self->digits;
    if (*mode != HR_SQL_SUMS_AS_TEXT) {
        if (!self->reals) {
            for (int i = 0; i < self->scale; i++)
                whole /= 10;
            if (hr_sql_give_decimal(context, whole, 0))
                return;
        } else if (self->scale ? hr_sql_give_decimal(context, whole, (unsigned)self->scale)
                               : shift(&whole, 1) && hr_sql_give_decimal(context, whole, 1)) {
            return;
        }
    }
    *hr_format_decimal(text, self->digits, (unsigned)self->scale) = '\0';
    if (*mode == HR_SQL_SUMS_AS_TEXT) {
        sqlite3_result_text(context, text, -1, SQLITE_TRANSIENT);
    } else if (*mode == HR_SQL_SUMS_ROUND && self->reals) {
        sqlite3_result_double(context, g_ascii_strtod(text, NULL));
    } else {
        *mode = *mode == HR_SQL_SUMS_ROUND ? *mode : HR_SQL_SUMS_STOPPED;
        sqlite3_result_error(context, "a sum does not fit in 64 bits; total() gives it rounded",
                             -1);
    }
}

static long double rounded_sum(const sum *self)
{
    return (long double)self->digits / powl(10, self->scale) + self->rest;
}

static void give_average(sqlite3_context *context)
{
    const sum *self = sqlite3_aggregate_context(context, 0);
    if (self && self->count)
        hr_sql_give_double(context, self->nans ? NAN : (double)(rounded_sum(self) / self->count));
}

static void give_sum(sqlite3_context *context)
{
    const sum *self = sqlite3_aggregate_context(context, 0);
    hr_sql_sums *mode = sqlite3_user_data(context);
    if (!self || !self->count)
        return;
    if (self->nans)
        hr_sql_give_double(context, NAN);
    else if (self->overflowed && *mode != HR_SQL_SUMS_ROUND)
        sqlite3_result_error(context, "a sum has more than 38 digits; total() gives it rounded",
                             -1);
    else if (self->rest != 0)
        hr_sql_give_double(context, (double)rounded_sum(self));
    else
        give_exact_sum(context, self, mode);
}

void hr_sql_replace_sum(sqlite3 *database, hr_sql_sums *mode)
{
    sqlite3_create_window_function(database, "sum", 1, SQLITE_UTF8, mode, enter, give_sum, give_sum,
                                   leave, NULL);
    sqlite3_create_window_function(database, "avg", 1, SQLITE_UTF8, NULL, enter, give_average,
                                   give_average, leave, NULL);
}
