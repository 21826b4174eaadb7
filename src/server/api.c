#include "server/api.h"

#define ID "{id}"

typedef struct route {
    const char *method;
    const char *path; /* below HR_API_ROOT; ID stands for one segment */
    hr_api_reply (*handle)(const hr_api_request *request);
    const char *parameters[4]; /* ending with NULL */
} route;

static hr_api_reply show_status(const hr_api_request *request)
{
    return (hr_api_reply){HR_API_OK, hr_engine_status(request->engine)};
}

static const route routes[] = {
    {"GET", "/status", show_status},
    {"GET", "/dead-letters", hr_api_list_dead_letters, {"flow", "offset", "limit"}},
    {"POST", "/dead-letters/replay", hr_api_replay_dead_letters, {"flow"}},
    {"POST", "/dead-letters/purge", hr_api_purge_dead_letters, {"flow"}},
    {"GET", "/dead-letters/" ID, hr_api_show_dead_letter, {"flow", "limit"}},
    {"POST", "/dead-letters/" ID "/replay", hr_api_replay_dead_letters, {"flow"}},
    {"POST", "/dead-letters/" ID "/purge", hr_api_purge_dead_letters, {"flow"}},
};

hr_api_reply hr_api_error(hr_api_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    return (hr_api_reply){status, json_pack("{s:s}", "error", valid)};
}

/* On a match, `id` is the part of `path` that stood for ID, or is missing. */
static bool path_matches(const char *pattern, const char *path, hr_bytes *id)
{
    *id = (hr_bytes){0};
    const char *hole = strstr(pattern, ID);
    if (!hole)
        return g_str_equal(pattern, path);
    size_t before = (size_t)(hole - pattern);
    if (strncmp(pattern, path, before) != 0)
        return false;
    *id = (hr_bytes){path + before, strcspn(path + before, "/")};
    return id->size > 0 && g_str_equal(hole + strlen(ID), id->data + id->size);
}

static hr_api_reply follow(const route *found, hr_engine *engine, hr_bytes id, GHashTable *query)
{
    /* A misspelt filter that was ignored would widen a purge. */
    GHashTableIter parameters;
    g_hash_table_iter_init(&parameters, query);
    for (gpointer name; g_hash_table_iter_next(&parameters, &name, NULL);)
        if (!g_strv_contains(found->parameters, name))
            return hr_api_error(HR_API_BAD_REQUEST, "unknown parameter \"%s\"", (char *)name);

    g_autofree char *id_text = g_strndup(id.data, id.size);
    return found->handle(&(hr_api_request){.engine = engine, .id = id_text, .query = query});
}

hr_api_reply hr_api_answer(hr_engine *engine, const char *method, const char *path,
                           GHashTable *query)
{
    size_t route_count = g_str_has_prefix(path, HR_API_ROOT) ? G_N_ELEMENTS(routes) : 0;
    for (const route *each = routes; each < routes + route_count; each++) {
        hr_bytes id;
        if (!path_matches(each->path, path + strlen(HR_API_ROOT), &id))
            continue;
        if (!g_str_equal(each->method, method))
            return hr_api_error(HR_API_WRONG_METHOD, "%s takes %s", path, each->method);
        return follow(each, engine, id, query);
    }
    return hr_api_error(HR_API_NOT_FOUND, "there is nothing at %s", path);
}
