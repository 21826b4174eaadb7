/* Text: joining, cutting, searching and case. */
#include "expr/function.h"

#include "base/scalar.h"
#include "expr/functions/units.h"

static hr_value slice(hr_bytes text, size_t start, size_t end)
{
    return hr_text_value((hr_bytes){text.data + start, end - start});
}

static size_t find_first(hr_bytes text, hr_bytes part)
{
    const char *found = memmem(text.data, text.size, part.data, part.size);
    return found ? (size_t)(found - text.data) : HR_NOWHERE;
}

static size_t find_last(hr_bytes text, hr_bytes part)
{
    for (size_t end = text.size + 1; end-- > part.size;)
        if (memcmp(text.data + end - part.size, part.data, part.size) == 0)
            return end - part.size;
    return HR_NOWHERE;
}

static hr_value join(hr_workspace *work, const hr_value *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += hr_value_bytes(parts[i]).size;
    char *out;
    hr_value joined = hr_workspace_text(work, size, &out);
    for (size_t i = 0; out && i < count; i++) {
        hr_bytes part = hr_value_bytes(parts[i]);
        out = mempcpy(out, part.data, part.size);
    }
    return joined;
}

static hr_value concatenate(const hr_call *call)
{
    return join(call->work, call->arguments, call->count);
}

static hr_value prepend(const hr_call *call)
{
    return join(call->work, (hr_value[]){call->arguments[1], call->arguments[0]}, 2);
}

static hr_value change_case(hr_workspace *work, hr_bytes text, bool upper)
{
    if (hr_is_ascii(text)) {
        char *out;
        hr_value changed = hr_workspace_text(work, text.size, &out);
        unsigned first = upper ? 'a' : 'A';
        for (size_t at = 0; out && at < text.size; at++)
            out[at] = (char)(text.data[at] ^ ((unsigned)text.data[at] - first < 26 ? 0x20 : 0));
        return changed;
    }
    hr_workspace_begin(work);
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *stop;
        g_utf8_validate_len(at, (size_t)(end - at), &stop);
        g_autofree char *changed = (upper ? g_utf8_strup : g_utf8_strdown)(at, stop - at);
        hr_workspace_add(work, hr_bytes_of(changed));
        hr_workspace_add(work, (hr_bytes){stop, stop < end});
        at = stop + (stop < end);
    }
    return hr_workspace_finish(work);
}

static hr_value to_upper(const hr_call *call)
{
    return change_case(call->work, hr_argument_text(call, 0), true);
}

static hr_value to_lower(const hr_call *call)
{
    return change_case(call->work, hr_argument_text(call, 0), false);
}

static hr_value equals_ignoring_case(const hr_call *call)
{
    return hr_boolean_value(
        hr_value_same(change_case(call->work, hr_argument_text(call, 0), true),
                      change_case(call->work, hr_argument_text(call, 1), true)));
}

static hr_value trim(const hr_call *call)
{
    return hr_text_value(hr_bytes_trim(hr_argument_text(call, 0)));
}

static hr_value length(const hr_call *call)
{
    return hr_integer_value(hr_count_units(hr_argument_text(call, 0)));
}

static size_t position_argument(const hr_call *call, size_t index)
{
    hr_value position = call->arguments[index];
    if (position.kind == HR_VALUE_NULL || position.integer < 0)
        return HR_NOWHERE;
    return hr_unit_offset(hr_argument_text(call, 0), position.integer);
}

static hr_value substring(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    size_t start = position_argument(call, 1);
    size_t end = call->count > 2 ? position_argument(call, 2) : text.size;
    return end == HR_NOWHERE || start > end ? slice(text, 0, 0) : slice(text, start, end);
}

/* All of the subject, if the mark is empty or not in it. */
static hr_value beside_mark(const hr_call *call, size_t (*find)(hr_bytes, hr_bytes), bool after)
{
    hr_bytes text = hr_argument_text(call, 0);
    hr_bytes mark = hr_argument_text(call, 1);
    size_t at = mark.size ? find(text, mark) : HR_NOWHERE;
    if (at == HR_NOWHERE)
        return hr_text_value(text);
    return after ? slice(text, at + mark.size, text.size) : slice(text, 0, at);
}

static hr_value before(const hr_call *call)
{
    return beside_mark(call, find_first, false);
}

static hr_value before_last(const hr_call *call)
{
    return beside_mark(call, find_last, false);
}

