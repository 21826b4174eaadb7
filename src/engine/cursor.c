/* A view of the input one FlowFile at a time. Changes collect in columns, and each relationship
 * gets one batch when the session ends. */
#include "engine/session.h"

enum {
    UNSETTLED = -1,
    REMOVED = -2
};

/* An attribute that the processor has read or set. */
typedef struct cursor_column {
    struct cursor_column *next;
    const char *name;
    hr_column values;
    hr_bytes *edited; /* the texts of `values`, once it has been set */
} cursor_column;

struct hr_cursor {
    hr_session *session;
    const hr_batch *input;
    size_t next_row;
    cursor_column content, *attributes;
    int32_t *fates; /* of each row: a relationship, or one of the above */
};

hr_cursor *hr_session_cursor(hr_session *session)
{
    if (session->cursor)
        return session->cursor;
    const hr_batch *input = session->input ? session->input : hr_batch_new(session, 0);
    hr_arena *scratch = hr_session_scratch(session);
    hr_cursor *cursor = HR_ARENA_ARRAY(scratch, hr_cursor, 1);
    *cursor = (hr_cursor){session, input, .content.values = input->content,
                          .fates = HR_ARENA_ARRAY(scratch, int32_t, input->count)};
    for (size_t row = 0; row < input->count; row++)
        cursor->fates[row] = UNSETTLED;
    return session->cursor = cursor;
}

bool hr_cursor_next(hr_cursor *cursor)
{
    if (cursor->next_row == cursor->input->count)
        return false;
    cursor->next_row++;
    return true;
}

static size_t row_of(const hr_cursor *cursor)
{
    g_assert(cursor->next_row > 0);
    return cursor->next_row - 1;
}

static cursor_column *column_named(hr_cursor *cursor, const char *name)
{
    cursor_column **place = &cursor->attributes;
    for (; *place; place = &(*place)->next)
        if (strcmp((*place)->name, name) == 0)
            return *place;
    hr_arena *scratch = cursor->session->scratch;
    *place = HR_ARENA_ARRAY(scratch, cursor_column, 1);
    **place = (cursor_column){.name = hr_arena_copy(scratch, hr_bytes_of(name)).data,
                              .values = hr_batch_attribute(cursor->session, cursor->input, name)};
    return *place;
}

static void set(const hr_cursor *cursor, cursor_column *column, hr_bytes value)
{
    hr_arena *arena = cursor->session->arena;
    if (!column->edited) {
        column->edited = HR_ARENA_ARRAY(arena, hr_bytes, cursor->input->count);
        for (size_t row = 0; row < cursor->input->count; row++)
            column->edited[row] = hr_column_text(&column->values, row, arena);
        column->values = hr_column_texts(column->edited);
    }
    column->edited[row_of(cursor)] = hr_arena_copy(arena, value);
}

hr_bytes hr_cursor_content(const hr_cursor *cursor)
{
    return hr_column_text(&cursor->content.values, row_of(cursor), cursor->session->scratch);
}

hr_bytes hr_cursor_attribute(hr_cursor *cursor, const char *name)
{
    return hr_column_text(&column_named(cursor, name)->values, row_of(cursor),
                          cursor->session->scratch);
}

void hr_cursor_set_content(hr_cursor *cursor, hr_bytes content)
{
    set(cursor, &cursor->content, content);
}

void hr_cursor_set_attribute(hr_cursor *cursor, const char *name, hr_bytes value)
{
    set(cursor, column_named(cursor, name), value);
}

void hr_cursor_transfer(hr_cursor *cursor, size_t relationship)
{
    g_assert(relationship < cursor->session->node->plan->route_count);
    cursor->fates[row_of(cursor)] = (int32_t)relationship;
}

void hr_cursor_remove(hr_cursor *cursor)
{
    cursor->fates[row_of(cursor)] = REMOVED;
}

static const hr_batch *rows_with_fate(const hr_cursor *cursor, const hr_batch *batch, int32_t fate,
                                      uint32_t *rows)
{
    size_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++)
        if (cursor->fates[row] == fate)
            rows[count++] = row;
    return count == batch->count ? batch : hr_batch_select(cursor->session, batch, rows, count);
}

void hr_cursor_close(hr_cursor *cursor)
{
    hr_session *session = cursor->session;
    hr_batch *batch = hr_batch_edit(session, cursor->input);
    if (cursor->content.edited)
        hr_batch_set_content(batch, cursor->content.values);
    for (const cursor_column *column = cursor->attributes; column; column = column->next)
        if (column->edited)
            hr_batch_set_attribute(batch, column->name, column->values);

    uint32_t *rows = HR_ARENA_ARRAY(session->scratch, uint32_t, batch->count);
    for (size_t i = 0; i < session->node->plan->route_count; i++)
        hr_session_transfer(session, rows_with_fate(cursor, batch, (int32_t)i, rows), i);
    hr_session_remove(session, rows_with_fate(cursor, batch, REMOVED, rows));
}
