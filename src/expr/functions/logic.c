/* Null, truth, equality and choice. */
#include "expr/function.h"

#include "base/scalar.h"

static bool is_true(hr_value value)
{
    return value.kind == HR_VALUE_BOOLEAN && value.integer;
}

static bool is_blank(hr_value value)
{
    return hr_bytes_trim(hr_value_bytes(value)).size == 0;
}

static hr_value first_argument(const hr_call *call)
{
    return call->arguments[0];
}

static hr_value is_null(const hr_call *call)
{
    return hr_boolean_value(call->arguments[0].kind == HR_VALUE_NULL);
}

static hr_value not_null(const hr_call *call)
{
    return hr_boolean_value(call->arguments[0].kind != HR_VALUE_NULL);
}

static hr_value is_empty(const hr_call *call)
{
    return hr_boolean_value(is_blank(call->arguments[0]));
}

static hr_value replace_null(const hr_call *call)
{
    return call->arguments[call->arguments[0].kind == HR_VALUE_NULL];
}

static hr_value replace_empty(const hr_call *call)
{
    hr_value subject = call->arguments[0];
    return call->arguments[subject.kind != HR_VALUE_ERROR && is_blank(subject)];
}

/* Values of different kinds are compared as text. */
static bool are_equal(hr_value a, hr_value b, hr_arena *arena)
{
    if (a.kind == b.kind)
        return hr_value_same(a, b);
    return hr_value_same(hr_value_to_text(a, arena), hr_value_to_text(b, arena));
}

static hr_value equals_any(const hr_call *call)
{
    bool found = false;
    for (size_t i = 1; !found && i < call->count; i++)
        found = are_equal(call->arguments[0], call->arguments[i], call->work->arena);
    return hr_boolean_value(found && call->arguments[0].kind != HR_VALUE_NULL);
}

static hr_value truth_or_error(hr_value value)
{
    return value.kind == HR_VALUE_ERROR ? value : hr_boolean_value(is_true(value));
}

static hr_value both(const hr_call *call)
{
    return truth_or_error(call->arguments[is_true(call->arguments[0])]);
}

static hr_value either(const hr_call *call)
{
    hr_value first = call->arguments[0];
    return first.kind == HR_VALUE_ERROR || is_true(first) ? first
                                                          : truth_or_error(call->arguments[1]);
}

static hr_value negate(const hr_call *call)
{
    return hr_boolean_value(!is_true(call->arguments[0]));
}

static hr_value if_else(const hr_call *call)
{
    hr_value condition = call->arguments[0];
    if (condition.kind == HR_VALUE_ERROR)
        return condition;
    return call->arguments[is_true(condition) ? 1 : 2];
}

const hr_function hr_logic_functions[] = {
    {"literal", "(v)v", first_argument, .copies = 1},
    {"toString", "t()t", first_argument, .copies = 1},
    {"isNull", "v()b", is_null, HR_NULL_IS_PASSED},
    {"notNull", "v()b", not_null, HR_NULL_IS_PASSED},
    {"isEmpty", "t()b", is_empty, HR_NULL_IS_PASSED},
    {"replaceNull", "t(t)t", replace_null, HR_ALL_IS_PASSED, .copies = 1 | 2},
    {"replaceEmpty", "t(t)t", replace_empty, HR_ALL_IS_PASSED, .copies = 1 | 2},
    {"equals", "v(v)b", equals_any, HR_NULL_IS_PASSED},
    {"in", "v(v*)b", equals_any, HR_NULL_IS_PASSED},
    {"and", "b(b)b", both, HR_ALL_IS_PASSED},
    {"or", "b(b)b", either, HR_ALL_IS_PASSED},
    {"not", "b()b", negate, HR_NULL_IS_PASSED},
    {"ifElse", "b(tt)t", if_else, HR_ALL_IS_PASSED, .copies = 2 | 4},
    {0},
};
