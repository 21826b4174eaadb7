/* Where the expression runs. The machine's name and address come from its own interfaces and
 * hosts file, never from DNS, which could stall a flow. */
#include "expr/function.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <pthread.h>

static struct {
    char *short_name;
    char *full_name;
    char address[INET6_ADDRSTRLEN];
} machine = {.address = "127.0.0.1"};

/* Takes the full name from the hosts file, and returns the address that it has there, or 0. */
static in_addr_t read_hosts_file(const char *name)
{
    in_addr_t address = 0;
    sethostent(0);
    for (const struct hostent *entry; (entry = gethostent());) {
        if (strcmp(entry->h_name, name) != 0 &&
            !g_strv_contains((const char *const *)entry->h_aliases, name))
            continue;
        if (!machine.full_name && strchr(entry->h_name, '.') &&
            g_str_has_prefix(entry->h_name, name))
            machine.full_name = g_strdup(entry->h_name);
        if (!address && entry->h_addrtype == AF_INET)
            memcpy(&address, entry->h_addr_list[0], sizeof address);
    }
    endhostent();
    return address;
}

/* Prefers the address that the machine's name has, then any of IPv4, then any of IPv6. */
static void choose_address(in_addr_t named)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return;
    int best = 0;
    for (const struct ifaddrs *it = interfaces; it; it = it->ifa_next) {
        if (!it->ifa_addr || (it->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        int rank = 0;
        const void *address = NULL;
        if (it->ifa_addr->sa_family == AF_INET) {
            const struct in_addr *v4 = &((struct sockaddr_in *)it->ifa_addr)->sin_addr;
            rank = v4->s_addr == named ? 3 : 2;
            address = v4;
        } else if (it->ifa_addr->sa_family == AF_INET6) {
            const struct in6_addr *v6 = &((struct sockaddr_in6 *)it->ifa_addr)->sin6_addr;
            rank = !IN6_IS_ADDR_LINKLOCAL(v6);
            address = v6;
        }
        if (rank > best) {
            best = rank;
            inet_ntop(it->ifa_addr->sa_family, address, machine.address, sizeof machine.address);
        }
    }
    freeifaddrs(interfaces);
}

static void learn_machine(void)
{
    const char *name = g_get_host_name();
    choose_address(read_hosts_file(name));
    machine.short_name = g_strndup(name, strcspn(name, "."));
    if (!machine.full_name)
        machine.full_name = g_strdup(name);
}

static pthread_once_t learned = PTHREAD_ONCE_INIT;

static hr_value host_name(const hr_call *call)
{
    pthread_once(&learned, learn_machine);
    bool full = call->count > 0 && call->arguments[0].integer;
    return hr_text_value(hr_bytes_of(full ? machine.full_name : machine.short_name));
}

static hr_value ip_address(const hr_call *call)
{
    (void)call;
    pthread_once(&learned, learn_machine);
    return hr_text_value(hr_bytes_of(machine.address));
}

static hr_value thread_name(const hr_call *call)
{
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    return hr_text_value(hr_arena_copy(call->work->arena, hr_bytes_of(name)));
}

const hr_function hr_machine_functions[] = {
    {"hostname", "(|b)t", host_name, .varies = true},
    {"ip", "()t", ip_address, .varies = true},
    {"thread", "()t", thread_name, .varies = true},
    {0},
};
