/* The builder's table leads from "PROTOCOL PORT ADDRESS" to a list of claims. Each claim is also
 * entered under the families that it belongs to, where a later wildcard finds it. */
#include "model/ports.h"

#include <inttypes.h>
#include <netdb.h>

#define EVERY_ADDRESS "::"
#define EVERY_IPV4 "0.0.0.0"
#define SOME_ADDRESS "(any)"
#define SOME_IPV4 "(IPv4)"
#define MAPPED_IPV4 "::ffff:"

typedef struct claim {
    const hr_definition *definition;
    hr_plan_processor processor;
    const char *protocol, *host;
    int64_t port;
    hr_place place;
} claim;

/* One spelling for each address. Names are not looked up, since `check` contacts nothing. */
static char *address_of(const char *host)
{
    bool bracketed = host[0] == '[' && g_str_has_suffix(host, "]");
    g_autofree char *name =
        g_ascii_strdown(host + bracketed, (gssize)strlen(host) - 2L * bracketed);
    if (g_str_equal(name, "localhost"))
        return g_strdup("127.0.0.1");
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) != 0)
        return g_steal_pointer(&name);
    char text[NI_MAXHOST] = "";
    getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    bool mapped = g_str_has_prefix(text, MAPPED_IPV4) && strchr(text, '.');
    return g_strdup(mapped ? text + strlen(MAPPED_IPV4) : text);
}

static char *key_of(const claim *wanted, const char *address)
{
    return g_strdup_printf("%s %" PRId64 " %s", wanted->protocol, wanted->port, address);
}

static const claim *rival_at(const hr_builder *builder, const claim *wanted, const char *address)
{
    g_autofree char *key = key_of(wanted, address);
    GSList *claims = g_hash_table_lookup(builder->ports, key);
    /* A processor's own repeats are for its check to report. */
    for (; claims; claims = claims->next) {
        const claim *held = claims->data;
        bool apart = held->definition == wanted->definition && held->definition->flows_run_apart &&
                     held->processor.flow != wanted->processor.flow;
        if (!apart && held->processor.settings != wanted->processor.settings)
            return held;
    }
    return NULL;
}

static void enter(hr_builder *builder, claim *wanted, const char *address)
{
    char *key = key_of(wanted, address);
    GSList *link = HR_ARENA_ARRAY(builder->arena, GSList, 1);
    *link = (GSList){wanted, g_hash_table_lookup(builder->ports, key)};
    g_hash_table_insert(builder->ports, key, link);
}

static void report_clash(hr_builder *builder, const claim *wanted, const claim *held)
{
    bool secret = hr_settings_hold_a_secret(wanted->processor.settings) ||
                  hr_settings_hold_a_secret(held->processor.settings);
    g_autofree char *port = secret ? g_strdup("its port")
                                   : g_strdup_printf("%s port %" PRId64 " of %s", wanted->protocol,
                                                     wanted->port, wanted->host);
    hr_report(builder->problems, HR_ERROR, wanted->place,
              "\"%s/%s\" cannot listen on %s, as \"%s/%s\" at %s:%u has it%s%s; give one of the "
              "two another port",
              wanted->processor.flow, wanted->processor.name, port, held->processor.flow,
              held->processor.name, held->place.file, held->place.line, secret ? "" : " on ",
              secret ? "" : held->host);
}

static void claim_port(hr_builder *builder, claim *wanted)
{
    g_autofree char *address = address_of(wanted->host);
    bool ipv4 = !strchr(address, ':'); /* as a name is taken to be */
    const claim *held = rival_at(builder, wanted, address);
    if (!held)
        held = rival_at(builder, wanted,
                        g_str_equal(address, EVERY_ADDRESS) ? SOME_ADDRESS : EVERY_ADDRESS);
    if (!held && ipv4)
        held = rival_at(builder, wanted, g_str_equal(address, EVERY_IPV4) ? SOME_IPV4 : EVERY_IPV4);
    if (held)
        report_clash(builder, wanted, held);
    enter(builder, wanted, address);
    enter(builder, wanted, SOME_ADDRESS);
    if (ipv4)
        enter(builder, wanted, SOME_IPV4);
}

static void claim_property(hr_builder *builder, const hr_node *node, const hr_property *property)
{
    const hr_listening *listens = property->listens;
    const char *host = hr_setting_text(node->settings, listens->host_from);
    const char *protocol = listens->protocol_from
                               ? hr_setting_text(node->settings, listens->protocol_from)
                               : listens->protocol;
    size_t count = 0;
    const hr_setting *ports = hr_setting_items(node->settings, property->name, &count);
    for (size_t i = 0; host && protocol && i < count; i++) {
        if (ports[i].number == 0) /* the system picks a free one */
            continue;
        hr_place place = hr_setting_item_place(node->settings, property->name, i);
        claim *wanted = HR_ARENA_ARRAY(builder->arena, claim, 1);
        *wanted = (claim){builder->definition,
                          node->processor,
                          protocol,
                          host,
                          ports[i].number,
                          place.file ? place : node->source->place};
        claim_port(builder, wanted);
    }
}

void hr_claim_ports(hr_builder *builder, const hr_node *node)
{
    const hr_property *property = node->processor.type->properties;
    for (; node->processor.enabled && property && property->name; property++)
        if (property->listens)
            claim_property(builder, node, property);
}
