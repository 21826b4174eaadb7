#include "processors/network/sender_names.h"

#include <netdb.h>
#include <pthread.h>

enum {
    MAX_NAMES = 16384,
    MAX_LOOKUPS = 8,
    LIFETIME_US = 600 * G_USEC_PER_SEC,
    PATIENCE_US = 20 * 1000, /* in each second */
};

typedef struct entry {
    char *name; /* NULL if there is none, or none yet */
    int64_t expires_us;
} entry;

/* Times are real ones, whatever clock the engine has: they bound real waits. */
struct hr_sender_names {
    hr_resolver *resolve;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t answered;
    GHashTable *entries; /* by address */
    unsigned lookups;
    bool abandoned; /* then the last look-up frees this */
    int64_t second, waited_us;
};

typedef struct lookup {
    hr_sender_names *names;
    char address[INET6_ADDRSTRLEN];
} lookup;

char *hr_resolve_address(const char *address)
{
    struct addrinfo *found;
    if (getaddrinfo(address, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) != 0)
        return NULL;
    char name[NI_MAXHOST];
    int status =
        getnameinfo(found->ai_addr, found->ai_addrlen, name, sizeof name, NULL, 0, NI_NAMEREQD);
    freeaddrinfo(found);
    return status == 0 ? g_strdup(name) : NULL;
}

static void free_entry(void *data)
{
    entry *known = data;
    g_free(known->name);
    g_free(known);
}

hr_sender_names *hr_sender_names_new(hr_resolver *resolve)
{
    hr_sender_names *names = g_new0(hr_sender_names, 1);
    names->resolve = resolve;
    pthread_mutex_init(&names->lock, NULL);
    pthread_cond_init(&names->answered, NULL);
    names->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    return names;
}

static void unlock_and_free_if_unused(hr_sender_names *names)
{
    bool unused = names->abandoned && names->lookups == 0;
    pthread_mutex_unlock(&names->lock);
    if (!unused)
        return;
    g_hash_table_unref(names->entries);
    pthread_cond_destroy(&names->answered);
    pthread_mutex_destroy(&names->lock);
    g_free(names);
}

void hr_sender_names_free(hr_sender_names *names)
{
    pthread_mutex_lock(&names->lock);
    names->abandoned = true;
    unlock_and_free_if_unused(names);
}

static void *look_up(void *data)
{
    g_autofree lookup *asked = data;
    hr_sender_names *names = asked->names;
    g_autofree char *name = names->resolve(asked->address);

    pthread_mutex_lock(&names->lock);
    entry *known = g_hash_table_lookup(names->entries, asked->address);
    if (known && name) {
        g_free(known->name);
        known->name = g_steal_pointer(&name);
    }
    names->lookups--;
    pthread_cond_signal(&names->answered);
    unlock_and_free_if_unused(names);
    return NULL;
}

static bool start_lookup(hr_sender_names *names, const char *address)
{
    if (names->lookups == MAX_LOOKUPS)
        return false;
    lookup *asked = g_new(lookup, 1);
    asked->names = names;
    g_strlcpy(asked->address, address, sizeof asked->address);
    pthread_t thread;
    if (pthread_create(&thread, NULL, look_up, asked) != 0) {
        g_free(asked);
        return false;
    }
    pthread_detach(thread);
    names->lookups++;
    return true;
}

/* A prompt answer is worth a short wait, so that a sender's first lines have its name too. */
static void wait_briefly(hr_sender_names *names, const entry *known, int64_t now_us)
{
    if (names->second != now_us / G_USEC_PER_SEC) {
        names->second = now_us / G_USEC_PER_SEC;
        names->waited_us = 0;
    }
    int64_t end_us = now_us + PATIENCE_US - names->waited_us;
    struct timespec end = {end_us / G_USEC_PER_SEC, end_us % G_USEC_PER_SEC * 1000};
    while (!known->name && names->lookups > 0)
        if (pthread_cond_clockwait(&names->answered, &names->lock, CLOCK_MONOTONIC, &end) != 0)
            break;
    names->waited_us += g_get_monotonic_time() - now_us;
}

hr_bytes hr_sender_name(hr_sender_names *names, hr_bytes address, hr_arena *arena)
{
    int64_t now_us = g_get_monotonic_time();
    pthread_mutex_lock(&names->lock);
    entry *known = g_hash_table_lookup(names->entries, address.data);
    if (!known) {
        if (g_hash_table_size(names->entries) == MAX_NAMES)
            g_hash_table_remove_all(names->entries);
        known = g_new0(entry, 1);
        g_hash_table_insert(names->entries, g_strdup(address.data), known);
    }
    if (known->expires_us <= now_us && start_lookup(names, address.data)) {
        known->expires_us = now_us + LIFETIME_US;
        wait_briefly(names, known, now_us);
    }
    hr_bytes name = known->name ? hr_arena_copy(arena, hr_bytes_of(known->name)) : address;
    pthread_mutex_unlock(&names->lock);
    return name;
}
