/* Escaping for JSON and CSV. */
#include "expr/json/string.h"

static hr_value escape_json(const hr_call *call)
{
    hr_workspace_begin(call->work);
    hr_json_add_escaped(call->work, hr_argument_text(call, 0), true);
    return hr_workspace_finish(call->work);
}

static hr_value unescape_json(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    char *out;
    hr_value room = hr_workspace_text(call->work, text.size, &out);
    if (!out)
        return room;
    text = hr_json_unescaped(text, out);
    return text.data ? hr_text_value(text)
                     : hr_error_value("unescapeJson: a \\u lacks its four hexadecimal digits");
}

static bool needs_quotes(hr_bytes text)
{
    for (const char *at = text.data; at < text.data + text.size; at++)
        if (*at == ',' || *at == '"' || *at == '\r' || *at == '\n')
            return true;
    return false;
}

/* Doubles each quote, or halves each pair. */
static void add_requoted(hr_workspace *work, hr_bytes text, bool doubles)
{
    const char *at = text.data;
    const char *end = at + text.size;
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at)));) {
        hr_workspace_add(work, (hr_bytes){at, (size_t)(quote - at) + 1});
        at = quote + 1;
        if (doubles)
            hr_workspace_add_text(work, "\"");
        else
            at += at < end && *at == '"';
    }
    hr_workspace_add(work, (hr_bytes){at, (size_t)(end - at)});
}

static hr_value escape_csv(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    if (!needs_quotes(text))
        return hr_text_value(text);
    hr_workspace_begin(call->work);
    hr_workspace_add_text(call->work, "\"");
    add_requoted(call->work, text, true);
    hr_workspace_add_text(call->work, "\"");
    return hr_workspace_finish(call->work);
}

static hr_value unescape_csv(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    if (text.size < 2 || text.data[0] != '"' || text.data[text.size - 1] != '"')
        return hr_text_value(text);
    hr_workspace_begin(call->work);
    add_requoted(call->work, (hr_bytes){text.data + 1, text.size - 2}, false);
    return hr_workspace_finish(call->work);
}

const hr_function hr_escape_functions[] = {
    {"escapeJson", "t()t", escape_json, HR_NULL_IS_PASSED, .recodes = true},
    {"unescapeJson", "t()t", unescape_json, HR_NULL_IS_PASSED, .recodes = true},
    {"escapeCsv", "t()t", escape_csv, HR_NULL_IS_PASSED},
    {"unescapeCsv", "t()t", unescape_csv, HR_NULL_IS_PASSED},
    {0},
};
