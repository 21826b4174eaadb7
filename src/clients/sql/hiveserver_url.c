#include "clients/sql/hiveserver_url.h"

enum {
    DEFAULT_PORT = 10000,
    LOGIN_TIMEOUT_MS = 30000
};

/* The options of Hive's JDBC driver that are understood. The last few make no difference here. */
static const char *const known[] = {"auth",
                                    "principal",
                                    "saslQop",
                                    "sasl.qop",
                                    "ssl",
                                    "sslTrustStore",
                                    "socketTimeout",
                                    "transportMode",
                                    "trustStorePassword",
                                    "fetchSize",
                                    "retries",
                                    "kerberosAuthType",
                                    "applicationName",
                                    "hive.server2.transport.mode",
                                    NULL};

/* The driver's other options. No name beyond these is quoted in an error, since it may be the end
 * of a password that has a ; in it. */
static const char *const unsupported[] = {
    "serviceDiscoveryMode", "zooKeeperNamespace", "httpPath", "twoWay", "sslKeyStore",
    "keyStorePassword",     "initFile",           "AuthMech", NULL};

/* Which of `values` the option has, counting from 1; 0 if it is absent; -1 with `error` set. */
static int choose(const hr_db_address *address, const char *name, const char *values,
                  hr_error *error)
{
    const char *given = hr_db_address_option(address, name);
    g_auto(GStrv) choices = g_strsplit(values, " or ", -1);
    for (int i = 0; given && choices[i]; i++)
        if (!g_ascii_strcasecmp(given, choices[i]))
            return i + 1;
    if (given)
        hr_fail(error, "%s=%s is not supported; it can be %s", name, given, values);
    return given ? -1 : 0;
}

static bool is_among(const char *const *names, const char *name)
{
    for (const char *const *each = names; *each; each++)
        if (!g_ascii_strcasecmp(name, *each))
            return true;
    return false;
}

static bool read_settings(const hr_db_address *address, hr_hiveserver_url *url, hr_arena *arena,
                          hr_error *error)
{
    size_t count = 0;
    while (address->options[count].name)
        count++;
    hr_thrift_pair *settings = HR_ARENA_ARRAY(arena, hr_thrift_pair, count + 2), *next = settings;
    /* Otherwise `select *` puts the table's name before each column's. */
    *next++ = (hr_thrift_pair){hr_bytes_of("set:hiveconf:hive.resultset.use.unique.column.names"),
                               hr_bytes_of("false")};
    if (address->database && *address->database)
        *next++ = (hr_thrift_pair){hr_bytes_of("use:database"), hr_bytes_of(address->database)};
    for (const hr_db_option *option = address->options; option->name; option++) {
        if (is_among(known, option->name))
            continue;
        if (!strchr(option->name, '.') || !*option->value)
            return hr_fail(error,
                           "%s is not supported; those that are: auth, principal, "
                           "saslQop, ssl, sslTrustStore, socketTimeout, and Hive's own settings; "
                           "in a password, write ; as %%3B",
                           is_among(unsupported, option->name) ? option->name
                                                               : "one of the URL's options");
        bool is_proxy = g_str_equal(option->name, "hive.server2.proxy.user");
        const char *key =
            hr_arena_printf(arena, "%s%s", is_proxy ? "" : "set:hiveconf:", option->name);
        *next++ = (hr_thrift_pair){hr_bytes_of(key), hr_bytes_of(option->value)};
    }
    url->settings = settings;
    url->setting_count = (size_t)(next - settings);
    return true;
}

/* The driver takes #NAME=VALUE for a variable. */
static bool has_variables(const hr_db_address *address)
{
    bool found = address->database && strchr(address->database, '#');
    for (const hr_db_option *option = address->options; option->name; option++) {
        const char *mark = strchr(option->value, '#');
        found |= mark && strchr(mark, '=');
    }
    return found;
}

bool hr_hiveserver_read_url(const hr_db_address *address, hr_hiveserver_url *url, hr_arena *arena,
                            hr_error *error)
{
    const char *qop_name = hr_db_address_option(address, "saslQop") ? "saslQop" : "sasl.qop";
    const char *timeout = hr_db_address_option(address, "socketTimeout");
    const char *principal = hr_db_address_option(address, "principal");
    const char *authorities = hr_db_address_option(address, "sslTrustStore");
    int auth = choose(address, "auth",
                      "noSasl or kerberos or none or LDAP or PLAIN or PAM or CUSTOM", error);
    bool bare = auth == 1;
    int tls = choose(address, "ssl", "true or false", error);
    int qop = choose(address, qop_name, "auth or auth-int or auth-conf", error);
    *url = (hr_hiveserver_url){0};
    if (has_variables(address))
        return hr_fail(error, "variables after # in the URL are not supported; use parameters");
    if (auth < 0 || tls < 0 || qop < 0 || choose(address, "transportMode", "binary", error) < 0 ||
        choose(address, "hive.server2.transport.mode", "binary", error) < 0)
        return false;
    if (auth == 2 && !principal)
        return hr_fail(error, "auth=kerberos needs the server's principal; add ;principal=");
    if (timeout && !g_ascii_string_to_signed(timeout, 10, 0, INT32_MAX, &url->timeout_ms, NULL))
        return hr_fail(error, "socketTimeout must be a number of milliseconds");
    if (bare && principal)
        return hr_fail(error, "auth=noSasl rules out a principal; remove one of them");
    if (qop > 1 && !principal)
        return hr_fail(error, "%s needs Kerberos; add principal=, or use ssl=true", qop_name);
    if (authorities && !tls)
        return hr_fail(error, "sslTrustStore needs ssl=true");
    bool has_password = address->password && *address->password;
    if (has_password && !bare && !principal && !tls && !address->loopback)
        return hr_fail(error, "the password would cross the network unencrypted; add ;ssl=true to "
                              "the URL, or ;ssl=false to allow that");
    url->connection = (hr_rpc_options){
        .host = address->host ? address->host : "localhost",
        .port = address->port ? address->port : DEFAULT_PORT,
        .tls = tls == 1,
        .authorities = authorities,
        .principal = principal,
        /* A server that checks no passwords still wants one. */
        .user = bare            ? NULL
                : address->user ? address->user
                                : "anonymous",
        .password = has_password ? address->password : "anonymous",
        .least_protection = qop ? 1 << (qop - 1) : HR_PROTECT_LOGIN,
        .timeout_ms = url->timeout_ms ? url->timeout_ms : LOGIN_TIMEOUT_MS,
    };
    return read_settings(address, url, arena, error);
}
