#include "clients/sql/insert.h"

#include "base/arena.h"
#include "clients/sql/cells.h"
#include "clients/sql/connection.h"

enum {
    /* For one statement. Every database takes this many values. */
    MOST_ROWS = 512,
    MOST_VALUES = 16384,
    ENOUGH_BYTES = 1 << 20,
};

static size_t width_of(const hr_db_insertion *self)
{
    return self->rows.schema->child_count;
}

static bool is_key(const hr_db_insertion *self, const hr_db_column *column)
{
    for (size_t i = 0; i < self->target.key_count; i++)
        if (self->target.keys[i] == column)
            return true;
    return false;
}

static hr_db_value value_at(const hr_db_insertion *self, size_t row, size_t column, hr_arena *arena)
{
    return hr_db_value_at(&self->rows.schema->children[column], &self->rows.array.children[column],
                          row, arena);
}

static void put_names(const hr_db *db, GString *sql, const hr_db_column *const *columns,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i ? ", " : " (");
        hr_db_quote(db, sql, columns[i]->field.name);
    }
    g_string_append_c(sql, ')');
}

static void put_into(const hr_db_insertion *self, GString *sql)
{
    g_string_append(sql, self->target.table->name);
    put_names(self->db, sql, self->target.columns, width_of(self));
}

static bool is_updated(const hr_db_insertion *self, const hr_db_column *column)
{
    return !is_key(self, column) && !column->fixed;
}

/* Whether a row whose key is taken has anything to change. */
static bool updates(const hr_db_insertion *self)
{
    for (size_t i = 0; self->target.conflict == HR_DB_UPSERT && i < width_of(self); i++)
        if (is_updated(self, self->target.columns[i]))
            return true;
    return false;
}

/* Puts `name = `, and then the name between `before` and `after`. */
static void put_assignment(const hr_db *db, GString *sql, const hr_db_column *column,
                           const char *before, const char *after)
{
    hr_db_quote(db, sql, column->field.name);
    g_string_append_printf(sql, " = %s", before);
    hr_db_quote(db, sql, column->field.name);
    g_string_append(sql, after);
}

static void put_conflict_clause(const hr_db_insertion *self, GString *sql)
{
    const hr_db_target *target = &self->target;
    bool mysql = self->db->dialect == HR_DB_MYSQL;
    if (mysql) {
        g_string_append(sql, " ON DUPLICATE KEY UPDATE ");
    } else {
        g_string_append(sql, " ON CONFLICT");
        put_names(self->db, sql, target->keys, target->key_count);
        g_string_append(sql, updates(self) ? " DO UPDATE SET " : " DO NOTHING");
    }
    /* MySQL's INSERT IGNORE would also let bad values in, changed. */
    if (mysql && !updates(self))
        put_assignment(self->db, sql, target->keys[0], "", "");
    for (size_t i = 0, put = 0; updates(self) && i < width_of(self); i++) {
        if (!is_updated(self, target->columns[i]))
            continue;
        g_string_append(sql, put++ ? ", " : "");
        put_assignment(self->db, sql, target->columns[i], mysql ? "VALUES(" : "excluded.",
                       mysql ? ")" : "");
    }
}

/* Sends one statement's worth, and moves `first` on. */
static bool insert_some(const hr_db_insertion *self, size_t *first, size_t end, bool with_clause,
                        hr_error *error)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    size_t width = width_of(self),
           most = MIN(CLAMP(MOST_VALUES / MAX(width, 1), 1, MOST_ROWS), end - *first);
    hr_db_value *values = HR_ARENA_ARRAY(arena, hr_db_value, most * width);
    g_autoptr(GString) sql = g_string_new("INSERT INTO ");
    put_into(self, sql);
    /* As COPY does, for a column that is GENERATED ALWAYS AS IDENTITY. */
    if (self->db->dialect == HR_DB_POSTGRESQL)
        g_string_append(sql, " OVERRIDING SYSTEM VALUE");
    size_t count = 0;
    for (size_t bytes = 0, rows = 0; rows < most && bytes < ENOUGH_BYTES; rows++, ++*first) {
        g_string_append(sql, rows ? ",(" : " VALUES (");
        for (size_t i = 0; i < width; i++) {
            if (self->absent && self->absent[*first * width + i]) {
                g_string_append(sql, "DEFAULT");
            } else {
                values[count] = value_at(self, *first, i, arena);
                bytes += values[count++].text.size;
                g_string_append_c(sql, '?');
            }
            g_string_append_c(sql, i + 1 < width ? ',' : ')');
        }
    }
    if (with_clause)
        put_conflict_clause(self, sql);
    hr_db_outcome outcome;
    return hr_db_query(self->db, sql->str, values, count, &outcome, error) &&
           (!outcome.altered || hr_db_fail(error, "22", outcome.altered));
}

