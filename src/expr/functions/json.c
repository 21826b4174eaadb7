/* Reading and editing JSON by path. */
#include "base/arena.h"
#include "expr/json/path.h"
#include "expr/tree.h"

#include <errno.h>

/* What a path may spend on a text: enough to pass over all of it many times. */
enum {
    FREE_STEPS = 1 << 16,
    STEPS_PER_BYTE = 64,
    MOST_STEPS = 1 << 26,
};

/* Changes one match. Returns NULL, or why it cannot. */
typedef const char *editor(const hr_call *call, hr_json_search *search, hr_element *match);

static hr_value is_json(const hr_call *call)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_error error;
    const hr_element *root = hr_document_parse(hr_argument_text(call, 0), arena, &error);
    if (!root && error.code == E2BIG)
        return hr_workspace_fail(call->work, "isJson: %s", error.message);
    return hr_boolean_value(root && root->kind >= HR_ELEMENT_ARRAY);
}

/* As in NiFi, a list of one stands for its item, and null is empty. */
static void add_selection(hr_workspace *work, const hr_element *element)
{
    while (element && element->kind == HR_ELEMENT_ARRAY && element->count == 1)
        element = element->first;
    if (element && element->kind >= HR_ELEMENT_ARRAY)
        hr_element_write(work, element);
    else if (element && element->kind != HR_ELEMENT_NULL)
        hr_workspace_add(work, element->scalar.text);
}

static void edit_matches(const hr_call *call, hr_json_search *search, editor *edit)
{
    const hr_json_path *path = call->arguments[1].object;
    if (path->function) {
        search->failure = "the result of a function cannot be changed";
        return;
    }
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    hr_json_path_find(search, path, matches);
    for (guint i = 0; i < matches->len && !search->failure; i++)
        search->failure = edit(call, search, matches->pdata[i]);
}

/* Reads, if there is no `edit`. */
static hr_value follow_path(const hr_call *call, editor *edit)
{
    const char *name = call->node->function->name;
    if (call->arguments[1].kind == HR_VALUE_NULL)
        return hr_workspace_fail(call->work, "%s: the path is missing", name);
    hr_bytes text = hr_argument_text(call, 0);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_error error;
    hr_json_search search = {
        .root = hr_document_parse(text, arena, &error),
        .work = &(hr_workspace){.arena = arena},
        .steps_left = MIN(FREE_STEPS + STEPS_PER_BYTE * (int64_t)text.size, MOST_STEPS),
    };
    if (!search.root)
        return hr_workspace_fail(call->work, "%s: %s", name, error.message);
    hr_workspace_begin(call->work);
    if (edit) {
        edit_matches(call, &search, edit);
        hr_element_write(call->work, search.root);
    } else {
        add_selection(call->work, hr_json_path_read(&search, call->arguments[1].object));
    }
    if (search.failure)
        return hr_workspace_fail(call->work, "%s: %s", name, search.failure);
    return hr_workspace_finish(call->work);
}

/* An attribute is text, even if it is held as a number. */
static hr_element new_value(const hr_call *call, hr_json_search *search, size_t index)
{
    hr_value value = call->arguments[index];
    if (call->node->arguments[index].node->type == HR_TYPE_TEXT)
        value = hr_value_to_text(value, search->work->arena);
    return hr_element_of_value(search->work, value);
}

static void overwrite(hr_element *element, hr_element value)
{
    value.key = element->key;
    value.next = element->next;
    *element = value;
}

static const char *delete_match(const hr_call *call, hr_json_search *search, hr_element *match)
{
    (void)call;
    match->deleted = true;
    return match == search->root ? "the whole document cannot be deleted" : NULL;
}

static const char *set_match(const hr_call *call, hr_json_search *search, hr_element *match)
{
    overwrite(match, new_value(call, search, 2));
    return NULL;
}

static const char *add_to_match(const hr_call *call, hr_json_search *search, hr_element *match)
{
    if (match->kind != HR_ELEMENT_ARRAY)
        return "the path names something that is not an array";
    hr_element_append(match, hr_element_new(search->work->arena, new_value(call, search, 2)));
    return NULL;
}

static const char *put_in_match(const hr_call *call, hr_json_search *search, hr_element *match)
{
    if (match->kind != HR_ELEMENT_OBJECT)
        return "the path names something that is not an object";
    if (call->arguments[2].kind == HR_VALUE_NULL)
        return "the key is missing";
    search->steps_left -= (int64_t)match->count;
    if (search->steps_left < 0)
        return "the path names too much; use fewer .. and *";
    hr_element value = new_value(call, search, 3);
    value.key.text = hr_argument_text(call, 2);
    bool is_new = true;
    for (hr_element *member = match->first; member; member = member->next) {
        if (hr_bytes_equal(member->key.text, value.key.text)) {
            overwrite(member, value);
            is_new = false;
        }
    }
    if (is_new)
        hr_element_append(match, hr_element_new(search->work->arena, value));
    return NULL;
}

static hr_value path_read(const hr_call *call)
{
    return follow_path(call, NULL);
}

static hr_value path_delete(const hr_call *call)
{
    return follow_path(call, delete_match);
}

static hr_value path_set(const hr_call *call)
{
    return follow_path(call, set_match);
}

static hr_value path_add(const hr_call *call)
{
    return follow_path(call, add_to_match);
}

static hr_value path_put(const hr_call *call)
{
    return follow_path(call, put_in_match);
}

const hr_function hr_json_functions[] = {
    {"isJson", "t()b", is_json, HR_NULL_GIVES_FALSE},
    {"jsonPath", "t(j)t", path_read, HR_NULL_IS_PASSED, .recodes = true},
    {"jsonPathDelete", "t(j)t", path_delete, HR_NULL_IS_PASSED, .recodes = true},
    {"jsonPathSet", "t(jv)t", path_set, HR_NULL_IS_PASSED, .recodes = true},
    {"jsonPathAdd", "t(jv)t", path_add, HR_NULL_IS_PASSED, .recodes = true},
    {"jsonPathPut", "t(jtv)t", path_put, HR_NULL_IS_PASSED, .recodes = true},
    {0},
};
