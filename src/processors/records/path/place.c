#include "processors/records/path/place.h"

#include "processors/records/path/formula.h"
#include "record/cast.h"
#include "record/rows.h"

hr_scope hr_scope_of(hr_session *session, const hr_part *part)
{
    return (hr_scope){session, part, {*part->records.schema, part->records.rows}};
}

uint32_t hr_place_row(const hr_place *place, size_t match)
{
    for (; place->parent; place = place->parent)
        match = hr_pick(place->parents, match);
    return hr_pick(place->items, match);
}

void hr_scope_refuse(hr_scope *scope, const hr_place *place, size_t match, const char *cause)
{
    if (!scope->causes) {
        size_t size = scope->records.array.length * sizeof *scope->causes;
        scope->causes = memset(hr_arena_alloc(scope->part->arena, size), 0, size);
    }
    const char **slot = &scope->causes[hr_place_row(place, match)];
    *slot = *slot ? *slot : cause;
}

void hr_scope_refuse_all(hr_scope *scope, const hr_place *place, const char *const *causes)
{
    for (size_t match = 0; causes && match < place->count; match++)
        if (causes[match])
            hr_scope_refuse(scope, place, match, causes[match]);
}

static hr_place *keep(hr_scope *scope, hr_place place)
{
    return memcpy(HR_ARENA_ARRAY(scope->part->arena, hr_place, 1), &place, sizeof place);
}

const hr_place *hr_place_root(hr_scope *scope)
{
    hr_values *records = HR_ARENA_ARRAY(scope->part->arena, hr_values, 1);
    *records = scope->records;
    return keep(scope,
                (hr_place){&records->field, &records->array, .count = records->array.length});
}

