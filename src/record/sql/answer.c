#include "record/sql/answer.h"

#include "base/arena.h"
#include "record/sql/values.h"

static bool send_rows(const hr_sql_query *query, sqlite3_stmt *statement, const hr_field *schema,
                      hr_error *error)
{
    int count = (int)schema->child_count, code = SQLITE_ROW;
    g_autoptr(hr_builder) builder = hr_builder_new(schema);
    g_autofree hr_sql_style *styles = g_new(hr_sql_style, count);
    g_autofree bool *numeric = g_new(bool, count);
    for (int i = 0; i < count; i++) {
        styles[i] = hr_sql_style_of(statement, i);
        numeric[i] = true;
    }
    while (code == SQLITE_ROW) {
        size_t bytes = 0;
        while (builder->length < HR_BATCH_ROWS && bytes < HR_BATCH_BYTES &&
               (code = sqlite3_step(statement)) == SQLITE_ROW) {
            bytes = 0;
            for (int i = 0; i < count; i++) {
                hr_builder *cells = &builder->children[i];
                numeric[i] &=
                    hr_sql_take_value(cells, sqlite3_column_value(statement, i), styles[i]);
                bytes += cells->values.size + cells->offsets.size;
            }
            hr_builder_end_struct(builder);
        }
        if (code != SQLITE_ROW && code != SQLITE_DONE)
            return hr_fail(error, "%s", sqlite3_errmsg(sqlite3_db_handle(statement)));
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_array records = hr_builder_finish(builder, arena);
        if (records.length && !query->rows(query->owner, &records, numeric, error))
            return false;
    }
    return true;
}

bool hr_sql_answer(const hr_sql_query *query, sqlite3_stmt *statement, hr_error *error)
{
    int count = sqlite3_column_count(statement);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_field *fields = HR_ARENA_ARRAY(arena, hr_field, (size_t)count);
    for (int i = 0; i < count; i++)
        fields[i] = (hr_field){hr_arena_printf(arena, "%s", sqlite3_column_name(statement, i)),
                               HR_FIELD_STRING, .nullable = true};
    const hr_field schema = {"", HR_FIELD_STRUCT, .children = fields, .child_count = (size_t)count};
    if (!query->begin(query->owner, &schema, error))
        return false;
    bool sent = send_rows(query, statement, &schema, error);
    return (!query->end || query->end(query->owner, sent ? error : &(hr_error){0})) && sent;
}
