#include "clients/hive/shape.h"

#include "clients/hive/names.h"
#include "record/schema.h"
#include "record/text/scalar.h"

#include <stdlib.h>

enum {
    MAX_FOLDER_NAME = 255,
    MAX_PARTITION_NAME = 767, /* the width of the metastore's column */
};

static hr_hive_text text_kind(const hr_hive_column *column)
{
    return g_str_has_prefix(column->type, "varchar(") ? HR_HIVE_VARCHAR
           : g_str_has_prefix(column->type, "char(")  ? HR_HIVE_CHAR
                                                      : HR_HIVE_STRING;
}

/* ---- The schema ---- */

static void use_nanoseconds(hr_field *field)
{
    if (field->type == HR_FIELD_TIMESTAMP)
        field->scale = 9;
    for (size_t i = 0; i < field->child_count; i++)
        use_nanoseconds((hr_field *)&field->children[i]);
}

static bool read_columns(hr_hive_shape *shape, hr_arena *arena, hr_error *error)
{
    const hr_hive_table *table = shape->table;
    size_t count = table->column_count + table->partition_column_count;
    hr_field *fields = HR_ARENA_ARRAY(arena, hr_field, count);
    for (size_t i = 0; i < count; i++) {
        const hr_hive_column *column = hr_hive_column_at(table, i);
        const hr_field *parsed = hr_field_parse(column->type, arena, error);
        if (!parsed || (i >= table->column_count && parsed->type >= HR_FIELD_BINARY)) {
            hr_fail(error, "table %s: the %scolumn %s cannot be written, as it is a %s",
                    shape->name, i >= table->column_count ? "partition " : "", column->name,
                    column->type);
            return false;
        }
        fields[i] = *parsed;
        fields[i].name = column->name;
    }
    shape->record = (hr_field){"", HR_FIELD_STRUCT, .children = fields, .child_count = count};
    return true;
}

static bool find_keys(hr_hive_shape *shape, hr_arena *arena, hr_error *error)
{
    const hr_hive_table *table = shape->table;
    if (table->bucket_count > HR_HIVE_MAX_BUCKETS)
        return hr_fail(error, "table %s has %u buckets, and a transactional one may have %d",
                       shape->name, table->bucket_count, HR_HIVE_MAX_BUCKETS);
    size_t *keys = HR_ARENA_ARRAY(arena, size_t, table->bucket_column_count);
    for (size_t i = 0; i < table->bucket_column_count; i++) {
        const char *name = table->bucket_columns[i];
        size_t at = 0;
        while (at < table->column_count && g_ascii_strcasecmp(table->columns[at].name, name) != 0)
            at++;
        if (at == table->column_count)
            return hr_fail(error,
                           "table %s cannot be clustered by %s, as it has no such column outside "
                           "its partition columns",
                           shape->name, name);
        if (!hr_bucket_can_hash(shape->record.children[at].type))
            return hr_fail(error,
                           "table %s is clustered by %s, and Hive has no stable hash of a %s; "
                           "cluster it by an integer, a date or a string",
                           shape->name, name, table->columns[at].type);
        keys[i] = at;
    }
    shape->keys = keys;
    return true;
}

const hr_hive_shape *hr_hive_shape_new(const hr_hive_table *table, bool nanoseconds,
                                       hr_arena *arena, hr_error *error)
{
    hr_hive_shape *shape = HR_ARENA_ARRAY(arena, hr_hive_shape, 1);
    *shape = (hr_hive_shape){table, hr_arena_printf(arena, "%s.%s", table->database, table->name),
                             .bucket_count = MAX(table->bucket_count, 1)};
    if (!read_columns(shape, arena, error) || !find_keys(shape, arena, error))
        return NULL;
    if (nanoseconds)
        use_nanoseconds(&shape->record);
    const hr_field columns[HR_ACID_COLUMNS] = {
        {"operation", HR_FIELD_INT32},
        {"originalTransaction", HR_FIELD_INT64},
        {"bucket", HR_FIELD_INT32},
        {"rowId", HR_FIELD_INT64},
        {"currentTransaction", HR_FIELD_INT64},
        {"row", HR_FIELD_STRUCT, .children = shape->record.children,
         .child_count = table->column_count},
    };
    const hr_field *kept = memcpy(hr_arena_alloc(arena, sizeof columns), columns, sizeof columns);
    shape->acid = (hr_field){"", HR_FIELD_STRUCT, .children = kept, .child_count = HR_ACID_COLUMNS};
    shape->row = &kept[HR_ACID_ROW];
    return shape;
}