static const uint32_t *compose(hr_scope *scope, const uint32_t *list, const uint32_t *picks,
                               size_t count)
{
    if (!list || !picks)
        return list ? list : picks;
    uint32_t *result = HR_ARENA_ARRAY(scope->part->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        result[i] = list[picks[i]];
    return result;
}

static hr_place *narrow(hr_scope *scope, const hr_place *place, const uint32_t *kept, size_t count)
{
    hr_place *result = keep(scope, *place);
    result->count = count;
    result->items = compose(scope, place->items, kept, count);
    result->parents = compose(scope, place->parents, kept, count);
    result->origins = compose(scope, place->origins, kept, count);
    return result;
}

const hr_place *hr_place_narrow(hr_scope *scope, const hr_place *place, const uint32_t *kept,
                                size_t count)
{
    return narrow(scope, place, kept, count);
}

hr_array hr_map_keys(const hr_field *map, const hr_array *array, hr_arena *arena)
{
    const hr_field text = {"key", HR_FIELD_STRING, true};
    return hr_array_cast(map->children->children, array->children->children, &text, arena).array;
}

/* `item` is one of those from `start` to `end`, which are a list's or a map's. */
static bool is_chosen(const hr_step *step, const hr_array *keys, int64_t item, int64_t start,
                      int64_t end)
{
    for (size_t i = 0; i < step->count; i++) {
        if (step->kind == HR_STEP_NAMES) {
            if (hr_bytes_equal(hr_array_bytes(keys, (size_t)item), hr_bytes_of(step->names[i])))
                return true;
            continue;
        }
        hr_index_range range = step->ranges[i];
        if (item - (range.first < 0 ? end : start) >= range.first &&
            item - (range.last < 0 ? end : start) <= range.last)
            return true;
    }
    return false;
}

/* Of a list or map. `step` has indexes or keys, or is NULL for all. */
static const hr_place *items_of(hr_scope *scope, const hr_place *place, const hr_step *step)
{
    hr_arena *arena = scope->part->arena;
    const int32_t *offsets = place->array->offsets;
    size_t most = 0, count = 0;
    for (size_t match = 0; match < place->count; match++) {
        size_t row = hr_pick(place->items, match);
        most += (size_t)(offsets[row + 1] - offsets[row]);
    }
    hr_place inner = {place->field->children, place->array->children, place,
                      .partial = place->partial || step};
    hr_array keys = {0};
    if (place->field->type == HR_FIELD_MAP) {
        keys = hr_map_keys(place->field, place->array, arena);
        inner.field = &inner.field->children[1];
        inner.array = &inner.array->children[1];
    }
    uint32_t *items = HR_ARENA_ARRAY(arena, uint32_t, most);
    uint32_t *parents = HR_ARENA_ARRAY(arena, uint32_t, most);
    for (size_t match = 0; match < place->count; match++) {
        size_t row = hr_pick(place->items, match);
        for (int32_t item = offsets[row]; item < offsets[row + 1]; item++) {
            items[count] = (uint32_t)item;
            parents[count] = (uint32_t)match;
            count += !step || is_chosen(step, &keys, item, offsets[row], offsets[row + 1]);
        }
    }
    inner.count = count;
    inner.items = step || place->items ? items : NULL;
    inner.parents = parents;
    inner.origins = compose(scope, place->origins, parents, count);
    return keep(scope, inner);
}

const hr_place *hr_place_child(hr_scope *scope, const hr_place *place, size_t index)
{
    if (place->field->type != HR_FIELD_STRUCT)
        return items_of(scope, place, NULL);
    return keep(scope, (hr_place){&place->field->children[index], &place->array->children[index],
                                  place, index, place->partial, place->count, place->items,
                                  .origins = place->origins});
}

static const hr_place *parent_of(hr_scope *scope, const hr_place *place)
{
    hr_place *parent = narrow(scope, place->parent, place->parents, place->count);
    parent->origins = place->origins;
    parent->partial |= place->partial || place->parents;
    return parent;
}

static const hr_place *filtered(hr_scope *scope, const hr_place *place, const hr_node *filter)
{
    static const hr_field truth = {"", HR_FIELD_BOOLEAN, true};
    hr_array verdicts = hr_formula_evaluate(scope, place, filter, &truth).array;
    uint32_t *kept = HR_ARENA_ARRAY(scope->part->arena, uint32_t, place->count);
    size_t count = 0;
    for (size_t match = 0; match < place->count; match++) {
        kept[count] = (uint32_t)match;
        count += hr_bit(verdicts.values, match);
    }
    hr_place *result = narrow(scope, place, kept, count);
    result->partial = true;
    return result;
}

static void add(GPtrArray *places, const hr_place *place)
{
    g_ptr_array_add(places, (void *)place);
}

static void add_descendants(hr_scope *scope, const hr_place *place, GPtrArray *out)
{
    add(out, place);
    for (size_t i = 0; i < place->field->child_count; i++)
        if (place->field->children[i].child_count)
            add_descendants(scope, hr_place_child(scope, place, i), out);
}

static void take_step(hr_scope *scope, const hr_place *place, const hr_step *step, GPtrArray *out)
{
    const hr_field *field = place->field;
    switch (step->kind) {
    case HR_STEP_ROOT:
        while (place->parent)
            place = parent_of(scope, place);
        add(out, place);
        break;
    case HR_STEP_PARENT:
        if (place->parent)
            add(out, parent_of(scope, place));
        break;
    case HR_STEP_NAMES:
        if (field->type == HR_FIELD_MAP)
            add(out, items_of(scope, place, step));
        for (size_t i = 0; field->type == HR_FIELD_STRUCT && i < step->count; i++) {
            const hr_field *child = hr_field_child(field, step->names[i]);
            if (child)
                add(out, hr_place_child(scope, place, (size_t)(child - field->children)));
        }
        break;
    case HR_STEP_INDEXES:
        if (field->type == HR_FIELD_LIST)
            add(out, items_of(scope, place, step));
        break;
    case HR_STEP_ALL:
        for (size_t i = 0; i < field->child_count; i++)
            add(out, hr_place_child(scope, place, i));
        break;
    case HR_STEP_DESCENDANTS:
        add_descendants(scope, place, out);
        break;
    case HR_STEP_FILTER:
        add(out, filtered(scope, place, step->filter));
        break;
    }
}

GPtrArray *hr_place_select(hr_scope *scope, const hr_place *from, hr_record_path path)
{
    hr_place *start = keep(scope, *from);
    start->origins = NULL;
    GPtrArray *places = g_ptr_array_new();
    add(places, start);
    for (size_t step = 0; step < path.count; step++) {
        g_autoptr(GPtrArray) previous = places;
        places = g_ptr_array_new();
        for (size_t i = 0; i < previous->len; i++)
            take_step(scope, previous->pdata[i], &path.steps[step], places);
    }
    return places;
}

hr_values hr_place_values(hr_scope *scope, const hr_place *place)
{
    return (hr_values){*place->field, place->items
                                          ? hr_array_take(place->field, place->array, place->items,
                                                          place->count, scope->part->arena)
                                          : *place->array};
}
