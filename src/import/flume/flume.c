/* Choosing a file's agents, and accounting for the keys that none of them read. */
#include "import/flume/agent.h"

static const char *const lists[] = {"sources",    "channels",      "sinks",
                                    "sinkgroups", "configfilters", NULL};

typedef struct import {
    hr_flume_config config;
    GPtrArray *agents;       /* their names, in the file's order */
    GHashTable *first_lists; /* an entry for each agent, by its name */
    GHashTable *chosen;
} import;

static void find_agents(import *self)
{
    for (unsigned i = 0; i < self->config.entries->len; i++) {
        hr_flume_entry *entry = self->config.entries->pdata[i];
        const char *dot = strchr(entry->key, '.');
        if (!dot || dot == entry->key || !g_strv_contains(lists, dot + 1))
            continue;
        g_autofree char *name = g_strndup(entry->key, (size_t)(dot - entry->key));
        /* An override may be meant for another file's agent. */
        bool in_file = !entry->override || entry->replaces;
        if (in_file && !g_hash_table_contains(self->first_lists, name)) {
            g_hash_table_insert(self->first_lists, name, entry);
            g_ptr_array_add(self->agents, g_steal_pointer(&name));
        }
    }
}

static bool choose_agents(import *self)
{
    const hr_flume_options *options = self->config.options;
    hr_problems *problems = self->config.problems;
    hr_place file = self->config.definition->root->place;
    char **names = (char **)self->agents->pdata;
    if (self->agents->len == 0) {
        hr_report(problems, HR_ERROR, file,
                  "there is no Flume agent here; one needs AGENT.sources, AGENT.channels and "
                  "AGENT.sinks, and native YAML needs the extension .yaml");
    } else if (options->agent && !g_hash_table_contains(self->first_lists, options->agent)) {
        hr_report_unknown(problems, HR_ERROR, file, options->agent, (const char *const *)names,
                          "there is no agent \"%s\"", options->agent);
    } else if (options->agent) {
        g_hash_table_add(self->chosen, (char *)options->agent);
    } else if (self->agents->len == 1 || options->purpose == HR_TO_CHECK) {
        for (char **name = names; *name; name++)
            g_hash_table_add(self->chosen, *name);
    } else {
        g_autofree char *list = g_strjoinv(", ", names);
        hr_report(problems, HR_ERROR, file, "there are several agents (%s); pick one with --name",
                  list);
    }
    return g_hash_table_size(self->chosen) > 0;
}

static void report_unlisted(import *self, const hr_flume_entry *entry)
{
    g_autofree char *list = g_strndup(entry->key, hr_flume_owner_size(entry->key));
    GPtrArray *siblings = g_hash_table_lookup(self->config.by_owner, list);
    for (unsigned i = 0; i < siblings->len; i++)
        ((hr_flume_entry *)siblings->pdata[i])->claimed = true;
    char *name = strrchr(list, '.');
    *name++ = '\0';
    hr_report(self->config.problems, HR_WARNING, entry->place,
              "%s does not list \"%s\", so Flume ignores its keys, and so does Headrace; list it, "
              "or remove them",
              list, name);
}

static void report_unread(import *self, const hr_flume_entry *entry, char **parts)
{
    hr_problems *problems = self->config.problems;
    if (!g_hash_table_contains(self->first_lists, parts[0]))
        hr_report_unknown(problems, HR_WARNING, entry->place, parts[0],
                          (const char *const *)self->agents->pdata,
                          "%s is ignored, as there is no agent \"%s\"", entry->key, parts[0]);
    else if (parts[1] && !g_strv_contains(lists, parts[1]))
        hr_report_unknown(problems, HR_WARNING, entry->place, parts[1], lists,
                          "Flume ignores %s, and so does Headrace", entry->key);
    else if (hr_flume_owner_size(entry->key))
        report_unlisted(self, entry);
    else
        hr_report(problems, HR_WARNING, entry->place,
                  "Flume ignores %s, and so does Headrace; remove it", entry->key);
}

static void account_for_keys(import *self)
{
    for (unsigned i = 0; i < self->config.entries->len; i++) {
        hr_flume_entry *entry = self->config.entries->pdata[i];
        g_auto(GStrv) parts = g_strsplit(*entry->key ? entry->key : "=", ".", 3);
        bool has_agent = g_hash_table_contains(self->first_lists, parts[0]);
        if (entry->override)
            entry->override->used |= entry->claimed || entry->replaces || has_agent;
        bool concerns_us =
            has_agent ? g_hash_table_contains(self->chosen, parts[0]) : !entry->override;
        if (!entry->claimed && concerns_us)
            report_unread(self, entry, parts);
    }
}

hr_definition *hr_flume_import(const char *file, const char *text, const hr_flume_options *options,
                               hr_problems *problems)
{
    g_autoptr(hr_definition) definition = hr_definition_new(file);
    definition->flows_run_apart = true;
    g_autoptr(GPtrArray) agents = g_ptr_array_new_null_terminated(1, g_free, true);
    g_autoptr(GHashTable) first_lists = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
import self = {{options, problems, definition }, agents, first_lists, chosen };
    hr_flume_config_read(&self.config, text);
    find_agents(&self);
    bool found = choose_agents(&self);
    if (found) {
        hr_value *flows =
            hr_value_add(definition, NULL, "flows", HR_VALUE_MAP, definition->root->place);
        for (unsigned i = 0; i < agents->len; i++) {
            const char *name = agents->pdata[i];
            const hr_flume_entry *list = g_hash_table_lookup(first_lists, name);
            if (g_hash_table_contains(chosen, name))
                hr_value_append(flows, hr_flume_translate_agent(&self.config, name, list->place));
        }
        hr_value_append(definition->root, flows);
        account_for_keys(&self);
    }
    hr_flume_config_clear(&self.config);
    return found ? g_steal_pointer(&definition) : NULL;
}
