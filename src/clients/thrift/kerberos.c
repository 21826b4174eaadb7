#include "clients/thrift/kerberos.h"

#include "base/library.h"

#include <gssapi/gssapi.h>

/* clang-format off */
#define GSS_FUNCTIONS(X) \
    X(gss_import_name) X(gss_release_name) X(gss_init_sec_context) X(gss_delete_sec_context) \
    X(gss_wrap) X(gss_unwrap) X(gss_release_buffer) X(gss_display_status)
/* clang-format on */

static struct {
    GSS_FUNCTIONS(HR_LIBRARY_MEMBER)
} gss;
static hr_library library = {"libgssapi_krb5.so.2", "libgssapi-krb5-2",
                             GSS_FUNCTIONS(HR_LIBRARY_NAME)};

struct hr_kerberos {
    char *principal;
    gss_name_t server;
    gss_ctx_id_t context;
    bool established;
    hr_protection least, agreed;
};

static gss_buffer_desc token_of(hr_bytes bytes)
{
    return (gss_buffer_desc){bytes.size, (void *)bytes.data};
}

/* Ends a call: moves its token, if it has one, to `out`, and explains a failure. */
static bool conclude(const hr_kerberos *self, OM_uint32 major, OM_uint32 minor,
                     gss_buffer_desc *token, hr_buffer *out, hr_error *error)
{
    OM_uint32 ignored, part = 0;
    if (token->length)
        hr_put_raw(out, token->value, token->length);
    gss.gss_release_buffer(&ignored, token);
    if (major == GSS_S_COMPLETE || major == GSS_S_CONTINUE_NEEDED)
        return true;
    gss.gss_display_status(&ignored, minor ? minor : major,
                           minor ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID, &part, token);
    hr_fail(error, "Kerberos failed for %s: %.*s%s", self->principal, (int)token->length,
            token->length ? (const char *)token->value : "",
            self->established ? ""
                              : "; check the principal, and run kinit or set KRB5_CLIENT_KTNAME");
    gss.gss_release_buffer(&ignored, token);
    return false;
}

hr_kerberos *hr_kerberos_new(const char *principal, hr_protection least, hr_error *error)
{
    if (!hr_library_load(&library, &gss, error))
        return NULL;
    hr_kerberos *self = g_new(hr_kerberos, 1);
    *self = (hr_kerberos){g_strdup(principal), .least = least};
    gss_buffer_desc name = token_of(hr_bytes_of(principal));
    OM_uint32 minor, major = gss.gss_import_name(&minor, &name, GSS_C_NO_OID, &self->server);
    if (!conclude(self, major, minor, &(gss_buffer_desc){0}, &(hr_buffer){0}, error))
        g_clear_pointer(&self, hr_kerberos_free);
    return self;
}

void hr_kerberos_free(hr_kerberos *self)
{
    OM_uint32 ignored;
    gss.gss_delete_sec_context(&ignored, &self->context, GSS_C_NO_BUFFER);
    gss.gss_release_name(&ignored, &self->server);
    g_free(self->principal);
    g_free(self);
}

static bool establish(hr_kerberos *self, hr_bytes challenge, hr_buffer *out, hr_error *error)
{
    const OM_uint32 wanted = GSS_C_MUTUAL_FLAG | GSS_C_REPLAY_FLAG | GSS_C_SEQUENCE_FLAG |
                             GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    gss_buffer_desc in = token_of(challenge), token = {0};
    OM_uint32 minor, major = gss.gss_init_sec_context(
                         &minor, GSS_C_NO_CREDENTIAL, &self->context, self->server, GSS_C_NO_OID,
                         wanted, 0, GSS_C_NO_CHANNEL_BINDINGS, &in, NULL, &token, NULL, NULL);
    self->established = major == GSS_S_COMPLETE;
    return conclude(self, major, minor, &token, out, error);
}

/* The offer and the answer are a byte of protections, and three for the largest frame. */
static bool agree(hr_kerberos *self, hr_bytes challenge, hr_buffer *out, hr_error *error)
{
    g_auto(hr_buffer) offer = {0};
    if (!hr_kerberos_unwrap(self, challenge, &offer, error))
        return false;
    unsigned offered = offer.size == 4 ? (uint8_t)*offer.data : 0, best = HR_PROTECT_PRIVACY;
    while (best && !(offered & best))
        best >>= 1;
    if (!best || best < self->least)
        return hr_fail(error, "the server offers less protection than saslQop asks for");
    uint8_t most = best == HR_PROTECT_LOGIN ? 0 : 0xff,
            choice[] = {(uint8_t)best, most, most, most};
    if (!hr_kerberos_wrap(self, (hr_bytes){(const char *)choice, sizeof choice}, out, error))
        return false;
    self->agreed = best;
    return true;
}

bool hr_kerberos_answer(hr_kerberos *self, hr_bytes challenge, hr_buffer *out, hr_error *error)
{
    return (self->established ? agree : establish)(self, challenge, out, error);
}

hr_protection hr_kerberos_protection(const hr_kerberos *self)
{
    return self->agreed;
}

bool hr_kerberos_wrap(hr_kerberos *self, hr_bytes plain, hr_buffer *out, hr_error *error)
{
    gss_buffer_desc in = token_of(plain), token = {0};
    OM_uint32 minor, major = gss.gss_wrap(&minor, self->context, self->agreed == HR_PROTECT_PRIVACY,
                                          GSS_C_QOP_DEFAULT, &in, NULL, &token);
    return conclude(self, major, minor, &token, out, error);
}

bool hr_kerberos_unwrap(hr_kerberos *self, hr_bytes wrapped, hr_buffer *out, hr_error *error)
{
    gss_buffer_desc in = token_of(wrapped), token = {0};
    int sealed = 0;
    OM_uint32 minor, major = gss.gss_unwrap(&minor, self->context, &in, &token, &sealed, NULL);
    return conclude(self, major, minor, &token, out, error) &&
           (sealed || self->agreed != HR_PROTECT_PRIVACY ||
            hr_fail(error, "the server sent a reply that is not encrypted"));
}
