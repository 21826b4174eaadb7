/* Arithmetic and order. As in Java, whole numbers wrap round, and a decimal on either side makes
 * the result one. */
#include "expr/function.h"

#include <math.h>

static bool are_integers(const hr_call *call)
{
    return call->arguments[0].kind == HR_VALUE_INTEGER &&
           call->arguments[1].kind == HR_VALUE_INTEGER;
}

static double decimal(const hr_call *call, size_t index)
{
    return hr_value_double(call->arguments[index]);
}

static uint64_t bits(const hr_call *call, size_t index)
{
    return (uint64_t)call->arguments[index].integer;
}

static hr_value to_number(const hr_call *call)
{
    return call->arguments[0];
}

static hr_value to_decimal(const hr_call *call)
{
    return hr_decimal_value(decimal(call, 0));
}

static hr_value plus(const hr_call *call)
{
    return are_integers(call) ? hr_integer_value((int64_t)(bits(call, 0) + bits(call, 1)))
                              : hr_decimal_value(decimal(call, 0) + decimal(call, 1));
}

static hr_value minus(const hr_call *call)
{
    return are_integers(call) ? hr_integer_value((int64_t)(bits(call, 0) - bits(call, 1)))
                              : hr_decimal_value(decimal(call, 0) - decimal(call, 1));
}

static hr_value multiply(const hr_call *call)
{
    return are_integers(call) ? hr_integer_value((int64_t)(bits(call, 0) * bits(call, 1)))
                              : hr_decimal_value(decimal(call, 0) * decimal(call, 1));
}

static hr_value divide(const hr_call *call)
{
    if (!are_integers(call))
        return hr_decimal_value(decimal(call, 0) / decimal(call, 1));
    int64_t divisor = call->arguments[1].integer;
    if (divisor == 0)
        return hr_error_value("divide: the divisor is zero");
    /* C traps on the lowest number divided by -1. */
    return hr_integer_value(divisor == -1 ? (int64_t)-bits(call, 0)
                                          : call->arguments[0].integer / divisor);
}

static hr_value modulo(const hr_call *call)
{
    if (!are_integers(call))
        return hr_decimal_value(fmod(decimal(call, 0), decimal(call, 1)));
    int64_t divisor = call->arguments[1].integer;
    if (divisor == 0)
        return hr_error_value("mod: the divisor is zero");
    return hr_integer_value(divisor == -1 ? 0 : call->arguments[0].integer % divisor);
}

static hr_value is_below(const hr_call *call, size_t low, size_t high, bool or_equal)
{
    if (are_integers(call)) {
        int64_t a = call->arguments[low].integer;
        int64_t b = call->arguments[high].integer;
        return hr_boolean_value(or_equal ? a <= b : a < b);
    }
    double a = decimal(call, low);
    double b = decimal(call, high);
    return hr_boolean_value(or_equal ? a <= b : a < b);
}

static hr_value less(const hr_call *call)
{
    return is_below(call, 0, 1, false);
}

static hr_value at_most(const hr_call *call)
{
    return is_below(call, 0, 1, true);
}

static hr_value greater(const hr_call *call)
{
    return is_below(call, 1, 0, false);
}

static hr_value at_least(const hr_call *call)
{
    return is_below(call, 1, 0, true);
}

const hr_function hr_number_functions[] = {
    {"toNumber", "i()i", to_number},
    {"toDecimal", "n()n", to_decimal},
    {"plus", "n(n)n", plus, .shifts = true},
    {"minus", "n(n)n", minus, .shifts = true},
    {"multiply", "n(n)n", multiply},
    {"divide", "n(n)n", divide},
    {"mod", "n(n)n", modulo},
    {"lt", "n(n)b", less, HR_NULL_GIVES_FALSE},
    {"le", "n(n)b", at_most, HR_NULL_GIVES_FALSE},
    {"gt", "n(n)b", greater, HR_NULL_GIVES_FALSE},
    {"ge", "n(n)b", at_least, HR_NULL_GIVES_FALSE},
    {0},
};
