#include "base/secrets.h"

#include "base/buffer.h"

static const char *const *secrets;

void hr_secrets_declare(const char *const *values)
{
    secrets = values;
}

bool hr_is_secret(const char *text)
{
    return secrets && *text && g_strv_contains(secrets, text);
}

/* The longest, since one secret may start with another. */
static size_t secret_length_at(const char *text, size_t size)
{
    size_t longest = 0;
    for (size_t i = 0; secrets[i]; i++) {
        size_t length = strlen(secrets[i]);
        if (length > longest && length <= size && memcmp(text, secrets[i], length) == 0)
            longest = length;
    }
    return longest;
}

hr_bytes hr_secrets_mask(hr_bytes text, hr_arena *arena)
{
    if (!secrets || !secrets[0] || !text.data)
        return text;
    g_auto(hr_buffer) masked = {0};
    bool any = false;
    for (size_t at = 0; at < text.size;) {
        size_t length = secret_length_at(text.data + at, text.size - at);
        hr_put_raw(&masked, length ? "***" : text.data + at, length ? 3 : 1);
        at += MAX(length, 1);
        any |= length > 0;
    }
    return any ? hr_arena_copy(arena, hr_buffer_bytes(&masked)) : text;
}
