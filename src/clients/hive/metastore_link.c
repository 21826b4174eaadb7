#include "clients/hive/metastore_link.h"

#include "clients/thrift/idl.h"

#include <errno.h>

enum {
    DEFAULT_PORT = 9083
};

HR_THRIFT_MESSAGE(identity, (1, user, REQUIRED, BINARY), (2, groups, LIST, BINARY));

bool hr_metastore_link_init(hr_metastore_link *link, const hr_catalog_options *options,
                            hr_error *error)
{
    *link = (hr_metastore_link){
        .servers = g_ptr_array_new_with_free_func((GDestroyNotify)g_uri_unref),
        .user = g_strdup(options->user ? options->user : g_get_user_name()),
        .principal = g_strdup(options->principal),
        .authorities = g_strdup(options->authorities),
        .tls = options->tls || options->authorities,
        .timeout_ms = options->timeout_ms,
    };
    g_auto(GStrv) addresses = g_strsplit(options->address, ",", -1);
    for (char **address = addresses; *address; address++) {
        g_autoptr(GUri) uri = g_uri_parse(g_strstrip(*address), G_URI_FLAGS_NONE, NULL);
        if (!uri || !g_str_equal(g_uri_get_scheme(uri), "thrift") || !g_uri_get_host(uri) ||
            !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) || strlen(g_uri_get_path(uri)) > 1)
            return hr_fail(error, "a metastore's address is thrift://HOST:PORT, or several of "
                                  "those with commas between");
        g_ptr_array_add(link->servers, g_steal_pointer(&uri));
    }
    return link->servers->len || hr_fail(error, "the metastore's address is empty");
}

hr_metastore_link hr_metastore_link_copy(const hr_metastore_link *link)
{
    hr_metastore_link copy = *link;
    copy.servers = g_ptr_array_ref(link->servers);
    copy.user = g_strdup(link->user);
    copy.principal = g_strdup(link->principal);
    copy.authorities = g_strdup(link->authorities);
    copy.rpc = NULL;
    return copy;
}

void hr_metastore_link_clear(hr_metastore_link *link)
{
    hr_rpc_close(link->rpc);
    g_ptr_array_unref(link->servers);
    g_free(link->user);
    g_free(link->principal);
    g_free(link->authorities);
}

static hr_rpc_options options_for(const hr_metastore_link *link, size_t server)
{
    GUri *uri = link->servers->pdata[server];
    return (hr_rpc_options){
        .host = g_uri_get_host(uri),
        .port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : DEFAULT_PORT,
        .tls = link->tls,
        .authorities = link->authorities,
        .principal = link->principal,
        .timeout_ms = link->timeout_ms,
    };
}

static hr_rpc *connect_to(const hr_metastore_link *link, const hr_rpc_options *options,
                          hr_arena *arena, hr_error *error)
{
    g_autoptr(hr_rpc) rpc = hr_rpc_connect(options, error);
    if (!rpc || link->principal)
        return g_steal_pointer(&rpc);
    identity self = {hr_bytes_of(link->user), {&(hr_bytes){0}, 0}};
    hr_rpc_call call = {"set_ugi", &identity_layout, &self, .spread = true};
    if (hr_rpc_invoke(rpc, &call, link->timeout_ms, arena, error))
        return g_steal_pointer(&rpc);
    if (error->code == ECONNRESET)
        g_strlcat(error->message, "; if it wants Kerberos or TLS, set kerberos_principal or tls",
                  sizeof error->message);
    return NULL;
}

/* Tries each server once. The error is that of the first in the list, so that it reads the same
 * throughout an outage. */
static bool reconnect(hr_metastore_link *link, hr_arena *arena, hr_error *error)
{
    g_clear_pointer(&link->rpc, hr_rpc_close);
    for (size_t tried = 0; tried < link->servers->len; tried++) {
        hr_rpc_options options = options_for(link, link->current);
        hr_error cause;
        if ((link->rpc = connect_to(link, &options, arena, &cause)))
            return true;
        if (link->current == 0) {
            hr_fail(error, "the metastore at %s:%d%s: %s", options.host, options.port,
                    link->servers->len > 1 ? " (no other answers either)" : "", cause.message);
            error->code = cause.code == ECANCELED ? ECANCELED : 0;
        }
        link->current = (link->current + 1) % link->servers->len;
    }
    return false;
}

bool hr_metastore_call(hr_metastore_link *link, hr_rpc_call *call, hr_arena *arena, hr_error *error)
{
    call->thrown = 0;
    if (!(link->rpc && hr_rpc_is_usable(link->rpc)) && !reconnect(link, arena, error))
        return false;
    hr_error cause;
    if (hr_rpc_invoke(link->rpc, call, link->timeout_ms, arena, &cause))
        return true;
    hr_rpc_options server = options_for(link, link->current);
    hr_fail(error, "the metastore at %s:%d: %s%s", server.host, server.port, cause.message,
            call->thrown == HR_RPC_NO_SUCH_METHOD ? "; streaming needs Hive 3.1 or later" : "");
    error->code = cause.code == ECANCELED ? ECANCELED : 0;
    if (!hr_rpc_is_usable(link->rpc))
        link->current = (link->current + 1) % link->servers->len;
    return false;
}
