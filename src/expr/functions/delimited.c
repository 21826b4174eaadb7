/* Text that is a list: its fields, and dropping empty or repeated ones. */
#include "base/arena.h"
#include "base/utf8.h"
#include "expr/function.h"
#include "expr/group.h"

typedef enum mark {
    DELIMITER,
    QUOTE,
    ESCAPE,
    MARK_COUNT,
} mark;

static bool read_marks(const hr_call *call, hr_bytes marks[MARK_COUNT])
{
    static const char *const defaults[MARK_COUNT] = {",", "\"", "\\"};
    for (size_t i = 0; i < MARK_COUNT; i++) {
        marks[i] = call->count > i + 2 ? hr_argument_text(call, i + 2) : hr_bytes_of(defaults[i]);
        if (marks[i].size == 0 || hr_character_size(marks[i], 0) != marks[i].size)
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (hr_bytes_equal(marks[earlier], marks[i]))
                return false;
    }
    return true;
}

static bool has_at(hr_bytes text, size_t at, hr_bytes part)
{
    return text.data[at] == *part.data && part.size <= text.size - at &&
           (part.size == 1 || memcmp(text.data + at, part.data, part.size) == 0);
}

static hr_value delimited_field(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    hr_bytes marks[MARK_COUNT];
    if (call->arguments[1].kind == HR_VALUE_NULL)
        return hr_error_value("getDelimitedField: the field's number is missing");
    if (!read_marks(call, marks))
        return hr_error_value("getDelimitedField: the delimiter, quote and escape must be three "
                              "different single characters");
    bool strips = call->count > 5 && call->arguments[5].integer;
    int64_t wanted = call->arguments[1].integer;
    int64_t field = 1;
    bool quoted = false;
    bool escaped = false;
    size_t kept = 0; /* where the bytes begin that are still to be added */
    size_t at = 0;
    hr_workspace_begin(call->work);
    while (at < text.size) {
        mark found = 0;
        while (found < MARK_COUNT && (escaped || !has_at(text, at, marks[found])))
            found++;
        size_t size = found < MARK_COUNT ? marks[found].size : 1;
        escaped = found == ESCAPE;
        quoted ^= found == QUOTE;
        if (found == DELIMITER && !quoted) {
            if (field == wanted)
                break;
            field++;
            kept = at + size;
        } else if (strips && field == wanted && (found == QUOTE || found == ESCAPE)) {
            hr_workspace_add(call->work, (hr_bytes){text.data + kept, at - kept});
            kept = at + size;
        }
        at += size;
    }
    if (field == wanted)
        hr_workspace_add(call->work, (hr_bytes){text.data + kept, at - kept});
    return hr_workspace_finish(call->work);
}

/* Takes the next field from `rest`, which is missing after the last. */
static hr_bytes take_field(hr_bytes *rest, hr_bytes delimiter)
{
    hr_bytes field = *rest;
    const char *end =
        delimiter.size ? memmem(rest->data, rest->size, delimiter.data, delimiter.size) : NULL;
    *rest = (hr_bytes){0};
    if (!end)
        return field;
    size_t size = (size_t)(end - field.data);
    *rest = (hr_bytes){end + delimiter.size, field.size - size - delimiter.size};
    return (hr_bytes){field.data, size};
}

static hr_value compact_list(const hr_call *call)
{
    hr_bytes delimiter = hr_argument_text(call, 1);
    hr_bytes before = {0};
    hr_workspace_begin(call->work);
    for (hr_bytes rest = hr_argument_text(call, 0); rest.data;) {
        hr_bytes field = take_field(&rest, delimiter);
        if (field.size == 0)
            continue;
        hr_workspace_add(call->work, before);
        hr_workspace_add(call->work, field);
        before = delimiter;
    }
    return hr_workspace_finish(call->work);
}

static hr_value trim_list(const hr_call *call)
{
    hr_bytes kept = {"", 0};
    for (hr_bytes rest = hr_argument_text(call, 0); rest.data;) {
        hr_bytes field = take_field(&rest, hr_argument_text(call, 1));
        if (kept.size == 0)
            kept = field;
        else if (field.size > 0)
            kept.size = (size_t)(field.data - kept.data) + field.size;
    }
    return hr_text_value(kept);
}

static hr_value unique(const hr_call *call)
{
    hr_bytes delimiter = hr_argument_text(call, 1);
    size_t count = 0;
    for (hr_bytes rest = hr_argument_text(call, 0); rest.data; count++)
        take_field(&rest, delimiter);
    if (count > HR_MAX_LIST_VALUES)
        return hr_error_value("unique: the list has more than a million values");
    g_autoptr(hr_arena) scratch = hr_arena_new(NULL);
    hr_bytes *fields = HR_ARENA_ARRAY(scratch, hr_bytes, count);
    hr_bytes rest = hr_argument_text(call, 0);
    for (size_t i = 0; rest.data; i++)
        fields[i] = take_field(&rest, delimiter);
    hr_groups groups = hr_group_texts(scratch, fields, count);
    hr_workspace_begin(call->work);
    for (size_t i = 0; i < groups.size; i++) {
        if (i > 0)
            hr_workspace_add(call->work, delimiter);
        hr_workspace_add(call->work, fields[groups.firsts[i]]);
    }
    return hr_workspace_finish(call->work);
}

const hr_function hr_delimited_functions[] = {
    {"getDelimitedField", "t(i|tttb)t", delimited_field, HR_NULL_IS_PASSED},
    {"compactDelimitedList", "t(t)t", compact_list, HR_NULL_IS_PASSED},
    {"trimDelimitedList", "t(t)t", trim_list, HR_NULL_IS_PASSED},
    {"unique", "t(t)t", unique, HR_NULL_IS_PASSED},
    {0},
};
