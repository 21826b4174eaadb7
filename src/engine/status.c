/* The engine's state as JSON. */
#include "base/secrets.h"
#include "engine/scheduler.h"

/* Problems quote paths, which need not be UTF-8 and may hold a secret. */
static json_t *text_or_null(const char *text)
{
    if (!text)
        return json_null();
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(hr_secrets_mask(hr_bytes_of(text), arena).data, -1);
    return json_string(valid);
}

static const char *problem_of(const hr_node *node)
{
    return node->outage.problem ? node->outage.problem : node->intent_outage.problem;
}

static const char *state_of(const hr_node *node)
{
    if (!node->self)
        return "disabled";
    if (problem_of(node))
        return "unavailable";
    if (node->finished)
        return "finished";
    return hr_node_is_blocked(node) ? "blocked" : "running";
}

static void add_counter(void *name, void *total, void *counters)
{
    json_object_set_new(counters, name, json_integer(*(int64_t *)total));
}

static json_t *describe_node(const hr_node *node)
{
    json_t *counters = json_object();
    pthread_mutex_lock(&node->engine->counter_lock);
    g_hash_table_foreach(node->counters, add_counter, counters);
    pthread_mutex_unlock(&node->engine->counter_lock);
    json_t *object = json_pack("{ss ss ss}", "flow", node->plan->flow, "name", node->plan->name,
                               "type", node->type->name);
    json_object_set_new(object, "in", json_integer((json_int_t)node->taken));
    json_object_set_new(object, "out", json_integer((json_int_t)node->emitted));
    json_object_set_new(object, "discarded", json_integer((json_int_t)node->discarded.count));
    json_object_set_new(object, "dead_lettered",
                        json_integer((json_int_t)node->dead_lettered.count));
    json_object_set_new(object, "state", json_string(state_of(node)));
    json_object_set_new(object, "problem", text_or_null(problem_of(node)));
    json_object_set_new(object, "counters", counters);
    return object;
}

static json_t *describe_queue(const hr_queue *queue, bool orphaned)
{
    return json_pack("{so so sI sI sI sb sb}", "flow", text_or_null(queue->flow->name), "name",
                     text_or_null(queue->name), "count", (json_int_t)queue->count, "bytes",
                     (json_int_t)queue->bytes, "held", (json_int_t)queue->taken_count, "full",
                     hr_queue_is_full(queue), "orphaned", orphaned);
}

static const char *disk_problem(const hr_engine *engine)
{
    for (unsigned i = 0; i < engine->flows->len && !engine->commit.problem; i++)
        if (((const hr_flow *)engine->flows->pdata[i])->over_budget)
            return "queued data has reached the disk budget";
    return engine->commit.problem;
}

json_t *hr_engine_status(hr_engine *engine)
{
    json_t *processors = json_array(), *queues = json_array();
    pthread_mutex_lock(&engine->lock);
    for (unsigned i = 0; i < engine->nodes->len; i++)
        json_array_append_new(processors, describe_node(engine->nodes->pdata[i]));
    for (unsigned i = 0; i < engine->queues->len; i++) {
        const hr_queue *queue = engine->queues->pdata[i];
        bool orphaned = !queue->plan && queue != queue->flow->dead_letters;
        if (queue->count || !orphaned)
            json_array_append_new(queues, describe_queue(queue, orphaned));
    }
    json_t *disk =
        json_pack("{sI sI so}", "used", (json_int_t)hr_engine_disk_used(engine), "budget",
                  (json_int_t)engine->space.budget, "problem", text_or_null(disk_problem(engine)));
    json_t *status = json_pack("{ss sI sI sI so so so}", "state",
                               engine->stage == HR_STAGE_RUNNING ? "running" : "stopping",
                               "uptime_ms", (json_int_t)(hr_clock_steady_ms() - engine->started_ms),
                               "commits", (json_int_t)engine->commit.records, "journaled_bytes",
                               (json_int_t)engine->commit.journaled_bytes, "disk", disk,
                               "processors", processors, "queues", queues);
    pthread_mutex_unlock(&engine->lock);
    return status;
}
