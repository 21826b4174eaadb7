#include "expr/function.h"

#include "base/date_pattern.h"
#include "base/regex.h"
#include "base/suggest.h"

static const hr_function *const families[] = {
    hr_date_functions,   hr_logic_functions, hr_machine_functions,
    hr_number_functions, hr_regex_functions, hr_text_functions,
};

const hr_function *hr_function_find(const char *name, hr_error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        for (const hr_function *function = families[i]; function->name; function++) {
            if (strcmp(function->name, name) == 0)
                return function;
            g_ptr_array_add(names, (char *)function->name);
        }
    }
    g_ptr_array_add(names, NULL);
    const char *nearest = hr_suggest(name, (const char *const *)names->pdata);
    if (nearest)
        hr_fail(error, "unknown function '%.100s'; did you mean '%s'?", name, nearest);
    else
        hr_fail(error, "unknown function '%.100s'; docs/expressions.md lists them", name);
    return NULL;
}

static void free_regex(void *regex)
{
    hr_regex_free(regex);
}

static const void *new_regex(hr_workspace *work, const char *text, bool whole, hr_error *error)
{
    hr_regex *regex = hr_regex_compile(text, whole, error);
    if (!work->regexes)
        work->regexes = g_ptr_array_new_with_free_func(free_regex);
    g_ptr_array_add(work->regexes, regex);
    return regex;
}

static const void *new_object(hr_workspace *work, const char *text, hr_type type, hr_error *error)
{
    if (type == HR_TYPE_ZONE)
        return hr_zone_find(text, error);
    if (type == HR_TYPE_DATE_PATTERN)
        return hr_date_pattern_compile(work->arena, text, error);
    if (type == HR_TYPE_GRAIN) {
        hr_grain *grain = HR_ARENA_ARRAY(work->arena, hr_grain, 1);
        return hr_grain_parse(text, grain, error) ? grain : NULL;
    }
    return new_regex(work, text, type == HR_TYPE_WHOLE_REGEX, error);
}

static hr_value to_object(hr_workspace *work, hr_value value, hr_type type)
{
    value = hr_value_to_text(value, work->arena);
    const char *text = NULL;
    if (value.kind == HR_VALUE_TEXT)
        text = hr_arena_copy(work->arena, hr_value_bytes(value)).data;
    else if (value.kind != HR_VALUE_NULL || type != HR_TYPE_ZONE)
        return value;
    if (text && strlen(text) != value.size)
        return hr_error_value("a pattern or the name of a zone cannot hold a NUL byte");
    hr_error error;
    const void *object = new_object(work, text, type, &error);
    if (!object)
        return hr_workspace_fail(work, "%s", error.message);
    return (hr_value){.kind = HR_VALUE_OBJECT, .object = object};
}

/* What is no time is left as it is, so that the function can say where it came from. */
static hr_value to_date(hr_workspace *work, hr_value value)
{
    hr_value number = hr_value_to_integer(value, work->arena);
    bool is_time = number.kind == HR_VALUE_INTEGER && number.integer >= HR_FIRST_TIME_MS &&
                   number.integer <= HR_LAST_TIME_MS;
    if (is_time)
        return hr_date_value(number.integer);
    return value.kind == HR_VALUE_DATE ? number : value;
}

hr_value hr_convert(hr_workspace *work, hr_value value, hr_type type)
{
    switch (type) {
    case HR_TYPE_ANY:
        return value;
    case HR_TYPE_TEXT:
        return hr_value_to_text(value, work->arena);
    case HR_TYPE_NUMBER:
        return hr_value_to_number(value, work->arena);
    case HR_TYPE_INTEGER:
        return hr_value_to_integer(value, work->arena);
    case HR_TYPE_BOOLEAN:
        return hr_value_to_boolean(value);
    case HR_TYPE_DATE:
        return to_date(work, value);
    default:
        return to_object(work, value, type);
    }
}
