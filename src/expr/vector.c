#include "expr/vector.h"

#include "base/scalar.h"
#include "expr/group.h"

hr_vector hr_vector_constant(hr_arena *arena, hr_value value)
{
    hr_value *values = HR_ARENA_ARRAY(arena, hr_value, 1);
    *values = value;
    return (hr_vector){.size = 1, .values = values};
}

hr_vector hr_vector_of_column(hr_arena *arena, hr_column column, size_t rows)
{
    if (column.kind == HR_COLUMN_CONSTANT)
        return hr_vector_constant(arena, hr_text_value(column.constant));
    return (hr_vector){.size = rows, .column = column};
}

hr_vector hr_vector_of_values(const hr_value *values, size_t size, const uint32_t *codes)
{
    for (size_t entry = 1; entry < size; entry++)
        if (!hr_value_same(values[entry], values[0]))
            return (hr_vector){size, values, codes};
    return (hr_vector){.size = 1, .values = values};
}

/* Keeps the first of each group of entries. */
static hr_vector merge_entries(hr_arena *arena, const hr_vector *vector, size_t rows,
                               hr_groups groups)
{
    hr_value *values = HR_ARENA_ARRAY(arena, hr_value, groups.size);
    for (size_t i = 0; i < groups.size; i++)
        values[i] = hr_vector_entry(vector, groups.firsts[i]);
    if (!vector->codes || !groups.codes)
        return (hr_vector){groups.size, values, groups.codes};
    uint32_t *codes = HR_ARENA_ARRAY(arena, uint32_t, rows);
    for (size_t row = 0; row < rows; row++)
        codes[row] = groups.codes[vector->codes[row]];
    return (hr_vector){groups.size, values, codes};
}

hr_vector hr_vector_list(hr_arena *arena, hr_vector vector)
{
    if (vector.values)
        return vector;
    return merge_entries(arena, &vector, vector.size,
                         vector.column.kind == HR_COLUMN_TEXT
                             ? hr_group_texts(arena, vector.column.texts, vector.size)
                             : hr_group_integers(arena, vector.column.integers, vector.size));
}

static bool has_type(const hr_vector *vector, hr_type type)
{
    hr_value_kind kind = HR_VALUE_OBJECT;
    if (type == HR_TYPE_TEXT)
        kind = HR_VALUE_TEXT;
    else if (type == HR_TYPE_NUMBER || type == HR_TYPE_INTEGER)
        kind = HR_VALUE_INTEGER;
    else if (type == HR_TYPE_BOOLEAN)
        kind = HR_VALUE_BOOLEAN;
    for (size_t entry = 0; entry < vector->size; entry++)
        if (vector->values[entry].kind != kind)
            return false;
    return true;
}

hr_vector hr_vector_convert(hr_workspace *work, hr_vector vector, hr_type type)
{
    bool is_text = !vector.values && vector.column.kind == HR_COLUMN_TEXT;
    vector = hr_vector_list(work->arena, vector);
    if (type == HR_TYPE_ANY || (type == HR_TYPE_TEXT && is_text) || has_type(&vector, type))
        return vector;
    hr_value *values = HR_ARENA_ARRAY(work->arena, hr_value, vector.size);
    for (size_t entry = 0; entry < vector.size; entry++)
        values[entry] = hr_convert(work, vector.values[entry], type);
    vector.values = values;
    return vector;
}

/* Each entry as a whole number, or HR_NO_INTEGER if it is not plainly one. */
static const int64_t *entry_integers(hr_arena *arena, const hr_vector *vector)
{
    if (!vector->values && vector->column.kind == HR_COLUMN_INTEGER)
        return vector->column.integers;
    int64_t *integers = HR_ARENA_ARRAY(arena, int64_t, vector->size);
    for (size_t entry = 0; entry < vector->size; entry++) {
        hr_value value = hr_vector_entry(vector, entry);
        if (value.kind == HR_VALUE_INTEGER || (hr_value_is_time(value) && value.size == 0))
            integers[entry] = value.integer;
        else
            integers[entry] = hr_bytes_integer(hr_value_bytes(value));
    }
    return integers;
}

typedef struct period_finder {
    const hr_function *function;
    const hr_value *arguments;
    const hr_zone *zone;
    hr_zone_span span; /* the last one used */
} period_finder;

/* In UTC, and cut short where the clocks change. Empty if `utc_ms` is no time. */
static hr_period find_period(period_finder *finder, int64_t utc_ms)
{
    if (utc_ms < HR_FIRST_TIME_MS || utc_ms > HR_LAST_TIME_MS)
        return (hr_period){0};
    hr_zone_span *span = &finder->span;
    if (utc_ms < span->start_ms || utc_ms >= span->end_ms) {
        *span = hr_zone_span_at(finder->zone, utc_ms);
        span->start_ms = MAX(span->start_ms, HR_FIRST_TIME_MS);
        span->end_ms = MIN(span->end_ms, HR_LAST_TIME_MS + 1);
    }
    hr_period local = finder->function->period(finder->arguments, utc_ms + span->offset_ms);
    return (hr_period){MAX(local.start_ms - span->offset_ms, span->start_ms),
                       MIN(local.end_ms - span->offset_ms, span->end_ms)};
}

static bool is_within(hr_period period, int64_t ms)
{
    return (uint64_t)ms - (uint64_t)period.start_ms < (uint64_t)(period.end_ms - period.start_ms);
}

static hr_groups group_by_period(hr_arena *arena, const hr_vector *vector, period_finder *finder)
{
    const int64_t *times = entry_integers(arena, vector);
    size_t size = vector->size;
    hr_period period = find_period(finder, times[0]);
    size_t entry = 0;
    while (entry < size && is_within(period, times[entry]))
        entry++;
    if (entry == size)
        return hr_one_group;

    int64_t *keys = HR_ARENA_ARRAY(arena, int64_t, size);
    for (entry = 0; entry < size; entry++) {
        if (!is_within(period, times[entry]))
            period = find_period(finder, times[entry]);
        if (is_within(period, times[entry]))
            keys[entry] = period.start_ms;
        else if (hr_vector_entry(vector, entry).kind == HR_VALUE_NULL)
            keys[entry] = HR_NO_INTEGER;
        else /* anything else stays apart */
            keys[entry] = INT64_MAX - (int64_t)entry;
    }
    return hr_group_integers(arena, keys, size);
}

hr_vector hr_vector_by_period(hr_arena *arena, hr_vector times, size_t rows, const hr_node *call,
                              const hr_value *arguments)
{
    if (times.size == 1)
        return hr_vector_list(arena, times);
    period_finder finder = {call->function, arguments, arguments[call->count - 1].object};
    return merge_entries(arena, &times, rows, group_by_period(arena, &times, &finder));
}