/* ---- Buckets and partitions ---- */

void hr_hive_buckets(const hr_hive_shape *shape, const hr_array *records, uint32_t *buckets)
{
    const hr_hive_table *table = shape->table;
    memset(buckets, 0, records->length * sizeof *buckets);
    if (shape->bucket_count == 1)
        return;
    for (size_t i = 0; i < table->bucket_column_count; i++) {
        size_t at = shape->keys[i];
        hr_bucket_hash(buckets, &records->children[at], shape->record.children[at].type,
                       text_kind(&table->columns[at]), table->bucketing_version);
    }
    for (size_t row = 0; row < records->length; row++)
        buckets[row] = hr_bucket_of(buckets[row], shape->bucket_count);
}

/* Hive writes a timestamp with a blank, and neither it nor a decimal with zeros at the end of its
 * fraction. Another spelling would be another partition. */
static char *respell(const hr_field *field, char *text, char *end)
{
    if (field->type == HR_FIELD_TIMESTAMP)
        *(char *)memchr(text, 'T', (size_t)(end - text)) = ' ';
    if (!memchr(text, '.', (size_t)(end - text)))
        return end;
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

static void put_folder(const hr_field *field, const hr_array *column, size_t row, hr_buffer *out)
{
    char text[HR_SCALAR_TEXT_BYTES];
    hr_bytes value = {text, 0};
    if (field->type == HR_FIELD_STRING) {
        value = hr_array_bytes(column, row);
    } else if (!hr_array_is_null(column, row)) {
        char *end = hr_format_scalar(text, field, column, row);
        if (field->type == HR_FIELD_TIMESTAMP || field->type == HR_FIELD_DECIMAL)
            end = respell(field, text, end);
        value.size = (size_t)(end - text);
    }
    hr_hive_escape(out, hr_bytes_of(field->name));
    hr_put_raw(out, "=", 1);
    hr_hive_escape(out, value.size ? value : hr_bytes_of(HR_HIVE_NULL_PARTITION));
}

void hr_hive_partition_name(const hr_hive_shape *shape, const hr_array *records, size_t row,
                            hr_buffer *out)
{
    for (size_t i = shape->row->child_count; i < shape->record.child_count; i++) {
        if (i > shape->row->child_count)
            hr_put_raw(out, "/", 1);
        put_folder(&shape->record.children[i], &records->children[i], row, out);
    }
}

const char *const *hr_hive_partition_values(const hr_hive_shape *shape, const char *name,
                                            hr_arena *arena)
{
    size_t count = shape->table->partition_column_count;
    g_auto(GStrv) folders = g_strsplit(name, "/", -1);
    if (g_strv_length(folders) != count)
        return NULL;
    const char **values = HR_ARENA_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(folders[i], '=');
        g_autofree char *value = equals ? g_uri_unescape_string(equals + 1, NULL) : NULL;
        if (!value)
            return NULL;
        values[i] = hr_arena_printf(arena, "%s", value);
    }
    return values;
}

/* ---- What the types do not check ---- */

typedef struct verdicts {
    const char *const *causes;
    const char **own; /* the same, once one has been added */
    size_t count;
    hr_arena *arena;
} verdicts;

static void refuse(verdicts *self, size_t row, const char *column, const char *cause)
{
    if (!self->own) {
        self->own = HR_ARENA_ARRAY(self->arena, const char *, self->count);
        for (size_t i = 0; i < self->count; i++)
            self->own[i] = self->causes ? self->causes[i] : NULL;
        self->causes = self->own;
    }
    if (!self->own[row])
        self->own[row] = hr_arena_printf(self->arena, "%s: %s", column, cause);
}

