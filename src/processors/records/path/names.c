/* What the names in a formula stand for. */
#include "base/calendar.h"
#include "processors/records/path/formula.h"
#include "record/cast.h"
#include "record/rows.h"
#include "record/schema.h"

static const hr_field text_field = {"", HR_FIELD_STRING, true};

/* The one value that `places` have for each match of `at`. */
static hr_values gather(hr_scope *scope, const hr_place *at, const GPtrArray *places,
                        const char *name)
{
    hr_arena *arena = scope->part->arena;
    const hr_place *const *list = (const void *)places->pdata;
    if (places->len == 0)
        return (hr_values){text_field, hr_array_nulls(&text_field, at->count, arena)};
    if (places->len == 1 && !list[0]->origins)
        return hr_place_values(scope, list[0]);

    hr_field field = *list[0]->field;
    for (size_t i = 1; i < places->len; i++)
        field = hr_field_merge(&field, list[i]->field, arena);
    field.nullable = true;
    g_autofree struct {
        const hr_cast *source;
        size_t row;
    } *picks = g_malloc0_n(at->count + 1, sizeof *picks);
    g_autofree hr_cast *casts = g_new(hr_cast, places->len);
    const char *several = hr_arena_printf(arena, "'%.200s' matches more than one value", name);
    for (size_t i = 0; i < places->len; i++) {
        casts[i] = hr_array_cast(list[i]->field, list[i]->array, &field, arena);
        for (size_t match = 0; match < list[i]->count; match++) {
            size_t origin = hr_pick(list[i]->origins, match), row = hr_pick(list[i]->items, match);
            if (hr_array_is_null(list[i]->array, row))
                continue;
            if (picks[origin].source &&
                (picks[origin].source != &casts[i] || picks[origin].row != row))
                hr_scope_refuse(scope, at, origin, several);
            if (casts[i].causes && casts[i].causes[row])
                hr_scope_refuse(scope, at, origin, casts[i].causes[row]);
            picks[origin].source = &casts[i];
            picks[origin].row = row;
        }
    }
    g_autoptr(hr_builder) builder = hr_builder_new(&field);
    for (size_t match = 0; match < at->count; match++) {
        if (picks[match].source)
            hr_builder_add_rows(builder, &picks[match].source->array, picks[match].row, 1);
        else
            hr_builder_add_null(builder);
    }
    return (hr_values){field, hr_builder_finish(builder, arena)};
}

static hr_values follow(hr_scope *scope, const hr_place *at, const char *name)
{
    g_auto(hr_workspace) work = {.arena = scope->part->arena};
    hr_record_path path;
    hr_error error;
    bool valid = hr_record_path_compile(&work, name, &path, &error);
    const char *cause = valid ? NULL : hr_arena_printf(work.arena, "%s", error.message);
    for (size_t match = 0; cause && match < at->count; match++)
        hr_scope_refuse(scope, at, match, cause);
    g_autoptr(GPtrArray) places = valid ? hr_place_select(scope, at, path) : g_ptr_array_new();
    return gather(scope, at, places, name);
}

static uint32_t owner_of(hr_scope *scope, uint32_t row)
{
    const hr_part *part = scope->part;
    if (!scope->owners)
        scope->owners =
            hr_records_owners(&part->records, hr_batch_count(part->flowfiles), part->arena);
    return scope->owners[row];
}

static hr_column attribute(hr_scope *scope, const hr_place *at, const char *name)
{
    const hr_part *part = scope->part;
    if (!part->flowfiles)
        return (hr_column){0};
    hr_column column = hr_batch_attribute(scope->session, part->flowfiles, name);
    if (column.kind == HR_COLUMN_CONSTANT)
        return column;
    if (column.kind == HR_COLUMN_INTEGER) {
        int64_t *integers = HR_ARENA_ARRAY(part->arena, int64_t, at->count);
        for (size_t match = 0; match < at->count; match++)
            integers[match] = column.integers[owner_of(scope, hr_place_row(at, match))];
        return hr_column_integers(integers);
    }
    hr_bytes *texts = HR_ARENA_ARRAY(part->arena, hr_bytes, at->count);
    for (size_t match = 0; match < at->count; match++)
        texts[match] = column.texts[owner_of(scope, hr_place_row(at, match))];
    return hr_column_texts(texts);
}

static bool is_missing(const hr_column *column, size_t row)
{
    if (column->kind == HR_COLUMN_INTEGER)
        return column->integers[row] == HR_NO_INTEGER;
    return !hr_column_text(column, row, NULL).data;
}

static bool is_absent(const hr_column *column, size_t count)
{
    for (size_t row = 0; row < (column->kind == HR_COLUMN_CONSTANT ? 1 : count); row++)
        if (!is_missing(column, row))
            return false;
    return true;
}

static hr_values record_indexes(hr_scope *scope, const hr_place *at)
{
    const hr_part *part = scope->part;
    int64_t *indexes = HR_ARENA_ARRAY(part->arena, int64_t, at->count);
    for (size_t match = 0; match < at->count; match++) {
        uint32_t row = hr_place_row(at, match);
        indexes[match] =
            (int64_t)part->rows_before + row - part->records.starts[owner_of(scope, row)] + 1;
    }
    return (hr_values){{"", HR_FIELD_INT64, true}, {at->count, .values = indexes}};
}

