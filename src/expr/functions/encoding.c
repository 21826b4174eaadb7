/* Base64 and URLs. */
#include "expr/function.h"

#include <nettle/base64.h>

static hr_value base64_encoded(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    char *out;
    hr_value encoded = hr_workspace_text(call->work, BASE64_ENCODE_RAW_LENGTH(text.size), &out);
    if (out)
        base64_encode_raw(out, text.size, (const uint8_t *)text.data);
    return encoded;
}

static hr_value base64_decoded(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    size_t size = BASE64_DECODE_LENGTH(text.size);
    char *out;
    hr_value decoded = hr_workspace_text(call->work, size, &out);
    if (!out)
        return decoded;
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    /* The padding may be left out, but a lone last digit is no byte. */
    if (!base64_decode_update(&decoder, &size, (uint8_t *)out, text.size, text.data) ||
        decoder.bits == 6)
        return hr_workspace_fail(call->work, "base64Decode: '%.*s' is not Base64",
                                 (int)MIN(text.size, 100), text.data);
    return hr_text_value((hr_bytes){out, size});
}

static bool is_among(char byte, const char *marks)
{
    return g_ascii_isalnum(byte) || (byte && strchr(marks, byte));
}

/* In a form, a blank is a plus. Elsewhere, as in Java's URI, what is not ASCII stays. */
static void add_percent_encoded(hr_workspace *work, hr_bytes text, const char *kept, bool is_form)
{
    static const char hex[] = "0123456789ABCDEF";
    size_t start = 0;
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (is_among((char)byte, kept) || (byte >= 0x80 && !is_form))
            continue;
        hr_workspace_add(work, (hr_bytes){text.data + start, at - start});
        start = at + 1;
        if (byte == ' ' && is_form)
            hr_workspace_add_text(work, "+");
        else
            hr_workspace_add(work, (hr_bytes){(char[]){'%', hex[byte >> 4], hex[byte & 15]}, 3});
    }
    hr_workspace_add(work, (hr_bytes){text.data + start, text.size - start});
}

static hr_value url_encoded(const hr_call *call)
{
    hr_workspace_begin(call->work);
    add_percent_encoded(call->work, hr_argument_text(call, 0), ".-*_", true);
    return hr_workspace_finish(call->work);
}

static hr_value url_decoded(const hr_call *call)
{
    hr_bytes text = hr_argument_text(call, 0);
    char *out;
    hr_value decoded = hr_workspace_text(call->work, text.size, &out);
    if (!out)
        return decoded;
    size_t size = 0;
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        if (*at != '%') {
            out[size++] = (char)(*at == '+' ? ' ' : *at);
            continue;
        }
        if (end - at < 3 || !g_ascii_isxdigit(at[1]) || !g_ascii_isxdigit(at[2]))
            return hr_workspace_fail(
                call->work, "urlDecode: the %% at byte %td lacks its two hexadecimal digits",
                at - text.data + 1);
        out[size++] = (char)(g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2]));
        at += 2;
    }
    return hr_text_value((hr_bytes){out, size});
}

typedef enum uri_part {
    SCHEME,
    USER,
    HOST,
    PORT,
    PATH,
    QUERY,
    FRAGMENT,
} uri_part;

#define URI_MARKS "_-!.~'()*;:&=+$,"

static bool consists_of(hr_bytes text, const char *marks)
{
    for (size_t at = 0; at < text.size; at++)
        if (!is_among(text.data[at], marks))
            return false;
    return true;
}

static void add_uri_part(const hr_call *call, uri_part part, const char *before, const char *kept,
                         const char *after)
{
    if (hr_argument_text(call, part).size == 0)
        return;
    hr_workspace_add_text(call->work, before);
    add_percent_encoded(call->work, hr_argument_text(call, part), kept, false);
    hr_workspace_add_text(call->work, after);
}

static bool add_authority(const hr_call *call)
{
    hr_bytes host = hr_argument_text(call, HOST);
    hr_bytes port = hr_argument_text(call, PORT);
    if (host.size == 0)
        return true;
    bool is_ipv6 = memchr(host.data, ':', host.size);
    if (is_ipv6 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = (hr_bytes){host.data + 1, host.size - 2};
    hr_workspace_add_text(call->work, "//");
    add_uri_part(call, USER, "", URI_MARKS, "@");
    hr_workspace_add_text(call->work, is_ipv6 ? "[" : "");
    hr_workspace_add(call->work, host);
    hr_workspace_add_text(call->work, is_ipv6 ? "]" : "");
    hr_value number = hr_value_to_number(hr_text_value(port), call->work->arena);
    if (port.size > 0 &&
        (number.kind != HR_VALUE_INTEGER || number.integer < -1 || number.integer > UINT16_MAX))
        return false;
    if (port.size > 0 && number.integer >= 0) {
        hr_workspace_add_text(call->work, ":");
        hr_workspace_add(call->work, hr_integer_text(call->work->arena, number.integer));
    }
    return consists_of(host, is_ipv6 ? ":." : "-._");
}

static hr_value build_uri(const hr_call *call)
{
    hr_bytes path = hr_argument_text(call, PATH);
    bool has_host = hr_argument_text(call, HOST).size > 0;
    if (!consists_of(hr_argument_text(call, SCHEME), "+-."))
        return hr_error_value("getUri: the scheme is not valid; give one such as https");
    /* Either mistake would let the path name another host. */
    if (has_host ? path.size > 0 && *path.data != '/'
                 : path.size > 1 && !memcmp(path.data, "//", 2))
        return hr_error_value("getUri: the path must start with one slash");
    hr_workspace_begin(call->work);
    add_uri_part(call, SCHEME, "", "+-.", ":");
    if (!add_authority(call))
        return hr_error_value("getUri: the host or port is not valid; -1 means no port");
    add_uri_part(call, PATH, "", URI_MARKS "@/", "");
    add_uri_part(call, QUERY, "?", URI_MARKS "@/?[]", "");
    add_uri_part(call, FRAGMENT, "#", URI_MARKS "@/?[]", "");
    return hr_workspace_finish(call->work);
}

const hr_function hr_encoding_functions[] = {
    {"base64Encode", "t()t", base64_encoded, .recodes = true},
    {"base64Decode", "t()t", base64_decoded, .recodes = true},
    {"urlEncode", "t()t", url_encoded},
    {"urlDecode", "t()t", url_decoded, .recodes = true},
    {"getUri", "(ttttttt)t", build_uri, HR_NULL_IS_PASSED, .recodes = true},
    {0},
};
