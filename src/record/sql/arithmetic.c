#include "record/sql/arithmetic.h"

#include "record/sql/collations.h"
#include "record/sql/values.h"

#include <float.h>
#include <math.h>

typedef struct number {
    bool whole;
    int64_t integer; /* if it is whole */
    double real;
} number;

typedef struct decimal {
    double digits; /* a whole number */
    unsigned scale;
} decimal;

void hr_sql_refuse_number(sqlite3_context *context, sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    text = text ? text : "";
    char *message =
        hr_sql_is_moment(hr_bytes_of(text))
            ? sqlite3_mprintf("%Q is a time, not a number; use date(d, '+1 day') or "
                              "julianday(a) - julianday(b)",
                              text)
            : sqlite3_mprintf("'%!.40q' is not a number; make it null with nullif(x, '%!.40q')",
                              text, text);
    sqlite3_result_error(context, message, -1);
    sqlite3_free(message);
}

/* False, with the function's result settled, for a null or for what is no number. */
static bool take_number(sqlite3_context *context, sqlite3_value *value, number *taken)
{
    int type = sqlite3_value_type(value);
    /* Reading text as a number changes it, and it may be a constant that is used again. */
    sqlite3_value *copy = type == SQLITE_TEXT ? sqlite3_value_dup(value) : NULL;
    type = copy ? sqlite3_value_numeric_type(copy) : type;
    if (type == SQLITE_INTEGER) {
        int64_t integer = sqlite3_value_int64(copy ? copy : value);
        *taken = (number){true, integer, (double)integer};
    } else if (type == SQLITE_FLOAT) {
        *taken = (number){.real = sqlite3_value_double(copy ? copy : value)};
    } else if (type != SQLITE_NULL) {
        hr_sql_refuse_number(context, value);
    }
    sqlite3_value_free(copy);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void give_number(sqlite3_context *context, number value)
{
    if (value.whole)
        sqlite3_result_int64(context, value.integer);
    else
        sqlite3_result_double(context, value.real);
}

/* A double of at most 15 digits stands for that decimal. */
static bool find_decimal(double value, decimal *found)
{
    for (unsigned scale = 0; scale <= DBL_DIG; scale++) {
        double unit = hr_sql_power_of_ten(scale), scaled = value * unit;
        if (!(fabs(scaled) < hr_sql_power_of_ten(DBL_DIG)))
            break;
        *found = (decimal){(double)(int64_t)(scaled + copysign(0.5, scaled)), scale};
        if (found->digits / unit == value)
            return true;
    }
    return false;
}

static double apply(char sign, double a, double b)
{
    switch (sign) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    default:
        return fmod(a, b);
    }
}

/* Doubles hold whole numbers exactly as far as 2^53, so it works on the digits, and rounds once. */
static double apply_to_reals(char sign, double a, double b)
{
    decimal x, y;
    if (!find_decimal(a, &x) || !find_decimal(b, &y))
        return apply(sign, a, b);
    unsigned scale = sign == '*' ? x.scale + y.scale : MAX(x.scale, y.scale);
    if (sign != '*') {
        x.digits *= hr_sql_power_of_ten(scale - x.scale);
        y.digits *= hr_sql_power_of_ten(scale - y.scale);
    }
    double digits = apply(sign, x.digits, y.digits);
    if (scale > DBL_DIG || MAX(fabs(digits), MAX(fabs(x.digits), fabs(y.digits))) >= 0x1p53)
        return apply(sign, a, b);
    return sign == '/' ? digits : digits / hr_sql_power_of_ten(scale) + 0.0; /* never -0.0 */
}

/* False if the result does not fit. */
static bool apply_to_integers(char sign, int64_t *a, int64_t b)
{
    switch (sign) {
    case '+':
        return !__builtin_add_overflow(*a, b, a);
    case '-':
        return !__builtin_sub_overflow(*a, b, a);
    case '*':
        return !__builtin_mul_overflow(*a, b, a);
    case '/':
        if (b == -1)
            return !__builtin_mul_overflow(*a, b, a);
        *a /= b;
        return true;
    default:
        *a = b == -1 ? 0 : *a % b;
        return true;
    }
}

/* The first argument has the operators between the others. Division by zero gives null. */
static void calculate(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *operators = count > 2 ? (const char *)sqlite3_value_text(values[0]) : NULL;
    number total, next;
    if (!operators || !take_number(context, values[1], &total))
        return;
    for (int i = 2; i < count && *operators; i++, operators++) {
        if (!take_number(context, values[i], &next) ||
            (next.real == 0 && !strchr("+-*", *operators)))
            return;
        total.whole &= next.whole;
        if (total.whole && !apply_to_integers(*operators, &total.integer, next.integer)) {
            sqlite3_result_error(
                context, "a result does not fit in 64 bits; with cast(x as real) it is rounded",
                -1);
            return;
        }
        total.real =
            total.whole ? (double)total.integer : apply_to_reals(*operators, total.real, next.real);
    }
    give_number(context, total);
}

static void as_number(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    number value;
    if (take_number(context, *values, &value))
        give_number(context, value);
}

void hr_sql_add_arithmetic(sqlite3 *database)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(database, "arithmetic", -1, flags, NULL, calculate, NULL, NULL);
    sqlite3_create_function(database, "as_number", 1, flags, NULL, as_number, NULL, NULL);
}
