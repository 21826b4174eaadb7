#include "record/cast.h"

#include "record/cast_values.h"

#include <glib.h>

const hr_field *hr_field_child(const hr_field *parent, const char *name)
{
    const hr_field *similar = NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        const hr_field *child = &parent->children[i];
        if (strcmp(child->name, name) == 0)
            return child;
        if (!similar && g_ascii_strcasecmp(child->name, name) == 0)
            similar = child;
    }
    return similar;
}

hr_array hr_array_nulls(const hr_field *field, size_t length, hr_arena *arena)
{
    bool offsets = hr_field_has_offsets(field->type);
    size_t size = (length + 1) * MAX(hr_field_width(field->type), sizeof(int32_t));
    const void *zeros = memset(hr_arena_alloc(arena, size), 0, size);
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = hr_array_nulls(&field->children[i], offsets ? 0 : length, arena);
    return (hr_array){length,  length, length ? zeros : NULL, zeros, offsets ? zeros : NULL,
                      children};
}

/* Gives each child of `to` that has no source yet the unclaimed child of `from` with its name. */
static void match_children(const hr_field *from, const hr_field *to, bool any_case,
                           const hr_field **sources, bool *claimed)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = from->child_count; i-- > 0;) {
        const char *name = from->children[i].name;
        if (!claimed[i])
            g_hash_table_insert(by_name, any_case ? g_ascii_strdown(name, -1) : g_strdup(name),
                                (void *)&from->children[i]);
    }
    for (size_t i = 0; i < to->child_count; i++) {
        if (sources[i])
            continue;
        const char *name = to->children[i].name;
        g_autofree char *key = any_case ? g_ascii_strdown(name, -1) : g_strdup(name);
        sources[i] = g_hash_table_lookup(by_name, key);
        if (sources[i])
            claimed[sources[i] - from->children] = true;
    }
}

/* For each child of `to`, that of `from` or NULL. A map's entries go by position. */
static const hr_field **find_sources(const hr_field *from, const hr_field *to, bool by_position,
                                     hr_arena *arena)
{
    const hr_field **sources = HR_ARENA_ARRAY(arena, const hr_field *, to->child_count);
    g_autofree bool *claimed = g_new0(bool, from->child_count + 1);
    bool complete = true;
    for (size_t i = 0; i < to->child_count; i++) {
        bool same = i < from->child_count &&
                    (by_position || strcmp(from->children[i].name, to->children[i].name) == 0);
        sources[i] = same ? &from->children[i] : NULL;
        if (same)
            claimed[i] = true;
        complete &= same;
    }
    if (!complete) {
        match_children(from, to, false, sources, claimed);
        match_children(from, to, true, sources, claimed);
    }
    return sources;
}

static void refuse_nulls(hr_casting *job)
{
    bool in_struct = job->parent && job->parent->to->type == HR_FIELD_STRUCT;
    const hr_array *outer = in_struct ? job->parent->array : NULL;
    if (job->to->nullable || job->array->null_count == (outer ? outer->null_count : 0))
        return;
    for (size_t row = 0; row < job->array->length; row++)
        if (hr_array_is_null(job->array, row) && !(outer && hr_array_is_null(outer, row)))
            hr_casting_refuse(job, row, "a value is required");
}

static hr_array cast(hr_casting *job);

static hr_array cast_struct(hr_casting *job)
{
    const hr_field *from = job->from, *to = job->to;
    bool entries = job->parent && job->parent->to->type == HR_FIELD_MAP;
    const hr_field **sources = find_sources(from, to, entries, job->arena);
    hr_array *children = HR_ARENA_ARRAY(job->arena, hr_array, to->child_count);
    for (size_t i = 0; i < to->child_count; i++) {
        hr_casting child = {sources[i], &to->children[i], &children[i], job->arena, job};
        if (sources[i]) {
            child.array = &job->array->children[sources[i] - from->children];
            children[i] = cast(&child);
        } else {
            children[i] = hr_array_nulls(child.to, job->array->length, job->arena);
            refuse_nulls(&child);
        }
    }
    hr_array result = *job->array;
    result.children = children;
    return result;
}

static hr_array cast_list(hr_casting *job)
{
    hr_casting child = {job->from->children, job->to->children, job->array->children, job->arena,
                        job};
    hr_array *items = HR_ARENA_ARRAY(job->arena, hr_array, 1);
    *items = cast(&child);
    hr_array result = *job->array;
    result.children = items;
    return result;
}

static hr_array cast(hr_casting *job)
{
    refuse_nulls(job);
    if (job->from->type != job->to->type || job->to->type < HR_FIELD_LIST)
        return hr_cast_values(job);
    return job->to->type == HR_FIELD_STRUCT ? cast_struct(job) : cast_list(job);
}

hr_cast hr_array_cast(const hr_field *from, const hr_array *array, const hr_field *to,
                      hr_arena *arena)
{
    hr_casting job = {from, to, array, arena};
    hr_array result = cast(&job);
    return (hr_cast){result, job.causes};
}
