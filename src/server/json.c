#include "server/json.h"

json_t *hr_json_from_bytes(hr_bytes bytes)
{
    if (!bytes.data)
        return json_null();
    if (g_utf8_validate_len(bytes.data, bytes.size, NULL))
        return json_stringn_nocheck(bytes.data, bytes.size);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    return json_pack("{s:s}", "base64", encoded);
}

GString *hr_json_to_bytes(const json_t *value)
{
    const char *encoded = json_string_value(json_object_get(value, "base64"));
    if (!encoded)
        return g_string_new(json_string_value(value));
    gsize size;
    g_autofree guchar *decoded = g_base64_decode(encoded, &size);
    return g_string_new_len((const char *)decoded, (gssize)size);
}