static hr_value after(const hr_call *call)
{
    return beside_mark(call, find_first, true);
}

static hr_value after_last(const hr_call *call)
{
    return beside_mark(call, find_last, true);
}

static hr_value position_of(const hr_call *call, size_t (*find)(hr_bytes, hr_bytes))
{
    hr_bytes text = hr_argument_text(call, 0);
    size_t at = find(text, hr_argument_text(call, 1));
    if (at == HR_NOWHERE || call->arguments[0].kind == HR_VALUE_NULL ||
        call->arguments[1].kind == HR_VALUE_NULL)
        return hr_integer_value(-1);
    return hr_integer_value(hr_count_units((hr_bytes){text.data, at}));
}

static hr_value index_of(const hr_call *call)
{
    return position_of(call, find_first);
}

static hr_value last_index_of(const hr_call *call)
{
    return position_of(call, find_last);
}

static hr_value has_at_end(const hr_call *call, bool last)
{
    hr_bytes text = hr_argument_text(call, 0);
    hr_bytes part = hr_argument_text(call, 1);
    return hr_boolean_value(
        part.size <= text.size &&
        memcmp(text.data + (last ? text.size - part.size : 0), part.data, part.size) == 0);
}

static hr_value starts_with(const hr_call *call)
{
    return has_at_end(call, false);
}

static hr_value ends_with(const hr_call *call)
{
    return has_at_end(call, true);
}

static hr_value contains(const hr_call *call)
{
    return hr_boolean_value(find_first(hr_argument_text(call, 0), hr_argument_text(call, 1)) !=
                            HR_NOWHERE);
}

static hr_value replace(const hr_call *call)
{
    hr_bytes rest = hr_argument_text(call, 0);
    hr_bytes old = hr_argument_text(call, 1);
    if (call->arguments[0].kind == HR_VALUE_NULL || call->arguments[1].kind == HR_VALUE_NULL)
        return call->arguments[0];
    hr_workspace_begin(call->work);
    for (size_t at; (at = find_first(rest, old)) != HR_NOWHERE;) {
        hr_workspace_add(call->work, (hr_bytes){rest.data, at});
        hr_workspace_add(call->work, hr_argument_text(call, 2));
        if (rest.size == 0)
            break;
        /* The empty text is found before and after each character. */
        size_t kept = old.size ? 0 : hr_character_size(rest, 0);
        hr_workspace_add(call->work, (hr_bytes){rest.data, kept});
        rest = hr_value_bytes(slice(rest, at + old.size + kept, rest.size));
    }
    hr_workspace_add(call->work, rest);
    return hr_workspace_finish(call->work);
}

const hr_function hr_concatenate = {
    "text", "(t*)t", concatenate, HR_NULL_IS_PASSED, .copies = UINT32_MAX,
};

const hr_function hr_text_functions[] = {
    {"append", "t(t)t", concatenate, HR_NULL_IS_PASSED, .copies = 1 | 2},
    {"prepend", "t(t)t", prepend, HR_NULL_IS_PASSED, .copies = 1 | 2},
    {"toUpper", "t()t", to_upper},
    {"toLower", "t()t", to_lower},
    {"equalsIgnoreCase", "t(t)b", equals_ignoring_case, HR_NULL_GIVES_FALSE},
    {"trim", "t()t", trim},
    {"length", "t()i", length, HR_NULL_IS_PASSED},
    {"substring", "t(i|i)t", substring, HR_NULL_IS_PASSED},
    {"substringBefore", "t(t)t", before, HR_NULL_IS_PASSED},
    {"substringBeforeLast", "t(t)t", before_last, HR_NULL_IS_PASSED},
    {"substringAfter", "t(t)t", after, HR_NULL_IS_PASSED},
    {"substringAfterLast", "t(t)t", after_last, HR_NULL_IS_PASSED},
    {"indexOf", "t(t)i", index_of, HR_NULL_IS_PASSED},
    {"lastIndexOf", "t(t)i", last_index_of, HR_NULL_IS_PASSED},
    {"startsWith", "t(t)b", starts_with, HR_NULL_GIVES_FALSE},
    {"endsWith", "t(t)b", ends_with, HR_NULL_GIVES_FALSE},
    {"contains", "t(t)b", contains, HR_NULL_GIVES_FALSE},
    {"replace", "t(tt)t", replace, HR_NULL_IS_PASSED},
    {0},
};