bool hr_name_field(hr_scope *scope, const hr_place *at, const char *name, hr_values *values)
{
    if (strcmp(name, "field.value") == 0) {
        *values = hr_place_values(scope, at);
        return true;
    }
    if (strcmp(name, "record.index") == 0 && scope->part->flowfiles) {
        *values = record_indexes(scope, at);
        return true;
    }
    /* A sender chooses the fields, so they never hide an attribute. */
    if (!hr_is_record_path(name)) {
        if (!hr_field_child(&scope->records.field, name))
            return false;
        hr_column column = attribute(scope, at, name);
        if (!is_absent(&column, at->count))
            return false;
    }
    *values = follow(scope, at, name);
    return true;
}

static const int64_t *milliseconds(const hr_values *times, hr_arena *arena)
{
    const hr_field *field = &times->field;
    const hr_zone *zone = field->utc ? NULL : hr_zone_find(NULL, &(hr_error){0});
    int64_t per_ms = field->scale == 9 ? 1000000 : field->scale == 6 ? 1000 : 1;
    int64_t *out = HR_ARENA_ARRAY(arena, int64_t, times->array.length);
    hr_zone_span span = {0};
    for (size_t row = 0; row < times->array.length; row++) {
        int64_t value = hr_array_integer(&times->array, field->type, row);
        int64_t ms =
            field->type == HR_FIELD_DATE ? value * HR_DAY_MS : hr_floor_divide(value, per_ms);
        if (hr_array_is_null(&times->array, row)) {
            ms = HR_NO_INTEGER;
        } else if (zone && ms >= HR_FIRST_TIME_MS && ms <= HR_LAST_TIME_MS) {
            /* Far from a change of the clocks, the last offset still holds. */
            bool steady = ms - 2 * HR_DAY_MS > span.start_ms && ms + 2 * HR_DAY_MS < span.end_ms;
            ms = steady ? ms - span.offset_ms : hr_zone_to_utc(zone, ms);
            span = steady ? span : hr_zone_span_at(zone, ms);
        }
        out[row] = ms;
    }
    return out;
}

/* NULL if one of them would be taken for a null. */
static const int64_t *integers(const hr_values *values, hr_arena *arena)
{
    int64_t *out = HR_ARENA_ARRAY(arena, int64_t, values->array.length);
    for (size_t row = 0; row < values->array.length; row++) {
        out[row] = hr_array_integer(&values->array, values->field.type, row);
        if (out[row] == HR_NO_INTEGER)
            return NULL;
        if (hr_array_is_null(&values->array, row))
            out[row] = HR_NO_INTEGER;
    }
    return out;
}

static hr_column column_of(const hr_values *values, hr_arena *arena)
{
    hr_field_type type = values->field.type;
    if (type == HR_FIELD_DATE || type == HR_FIELD_TIMESTAMP)
        return hr_column_integers(milliseconds(values, arena));
    const int64_t *whole =
        type >= HR_FIELD_INT8 && type <= HR_FIELD_INT64 ? integers(values, arena) : NULL;
    if (whole)
        return hr_column_integers(whole);
    hr_array strings = values->array;
    if (type != HR_FIELD_BINARY)
        strings = hr_array_cast(&values->field, &strings, &text_field, arena).array;
    hr_bytes *texts = HR_ARENA_ARRAY(arena, hr_bytes, strings.length);
    for (size_t row = 0; row < strings.length; row++)
        texts[row] =
            hr_array_is_null(&strings, row) ? (hr_bytes){0} : hr_array_bytes(&strings, row);
    return hr_column_texts(texts);
}

/* An item has its list's name, and a map's value its key. */
static hr_column field_names(hr_scope *scope, const hr_place *at)
{
    const hr_place *parent = at->parent;
    if (!parent || parent->field->type != HR_FIELD_MAP) {
        while (at->parent && at->parent->field->type == HR_FIELD_LIST)
            at = at->parent;
        return hr_column_constant(hr_bytes_of(at->field->name));
    }
    hr_array keys = hr_map_keys(parent->field, parent->array, scope->part->arena);
    hr_bytes *names = HR_ARENA_ARRAY(scope->part->arena, hr_bytes, at->count);
    for (size_t match = 0; match < at->count; match++)
        names[match] = hr_array_bytes(&keys, hr_pick(at->items, match));
    return hr_column_texts(names);
}

hr_column hr_name_column(hr_scope *scope, const hr_place *at, const char *name, bool *fractional)
{
    hr_arena *arena = scope->part->arena;
    if (strcmp(name, "field.name") == 0)
        return field_names(scope, at);
    if (strcmp(name, "field.type") == 0) {
        g_autofree char *type = hr_field_describe(at->field);
        return hr_column_constant(hr_arena_copy(arena, hr_bytes_of(type)));
    }
    hr_values values;
    if (hr_name_field(scope, at, name, &values)) {
        *fractional |= values.field.type >= HR_FIELD_FLOAT && values.field.type <= HR_FIELD_DECIMAL;
        return column_of(&values, arena);
    }
    hr_column given = attribute(scope, at, name);
    if (given.kind == HR_COLUMN_CONSTANT || !hr_field_child(&scope->records.field, name))
        return given;
    values = follow(scope, at, name);
    hr_column fields = column_of(&values, arena);
    hr_bytes *texts = HR_ARENA_ARRAY(arena, hr_bytes, at->count);
    for (size_t match = 0; match < at->count; match++)
        texts[match] = hr_column_text(is_missing(&given, match) ? &fields : &given, match, arena);
    return hr_column_texts(texts);
}
