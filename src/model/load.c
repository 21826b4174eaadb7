#include "model/builder.h"

#include "base/arena.h"
#include "expr/expr.h"
#include "model/keys.h"
#include "model/settings.h"
#include "model/source.h"
#include "model/yaml.h"

typedef struct owned_plan {
    hr_plan plan;
    hr_builder parts;
    hr_place disk_place;
    GHashTable *flows; /* their values by name, while it is built */
} owned_plan;

static void check_sections(const hr_value *root, hr_problems *problems)
{
    static const char *const sections[] = {"flows", "parameters", "secrets", "limits", NULL};
    HR_EACH_VALUE(section, root) {
        if (strcmp(section->key, "jobs") == 0)
            hr_report(problems, HR_ERROR, section->place,
                      "jobs are not supported yet; remove \"jobs\" to run the flows");
        else if (!g_strv_contains(sections, section->key) && !g_str_has_prefix(section->key, "x-"))
            hr_report_unknown(problems, HR_ERROR, section->place, section->key, sections,
                              "unknown section \"%s\"", section->key);
    }
}

static void read_limits(owned_plan *self, const hr_value *limits)
{
    hr_builder *builder = &self->parts;
    if (!hr_value_expect_map(limits, "limits by name", builder->problems))
        return;
    const hr_property *tables[] = {hr_no_keys, hr_limit_keys, NULL};
    const hr_settings *settings = hr_settings_bind(builder, limits, "limits", tables);
    uint64_t disk = (uint64_t)hr_setting_number(settings, "disk");
    if (!disk)
        return;
    hr_place place = hr_setting_source(settings, "disk")->place;
    if (self->plan.disk_budget && self->plan.disk_budget != disk)
        hr_report(builder->problems, HR_ERROR, place,
                  "%s:%u sets another disk limit; all files share one, so keep one of the two",
                  self->disk_place.file, self->disk_place.line);
    self->plan.disk_budget = disk;
    self->disk_place = place;
}

static void read_flows(owned_plan *self, const hr_value *flows)
{
    hr_builder *builder = &self->parts;
    if (!hr_value_expect_map(flows, "flows by name", builder->problems))
        return;
    size_t nodes = 0;
    HR_EACH_VALUE(flow, flows) {
        HR_EACH_VALUE(node, flow)
            nodes++;
        if (nodes > HR_MAX_NODES) {
            hr_report(builder->problems, HR_ERROR, flow->place,
                      "the file has more than the limit of %d processors and Queues", HR_MAX_NODES);
            return;
        }
        const hr_value *earlier = g_hash_table_lookup(self->flows, flow->key);
        if (earlier)
            hr_report(builder->problems, HR_ERROR, flow->place,
                      "flow \"%s\" is already defined at %s:%u; rename one of the two", flow->key,
                      earlier->place.file, earlier->place.line);
        else
            g_hash_table_insert(self->flows, (char *)flow->key, flow);
        hr_build_flow(builder, flow);
    }
}

static void read_definition(owned_plan *self, hr_definition *definition)
{
    hr_builder *builder = &self->parts;
    g_autoptr(hr_parameters) parameters =
        hr_parameters_new(definition, builder->missing, builder->problems);
    builder->definition = definition;
    builder->parameters = parameters;
    hr_parameters_list_secrets(parameters, builder->secrets);
    check_sections(definition->root, builder->problems);
    read_limits(self, hr_value_find(definition->root, "limits"));
    read_flows(self, hr_value_find(definition->root, "flows"));
}

hr_plan *hr_plan_build(hr_definition *const *definitions, size_t count,
                       const hr_plan_options *options, hr_problems *problems)
{
    g_autoptr(GHashTable) flows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) ports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    owned_plan *self = g_new0(owned_plan, 1);
    self->flows = flows;
    self->parts = (hr_builder){
        .options = options,
        .problems = problems,
        .missing = options->checking ? HR_WARNING : HR_ERROR,
        .ports = ports,
        .arena = hr_arena_new(NULL),
        .processors = g_array_new(false, false, sizeof(hr_plan_processor)),
        .queues = g_array_new(false, false, sizeof(hr_plan_queue)),
        .expressions = g_ptr_array_new_with_free_func((GDestroyNotify)hr_expr_free),
        .schedules = g_ptr_array_new_with_free_func((GDestroyNotify)hr_cron_free),
        .secrets = g_ptr_array_new_null_terminated(1, g_free, true),
    };
    for (size_t i = 0; i < count; i++)
        read_definition(self, definitions[i]);
    if (count && g_hash_table_size(flows) == 0 && !hr_problems_errors(problems))
        hr_report(problems, HR_ERROR, definitions[0]->root->place,
                  "there is nothing to run; define a flow under \"flows\"");

    hr_plan *plan = &self->plan;
    plan->processors = (const hr_plan_processor *)self->parts.processors->data;
    plan->processor_count = self->parts.processors->len;
    plan->queues = (const hr_plan_queue *)self->parts.queues->data;
    plan->queue_count = self->parts.queues->len;
    plan->secrets = (const char *const *)self->parts.secrets->pdata;
    if (hr_problems_errors(problems))
        g_clear_pointer(&plan, hr_plan_free);
    return plan;
}

hr_plan *hr_plan_from_yaml(const char *text, const hr_processor_type *const *types, hr_error *error)
{
    static const char file[] = "definition";
    g_autoptr(hr_problems) problems = hr_problems_new();
    g_autofree char *decoded = hr_decode_source(file, hr_bytes_of(text), problems);
    g_autoptr(hr_definition) definition = decoded ? hr_yaml_read(file, decoded, problems) : NULL;
    hr_plan *plan = NULL;
    if (definition)
        plan = hr_plan_build(&definition, 1, &(hr_plan_options){types}, problems);
    if (!plan) {
        g_autofree char *report = hr_problems_text(problems);
        hr_fail(error, "%s", g_strchomp(report));
    }
    return plan;
}

void hr_plan_free(hr_plan *plan)
{
    if (!plan)
        return;
    hr_builder *parts = &((owned_plan *)plan)->parts;
    g_array_unref(parts->processors);
    g_array_unref(parts->queues);
    g_ptr_array_unref(parts->expressions);
    g_ptr_array_unref(parts->schedules);
    g_ptr_array_unref(parts->secrets);
    hr_arena_unref(parts->arena);
    g_free(plan);
}