/* Puts `name = ?` for the keys or for the other columns, and adds their values. */
static hr_db_value *put_marks(const hr_db_insertion *self, GString *sql, size_t row, bool keys,
                              hr_db_value *values, hr_arena *arena)
{
    for (size_t i = 0, put = 0; i < width_of(self); i++) {
        if (!(keys ? is_key : is_updated)(self, self->target.columns[i]))
            continue;
        g_string_append(sql, !put++ ? "" : keys ? " AND " : ", ");
        hr_db_quote(self->db, sql, self->target.columns[i]->field.name);
        g_string_append(sql, " = ?");
        *values++ = value_at(self, row, i, arena);
    }
    return values;
}

/* For where a clause for conflicts will not do. */
static bool update_or_insert(const hr_db_insertion *self, size_t *row, hr_error *error)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_db_value *values = HR_ARENA_ARRAY(arena, hr_db_value, width_of(self)), *end = values;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "UPDATE %s SET ", self->target.table->name);
    if (updates(self))
        end = put_marks(self, sql, *row, false, end, arena);
    else
        put_assignment(self->db, sql, self->target.keys[0], "", "");
    end = put_marks(self, g_string_append(sql, " WHERE "), *row, true, end, arena);
    hr_db_outcome outcome;
    if (!hr_db_query(self->db, sql->str, values, (size_t)(end - values), &outcome, error))
        return false;
    if (outcome.changed < 0)
        return hr_db_fail(error, "0A", "the driver does not say whether an UPDATE found its row");
    if (outcome.changed == 0)
        return insert_some(self, row, *row + 1, false, error);
    ++*row;
    return true;
}

/* Such an INSERT is refused before its conflict is noticed. */
static bool lacks_required_column(const hr_db_insertion *self)
{
    const hr_db_table *table = self->target.table;
    size_t missing = 0;
    for (size_t i = 0; i < table->column_count; i++)
        missing += table->columns[i].fallback == HR_DB_NO_FALLBACK;
    for (size_t i = 0; i < width_of(self); i++)
        missing -= self->target.columns[i]->fallback == HR_DB_NO_FALLBACK;
    return missing;
}

static bool send_together(const hr_db_insertion *insertion, size_t first, size_t count,
                          hr_error *error)
{
    hr_db *db = insertion->db;
    bool plain = insertion->target.conflict == HR_DB_INSERT;
    if (plain && insertion->target.table->takes_copy && !insertion->absent) {
        g_autoptr(GString) into = g_string_new(NULL);
        put_into(insertion, into);
        db->has_rows = false;
        return db->driver->copy(db->self, into->str, insertion->target.columns, &insertion->rows,
                                first, count, error) ||
               hr_db_explain(db, error);
    }
    bool has_clause = db->dialect != HR_DB_REDSHIFT && db->dialect != HR_DB_STANDARD &&
                      !(updates(insertion) && lacks_required_column(insertion));
    for (size_t end = first + count; first < end;)
        if (!(plain || has_clause ? insert_some(insertion, &first, end, !plain, error)
                                  : update_or_insert(insertion, &first, error)))
            return false;
    return true;
}

/* The same rows with only the fields that are not `absent`. */
static hr_db_insertion without(const hr_db_insertion *self, const bool *absent, hr_arena *arena)
{
    size_t width = width_of(self), kept = 0;
    hr_field *fields, *schema = hr_db_new_schema(width, &fields, arena);
    hr_array *arrays = HR_ARENA_ARRAY(arena, hr_array, width);
    const hr_db_column **columns = HR_ARENA_ARRAY(arena, const hr_db_column *, width);
    for (size_t i = 0; i < width; i++) {
        fields[kept] = self->rows.schema->children[i];
        arrays[kept] = self->rows.array.children[i];
        columns[kept] = self->target.columns[i];
        kept += !absent[i];
    }
    schema->child_count = kept;
    hr_db_insertion narrower = {
        self->db, self->target, {schema, {self->rows.array.length, .children = arrays}}};
    narrower.target.columns = columns;
    return narrower;
}

bool hr_db_insert(const hr_db_insertion *insertion, size_t first, size_t count, hr_error *error)
{
    hr_db_dialect dialect = insertion->db->dialect;
    bool can_say_default = (dialect == HR_DB_POSTGRESQL || dialect == HR_DB_MYSQL) &&
                           insertion->target.conflict != HR_DB_UPSERT;
    if (!insertion->absent || can_say_default)
        return send_together(insertion, first, count, error);
    /* Rows keep their order, so only neighbours with the same fields go together. */
    size_t width = width_of(insertion);
    for (size_t end = first + count; first < end; first += count) {
        const bool *absent = insertion->absent + first * width;
        for (count = 1; first + count < end && memcmp(absent, absent + count * width, width) == 0;)
            count++;
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_db_insertion alike = without(insertion, absent, arena);
        if (!send_together(&alike, first, count, error))
            return false;
    }
    return true;
}