static size_t count_characters(hr_bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

/* Moves on to just after the next string, varchar or char in a type, and returns its length. */
static size_t next_text_length(const char **type)
{
    while (**type) {
        const char *word = *type, *end = word + strcspn(word, "<>,:");
        *type = end + (*end != 0);
        if (*end == ':') /* a member's name */
            continue;
        if (g_str_has_prefix(word, "string"))
            break;
        if (g_str_has_prefix(word, "varchar(") || g_str_has_prefix(word, "char("))
            return strtoul(strchr(word, '(') + 1, NULL, 10);
    }
    return SIZE_MAX;
}

typedef struct nesting {
    const hr_array *list;
    const struct nesting *outer;
} nesting;

static size_t row_of(const nesting *within, size_t item)
{
    for (; within; within = within->outer) {
        size_t low = 0, high = within->list->length;
        while (high - low > 1) {
            size_t middle = (low + high) / 2;
            *((size_t)within->list->offsets[middle] <= item ? &low : &high) = middle;
        }
        item = low;
    }
    return item;
}

/* Hive would cut such a value short as it reads it. `type` is what is left of the column's. */
static void check_lengths(verdicts *self, const hr_hive_column *column, const char **type,
                          const hr_field *field, const hr_array *values, const nesting *within)
{
    const nesting *inner = field->type == HR_FIELD_STRUCT ? within : &(nesting){values, within};
    for (size_t i = 0; i < field->child_count; i++)
        check_lengths(self, column, type, &field->children[i], &values->children[i], inner);
    size_t most = field->type == HR_FIELD_STRING ? next_text_length(type) : SIZE_MAX;
    if (most == SIZE_MAX)
        return;
    const char *cause = hr_arena_printf(self->arena, "the text is too long for %s", column->type);
    for (size_t item = 0; item < values->length; item++) {
        hr_bytes value = hr_array_bytes(values, item);
        if (value.size > most && count_characters(value) > most)
            refuse(self, row_of(within, item), column->name, cause);
    }
}

static void check_present(verdicts *self, const hr_hive_column *column, const hr_array *values)
{
    for (size_t row = 0; values->null_count && row < values->length; row++)
        if (hr_array_is_null(values, row))
            refuse(self, row, column->name, "it has no value, and the column is NOT NULL");
}

/* Whether a row's partition could have a name that is too long, or a NUL. */
static bool needs_a_look(const hr_hive_shape *shape, const hr_array *records)
{
    size_t most = 0;
    for (size_t i = shape->row->child_count; i < shape->record.child_count; i++) {
        const int32_t *offsets = records->children[i].offsets;
        int32_t longest = 0;
        if (shape->record.children[i].type == HR_FIELD_STRING && records->length) {
            for (size_t row = 0; row < records->length; row++)
                longest = MAX(longest, offsets[row + 1] - offsets[row]);
            if (longest && memchr(records->children[i].values, 0, (size_t)offsets[records->length]))
                return true;
        }
        size_t folder = 3 * strlen(shape->record.children[i].name) + 1 +
                        MAX(3 * (size_t)longest, HR_SCALAR_TEXT_BYTES);
        most += folder + 1;
        if (folder > MAX_FOLDER_NAME)
            return true;
    }
    return most > MAX_PARTITION_NAME;
}

static void check_partition(verdicts *self, const hr_hive_shape *shape, const hr_array *records,
                            size_t row, hr_buffer *name)
{
    name->size = 0;
    for (size_t i = shape->row->child_count; i < shape->record.child_count; i++) {
        const hr_field *field = &shape->record.children[i];
        size_t start = name->size;
        put_folder(field, &records->children[i], row, name);
        if (memmem(name->data + start, name->size - start, "%00", 3))
            refuse(self, row, field->name, "a partition's value cannot hold a NUL");
        if (name->size - start > MAX_FOLDER_NAME || name->size > MAX_PARTITION_NAME)
            refuse(self, row, field->name, "the value is too long for the name of a partition");
        hr_put_raw(name, "/", 1);
    }
}

const char *const *hr_hive_check_rows(const hr_hive_shape *shape, const hr_array *records,
                                      const char *const *causes, hr_arena *arena)
{
    verdicts self = {causes, .count = records->length, .arena = arena};
    for (size_t i = 0; i < shape->record.child_count; i++) {
        const hr_hive_column *column = hr_hive_column_at(shape->table, i);
        const char *type = column->type;
        if (strstr(type, "char("))
            check_lengths(&self, column, &type, &shape->record.children[i], &records->children[i],
                          NULL);
        if (column->required)
            check_present(&self, column, &records->children[i]);
    }
    g_auto(hr_buffer) name = {0};
    if (needs_a_look(shape, records))
        for (size_t row = 0; row < records->length; row++)
            check_partition(&self, shape, records, row, &name);
    return self.causes;
}
