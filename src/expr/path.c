#include "expr/path.h"

static bool is_unsafe(char byte)
{
    return byte == '/' || byte == '\\' || (unsigned char)byte < ' ' || byte == 0x7f;
}

static char *put_encoded(char *out, char byte)
{
    static const char hex[] = "0123456789ABCDEF";
    *out++ = '%';
    *out++ = hex[(unsigned char)byte >> 4];
    *out++ = hex[byte & 15];
    return out;
}

hr_value hr_path_encode(hr_workspace *work, hr_value value)
{
    hr_bytes text = hr_value_bytes(value);
    size_t unsafe = 0;
    for (size_t at = 0; at < text.size; at++)
        unsafe += is_unsafe(text.data[at]);
    if (unsafe == 0)
        return value;
    char *out;
    value = hr_workspace_text(work, text.size + 2 * unsafe, &out);
    for (size_t at = 0; out && at < text.size; at++) {
        if (is_unsafe(text.data[at]))
            out = put_encoded(out, text.data[at]);
        else
            *out++ = text.data[at];
    }
    return value;
}

/* Whether a part that reads attributes lies in, or right beside, the bytes from `start` to `end`.
 * An empty part counts: it joins the dots on its two sides. */
static bool is_touched(const hr_node *root, const hr_value *parts, size_t start, size_t end)
{
    size_t at = 0;
    for (size_t i = 0; i < root->count && at <= end; i++) {
        at += hr_value_bytes(parts[i]).size;
        if (at >= start && root->arguments[i].node->reads_attributes)
            return true;
    }
    return false;
}

/* The first component from `*start` on that attributes helped to make . or .. ; 0 if none is,
 * else its size. */
static size_t find_dots(const hr_node *root, const hr_value *parts, hr_bytes path, size_t *start)
{
    const char *dot;
    for (size_t end = *start; (dot = memchr(path.data + end, '.', path.size - end));) {
        size_t at = (size_t)(dot - path.data);
        end = at + 1 + (at + 1 < path.size && dot[1] == '.');
        if ((at == 0 || dot[-1] == '/') && (end == path.size || path.data[end] == '/') &&
            is_touched(root, parts, at, end)) {
            *start = at;
            return end - at;
        }
    }
    return 0;
}

/* Whether the path may start with a slash only because an attribute before it is empty. */
static bool lost_its_start(const hr_node *root, const hr_value *parts, hr_bytes path)
{
    if (path.size == 0 || path.data[0] != '/')
        return false;
    size_t i = 0;
    for (; hr_value_bytes(parts[i]).size == 0; i++)
        if (root->arguments[i].node->reads_attributes)
            return true;
    return root->arguments[i].node->shows_attributes;
}

hr_value hr_path_join(const hr_node *root, const hr_value *parts, hr_workspace *work)
{
    hr_value joined = hr_node_apply(root, parts, work);
    hr_bytes path = hr_value_bytes(joined);
    bool relative = lost_its_start(root, parts, path);
    size_t start = 0;
    size_t dots = find_dots(root, parts, path, &start);
    if (!relative && dots == 0)
        return joined;

    hr_workspace_begin(work);
    hr_workspace_add(work, hr_bytes_of(relative ? "." : ""));
    size_t copied = 0;
    for (; dots > 0; dots = find_dots(root, parts, path, &start)) {
        hr_workspace_add(work, (hr_bytes){path.data + copied, start - copied});
        hr_workspace_add(work, (hr_bytes){"%2E%2E", 3 * dots});
        copied = start += dots;
    }
    hr_workspace_add(work, (hr_bytes){path.data + copied, path.size - copied});
    return hr_workspace_finish(work);
}
