#include "processors/sql/staged.h"

#include "base/arena.h"
#include "record/json/encode.h"
#include "record/rows.h"

static const hr_field attributes_field = {"\377attributes", HR_FIELD_BINARY};

/* ---- Staging ---- */

typedef struct attribute {
    hr_bytes name;
    hr_column values;
} attribute;

/* The header of a bad row that has come back would not hold for a line of JSON. */
static GArray *lasting_attributes(hr_session *session, const hr_batch *flowfiles)
{
    GArray *found = g_array_new(false, false, sizeof(attribute));
    const char *name;
    for (size_t i = 0; (name = hr_batch_attribute_name(flowfiles, i)); i++) {
        attribute each = {hr_bytes_of(name), hr_batch_attribute(session, flowfiles, name)};
        if (!g_str_equal(name, "record.header"))
            g_array_append_val(found, each);
    }
    return found;
}

/* Names and values in turn, and then a missing name. */
static void put_attributes(hr_buffer *out, const GArray *attributes, size_t flowfile,
                           hr_arena *arena)
{
    for (unsigned i = 0; i < attributes->len; i++) {
        const attribute *each = &g_array_index(attributes, attribute, i);
        hr_put_bytes(out, each->name);
        hr_put_bytes(out, hr_column_text(&each->values, flowfile, arena));
    }
    hr_put_bytes(out, (hr_bytes){0});
}

hr_db_rows hr_staged_make(hr_session *session, const hr_part *part, size_t flowfile, size_t first,
                          size_t count, hr_arena *arena)
{
    const hr_records *records = &part->records;
    g_autoptr(GArray) attributes = lasting_attributes(session, part->flowfiles);
    g_autoptr(hr_builder) builder = hr_builder_new(&attributes_field);
    hr_buffer *out = &builder->values;
    for (size_t row = first, latest = 0; row < first + count; flowfile++) {
        size_t end = MIN(records->starts[flowfile + 1], first + count), start = out->size;
        if (end <= row)
            continue;
        put_attributes(out, attributes, flowfile, arena);
        if (hr_bytes_equal((hr_bytes){out->data + latest, start - latest},
                           (hr_bytes){out->data + start, out->size - start}))
            out->size = start;
        else
            latest = start;
        for (; row < end; row++)
            hr_builder_end_bytes(builder);
    }
    hr_array rows = hr_array_slice(records->schema, &records->rows, first, count, arena);
    return (hr_db_rows){
        hr_schema_with_column(records->schema, attributes_field, arena),
        hr_array_with_column(records->schema, &rows, hr_builder_finish(builder, arena), arena)};
}

/* ---- Reading back ---- */

hr_staged hr_staged_open(const hr_db_rows *frames, hr_arena *arena)
{
    hr_field *schema = HR_ARENA_ARRAY(arena, hr_field, 1);
    *schema = *frames->schema;
    const hr_array *columns = frames->array.children;
    hr_staged staged = {{schema, frames->array}, .attributes = &columns[--schema->child_count]};
    if (schema->child_count &&
        g_str_equal(schema->children[schema->child_count - 1].name, HR_ABSENT_COLUMN))
        staged.absent = &columns[--schema->child_count];
    return staged;
}

static void set_attributes(hr_batch *batch, const hr_staged *staged, const uint32_t *rows,
                           hr_arena *arena)
{
    size_t count = hr_batch_count(batch);
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    hr_bytes packed = {0};
    for (size_t i = 0, row = 0; i < count; i++) {
        for (; row <= rows[i]; row++)
            if (hr_array_bytes(staged->attributes, row).size)
                packed = hr_arena_copy(arena, hr_array_bytes(staged->attributes, row));
        hr_reader in = {packed};
        for (hr_bytes name; (name = hr_get_bytes(&in)).data && !in.failed;) {
            g_autofree char *key = g_strndup(name.data, name.size);
            hr_bytes *values = g_hash_table_lookup(columns, key);
            if (!values) {
                values = memset(HR_ARENA_ARRAY(arena, hr_bytes, count), 0, count * sizeof *values);
                g_hash_table_insert(columns, (char *)hr_arena_copy(arena, name).data, values);
            }
            values[i] = hr_get_bytes(&in);
        }
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, columns);
    for (void *name, *values; g_hash_table_iter_next(&iterator, &name, &values);)
        hr_batch_set_attribute(batch, name, hr_column_texts(values));
}

/* What was absent stays so, and the line means the same if it is loaded again. */
static void put_line(hr_buffer *out, const hr_staged *staged, const GPtrArray *encoders, size_t row)
{
    const hr_field *schema = staged->rows.schema;
    hr_put_raw(out, "{", 1);
    for (size_t i = 0, put = 0; i < schema->child_count; i++) {
        if (hr_db_is_absent(staged->absent, row, i))
            continue;
        hr_put_raw(out, ",", put++ > 0);
        hr_json_encode_string(out, hr_bytes_of(schema->children[i].name));
        hr_put_raw(out, ":", 1);
        hr_json_encode(encoders->pdata[i], out, &staged->rows.array.children[i], row);
    }
    hr_put_raw(out, "}\n", 2);
}

hr_batch *hr_staged_flowfiles(hr_session *session, const hr_staged *staged, const uint32_t *rows,
                              size_t count)
{
    hr_arena *arena = hr_session_arena(session);
    const hr_field *schema = staged->rows.schema;
    g_autoptr(GPtrArray) encoders =
        g_ptr_array_new_with_free_func((GDestroyNotify)hr_json_encoder_free);
    for (size_t i = 0; i < schema->child_count; i++)
        g_ptr_array_add(encoders, hr_json_encoder_new(&schema->children[i]));
    hr_bytes *lines = HR_ARENA_ARRAY(arena, hr_bytes, count);
    g_auto(hr_buffer) line = {0};
    for (size_t i = 0; i < count; i++, line.size = 0) {
        put_line(&line, staged, encoders, rows[i]);
        lines[i] = hr_arena_copy(arena, hr_buffer_bytes(&line));
    }
    hr_batch *batch = hr_batch_new(session, count);
    set_attributes(batch, staged, rows, arena);
    hr_batch_set_content(batch, hr_column_texts(lines));
    return batch;
}
