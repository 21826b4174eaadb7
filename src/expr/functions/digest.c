/* Hashes, and the UUIDs that are made from them. Nettle has all of Java's algorithms, and the HTTP
 * server loads it anyway. */
#include "expr/functions/random.h"

#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>
#include <stdalign.h>

static const struct {
    const char *name;
    const struct nettle_hash *algorithm;
} digests[] = {
    {"MD2", &nettle_md2},
    {"MD5", &nettle_md5},
    {"SHA", &nettle_sha1},
    {"SHA1", &nettle_sha1},
    {"SHA-1", &nettle_sha1},
    {"SHA-224", &nettle_sha224},
    {"SHA-256", &nettle_sha256},
    {"SHA-384", &nettle_sha384},
    {"SHA-512", &nettle_sha512},
    {"SHA-512/224", &nettle_sha512_224},
    {"SHA-512/256", &nettle_sha512_256},
    {"SHA3-224", &nettle_sha3_224},
    {"SHA3-256", &nettle_sha3_256},
    {"SHA3-384", &nettle_sha3_384},
    {"SHA3-512", &nettle_sha3_512},
};

const void *hr_read_digest(hr_workspace *work, const char *text, hr_error *error)
{
    (void)work;
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (g_ascii_strcasecmp(text, digests[i].name) == 0)
            return digests[i].algorithm;
    hr_fail(error, "unknown hash '%.100s'; use a name such as MD5, SHA-1, SHA-256 or SHA3-512",
            text);
    return NULL;
}

static void digest(const struct nettle_hash *algorithm, hr_bytes prefix, hr_bytes text,
                   uint8_t result[SHA512_DIGEST_SIZE])
{
    alignas(max_align_t) char context[512];
    g_assert(algorithm->context_size <= sizeof context);
    algorithm->init(context);
    algorithm->update(context, prefix.size, (const uint8_t *)prefix.data);
    algorithm->update(context, text.size, (const uint8_t *)text.data);
    algorithm->digest(context, algorithm->digest_size, result);
}

static hr_value hash(const hr_call *call)
{
    const struct nettle_hash *algorithm = call->arguments[1].object;
    uint8_t result[SHA512_DIGEST_SIZE];
    digest(algorithm, hr_bytes_of(""), hr_argument_text(call, 0), result);
    char *out;
    hr_value text = hr_workspace_text(call->work, 2 * algorithm->digest_size, &out);
    if (out)
        hr_put_hex_digits(out, result, algorithm->digest_size);
    return text;
}

static bool read_uuid(hr_bytes text, uint8_t bytes[HR_UUID_BYTES])
{
    static const char shape[] = "00000000-0000-0000-0000-000000000000";
    if (text.size != strlen(shape))
        return false;
    for (size_t digits = 0, at = 0; at < text.size; at++) {
        int digit = g_ascii_xdigit_value(text.data[at]);
        if (shape[at] == '-' ? text.data[at] != '-' : digit < 0)
            return false;
        if (digit >= 0) {
            bytes[digits / 2] = (uint8_t)(bytes[digits / 2] << 4 | digit);
            digits++;
        }
    }
    return true;
}

/* A missing namespace is all zeros. */
static hr_value named_uuid(const hr_call *call, const struct nettle_hash *algorithm,
                           unsigned version)
{
    if (call->arguments[0].kind == HR_VALUE_NULL)
        return HR_NULL_VALUE;
    uint8_t space[HR_UUID_BYTES] = {0};
    hr_bytes text = hr_argument_text(call, 1);
    if (call->arguments[1].kind != HR_VALUE_NULL && !read_uuid(text, space))
        return hr_workspace_fail(call->work, "UUID%u: the namespace '%.*s' is not a UUID", version,
                                 (int)MIN(text.size, 100), text.data);
    uint8_t result[SHA512_DIGEST_SIZE];
    digest(algorithm, (hr_bytes){(char *)space, sizeof space}, hr_argument_text(call, 0), result);
    return hr_uuid_value(call->work, result, version);
}

static hr_value uuid3(const hr_call *call)
{
    return named_uuid(call, &nettle_md5, 3);
}

static hr_value uuid5(const hr_call *call)
{
    return named_uuid(call, &nettle_sha1, 5);
}

const hr_function hr_digest_functions[] = {
    {"hash", "t(h)t", hash},
    {"UUID3", "t(t)t", uuid3, HR_NULL_IS_PASSED},
    {"UUID5", "t(t)t", uuid5, HR_NULL_IS_PASSED},
    {0},
};
