#include "support/table.h"

#include "base/clock.h"

static hr_column find_column(const void *owner, const char *name, hr_arena *arena)
{
    (void)arena;
    const table *source = owner;
    for (size_t i = 0; source->names[i]; i++)
        if (strcmp(source->names[i], name) == 0)
            return source->columns[i];
    return (hr_column){0};
}

static const char *column_name(const void *owner, size_t index)
{
    return ((const table *)owner)->names[index];
}

hr_expr_input table_input(const table *source, hr_arena *arena)
{
    return (hr_expr_input){source->rows, find_column,        source,     arena,
                           arena,        hr_clock_wall_ms(), column_name};
}

hr_expr_input one_row(const char *const pairs[][2], size_t count, hr_arena *arena)
{
    table *row = HR_ARENA_ARRAY(arena, table, 1);
    *row = (table){.rows = 1};
    for (size_t i = 0; i < count; i++) {
        row->names[i] = pairs[i][0];
        row->columns[i] = hr_column_constant(hr_bytes_of(pairs[i][1]));
    }
    return table_input(row, arena);
}

const char *evaluation_text(hr_evaluation result, size_t row, hr_arena *arena)
{
    if (result.errors && result.errors[row])
        return hr_arena_printf(arena, "error: %s", result.errors[row]);
    return hr_arena_copy(arena, hr_column_text(&result.values, row, arena)).data;
}
