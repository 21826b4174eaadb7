#include "clients/kerberos_identity.h"

#include "base/library.h"

#include <glib.h>
#include <krb5.h>

#define CACHE "MEMORY:headrace"

/* clang-format off */
#define KRB5_FUNCTIONS(X) \
    X(krb5_init_context) X(krb5_free_context) X(krb5_expand_hostname) X(krb5_free_string) \
    X(krb5_parse_name) X(krb5_free_principal) X(krb5_kt_resolve) X(krb5_kt_get_entry) \
    X(krb5_free_keytab_entry_contents) X(krb5_kt_close) X(krb5_cc_resolve) X(krb5_cc_initialize) \
    X(krb5_cc_close) X(krb5_get_error_message) X(krb5_free_error_message)
/* clang-format on */

static struct {
    KRB5_FUNCTIONS(HR_LIBRARY_MEMBER)
} krb;
static hr_library library = {"libkrb5.so.3", "libkrb5-3", KRB5_FUNCTIONS(HR_LIBRARY_NAME)};

static krb5_error_code parse(krb5_context context, const char *text, krb5_principal *principal)
{
    g_autoptr(GString) name = g_string_new(text);
    if (strstr(text, "/_HOST")) {
        char *host = NULL;
        krb5_error_code code = krb.krb5_expand_hostname(context, g_get_host_name(), &host);
        if (code)
            return code;
        g_string_replace(name, "_HOST", host, 1);
        krb.krb5_free_string(context, host);
    }
    return krb.krb5_parse_name(context, name->str, principal);
}

static krb5_error_code find_key(krb5_context context, const char *path, krb5_principal principal)
{
    krb5_keytab keytab = NULL;
    krb5_keytab_entry entry;
    krb5_error_code code = krb.krb5_kt_resolve(context, path, &keytab);
    if (code)
        return code;
    if (!(code = krb.krb5_kt_get_entry(context, keytab, principal, 0, 0, &entry)))
        krb.krb5_free_keytab_entry_contents(context, &entry);
    krb.krb5_kt_close(context, keytab);
    return code;
}

/* A cache that has a name and no tickets tells GSSAPI which of a keytab's principals to use. */
static krb5_error_code name_cache(krb5_context context, krb5_principal principal)
{
    krb5_ccache cache = NULL;
    krb5_error_code code = krb.krb5_cc_resolve(context, CACHE, &cache);
    if (code)
        return code;
    code = krb.krb5_cc_initialize(context, cache, principal);
    krb.krb5_cc_close(context, cache);
    return code;
}

bool hr_kerberos_become(const char *principal, const char *keytab, hr_error *error)
{
    krb5_context context = NULL;
    krb5_principal parsed = NULL;
    if (!hr_library_load(&library, &krb, error))
        return false;
    krb5_error_code code = krb.krb5_init_context(&context);
    if (!code && !(code = parse(context, principal, &parsed)) &&
        !(code = find_key(context, keytab, parsed)))
        code = name_cache(context, parsed);
    if (code) {
        const char *cause = krb.krb5_get_error_message(context, code);
        hr_fail(error, "cannot act as %s: %s; `klist -k %s` shows whose keys it has", principal,
                cause, keytab);
        krb.krb5_free_error_message(context, cause);
    }
    krb.krb5_free_principal(context, parsed);
    krb.krb5_free_context(context);
    return !code && g_setenv("KRB5_CLIENT_KTNAME", keytab, true) &&
           g_setenv("KRB5CCNAME", CACHE, true);
}
