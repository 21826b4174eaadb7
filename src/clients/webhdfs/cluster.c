#include "clients/webhdfs/cluster.h"

#include "clients/webhdfs/hadoop_config.h"

#include <pthread.h>

#define RPC_ADDRESS "dfs.namenode.rpc-address"
#define USUAL_RPC_PORT 8020

typedef struct search {
    GHashTable *settings;
    bool tls;
    GPtrArray *found;
} search;

static const char *setting(const search *self, const char *name, const char *suffix)
{
    g_autofree char *key = g_strconcat(name, suffix, NULL);
    const char *value = g_hash_table_lookup(self->settings, key);
    return value && *value ? value : NULL;
}

/* The length of the host in HOST or HOST:PORT. */
static int host_length(const char *address)
{
    const char *colon = strrchr(address, ':');
    return (int)(colon && !strchr(colon, ']') ? (size_t)(colon - address) : strlen(address));
}

static char *with_port(const char *address, int usual)
{
    return address[host_length(address)] ? g_strdup(address)
                                         : g_strdup_printf("%s:%d", address, usual);
}

static void add_address(search *self, const char *address)
{
    g_autofree char *whole = with_port(address, self->tls ? 9871 : 9870);
    g_ptr_array_add(self->found, g_strconcat(self->tls ? "https://" : "http://", whole, NULL));
}

/* `suffix` is "", ".SERVICE" or ".SERVICE.NODE". A web address that names no host of its own is
 * on the host of the RPC address. */
static void add_name_node(search *self, const char *suffix, const char *rpc)
{
    const char *key = self->tls ? "dfs.namenode.https-address" : "dfs.namenode.http-address";
    const char *web = setting(self, key, suffix);
    if (!web && !(web = setting(self, key, "")))
        web = "0.0.0.0";
    if (!g_str_has_prefix(web, "0.0.0.0")) {
        add_address(self, web);
    } else if (rpc) {
        g_autofree char *address =
            g_strdup_printf("%.*s%s", host_length(rpc), rpc, web + host_length(web));
        add_address(self, address);
    }
}

static bool find_service(search *self, const char *service)
{
    g_autofree char *suffix = g_strconcat(".", service, NULL);
    const char *listed = setting(self, "dfs.ha.namenodes", suffix);
    g_auto(GStrv) nodes = g_strsplit(listed ? listed : "", ",", -1);
    for (size_t i = 0; nodes[i]; i++) {
        g_autofree char *node = g_strconcat(suffix, ".", g_strstrip(nodes[i]), NULL);
        add_name_node(self, node, setting(self, RPC_ADDRESS, node));
    }
    if (!listed && setting(self, RPC_ADDRESS, suffix))
        add_name_node(self, suffix, setting(self, RPC_ADDRESS, suffix));
    return self->found->len > 0;
}

static bool is_same_node(const char *a, const char *b)
{
    g_autofree char *first = with_port(a, USUAL_RPC_PORT), *second = with_port(b, USUAL_RPC_PORT);
    return g_ascii_strcasecmp(first, second) == 0;
}

static bool find_by_rpc_address(search *self, const char *address)
{
    GHashTableIter each;
    void *key = NULL, *value = NULL;
    g_hash_table_iter_init(&each, self->settings);
    while (!self->found->len && g_hash_table_iter_next(&each, &key, &value))
        if (g_str_has_prefix(key, RPC_ADDRESS) && is_same_node(value, address))
            add_name_node(self, (char *)key + strlen(RPC_ADDRESS), address);
    return self->found->len > 0;
}

static void find_web(search *self, const char *scheme, const char *authority)
{
    self->tls = g_str_equal(scheme, "swebhdfs");
    if (find_service(self, authority))
        return;
    g_auto(GStrv) addresses = g_strsplit(authority, ",", -1);
    for (size_t i = 0; addresses[i]; i++)
        add_address(self, addresses[i]);
}

static bool find(search *self, const hr_remote_path *path, hr_error *error)
{
    const char *usual = setting(self, "fs.defaultFS", "");
    if (!usual)
        usual = setting(self, "fs.default.name", "");
    g_auto(hr_remote_path) home = {0};
    if (usual && g_uri_peek_scheme(usual) && strstr(usual, ":/") &&
        !hr_remote_path_parse(usual, &home, error))
        return false;
    bool home_is_hdfs = home.scheme && g_str_has_suffix(home.scheme, "hdfs") && *home.authority;
    if (!*path->authority && !home_is_hdfs)
        return usual ? hr_fail(error, "the default file system in HADOOP_CONF_DIR is not HDFS; "
                                      "write the whole URL")
                     : hr_fail(error, "the default HDFS is not known; set HADOOP_CONF_DIR to a "
                                      "folder whose core-site.xml has fs.defaultFS");
    const char *authority = *path->authority ? path->authority : home.authority;
    const char *scheme = path->scheme;
    if (!*path->authority && g_str_equal(scheme, "hdfs"))
        scheme = home.scheme;
    if (!g_str_equal(scheme, "hdfs")) {
        find_web(self, scheme, authority);
        return true;
    }
    const char *policy = setting(self, "dfs.http.policy", "");
    self->tls = policy && g_ascii_strcasecmp(policy, "HTTPS_ONLY") == 0;
    if (!find_service(self, authority) && !find_by_rpc_address(self, authority) && home_is_hdfs &&
        is_same_node(home.authority, authority))
        add_name_node(self, "", authority);
    return self->found->len > 0 ||
           hr_fail(error,
                   "the web address of hdfs://%s is not known; set HADOOP_CONF_DIR to that "
                   "cluster's settings, or give --map hdfs://%s=webhdfs://HOST:9870",
                   authority, authority);
}

static hr_hdfs_cluster *new_cluster(const hr_remote_path *path, hr_error *error)
{
    const char *folder = g_getenv("HADOOP_CONF_DIR");
    g_autoptr(GHashTable) settings =
        hr_hadoop_config_read(folder && *folder ? folder : NULL, error);
    g_autoptr(GPtrArray) found = g_ptr_array_new_null_terminated(2, g_free, true);
    if (!settings || !find(&(search){settings, .found = found}, path, error))
        return NULL;
    hr_hdfs_cluster *cluster = g_new0(hr_hdfs_cluster, 1);
    cluster->name_nodes = g_strdupv((GStrv)found->pdata);
    return cluster;
}

hr_hdfs_cluster *hr_hdfs_cluster_of(const hr_remote_path *path, hr_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GHashTable *known;
    if (path->authority[strspn(path->authority,
                               G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:[],")]) {
        hr_fail(error, "\"%s\" is not a host and port, or a name service", path->authority);
        return NULL;
    }
    g_autofree char *key = g_strconcat(path->scheme, "://", path->authority, NULL);
    pthread_mutex_lock(&lock);
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    hr_hdfs_cluster *cluster = g_hash_table_lookup(known, key);
    if (!cluster && (cluster = new_cluster(path, error)))
        g_hash_table_insert(known, g_steal_pointer(&key), cluster);
    pthread_mutex_unlock(&lock);
    return cluster;
}
