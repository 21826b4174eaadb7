/* Loading a batch, and finding the rows of it that the database refuses. */
#include "clients/sql/cells.h"
#include "clients/sql/connection.h"
#include "clients/sql/fit.h"
#include "clients/sql/insert.h"
#include "record/rows.h"

typedef struct loading {
    hr_db_insertion insertion;
    hr_arena *arena;
    const char **causes;       /* for each of the caller's rows */
    const uint32_t *originals; /* for each row that is sent, which of those it is */
    const hr_array *absent;    /* the caller's */
    size_t *fields;            /* for each field that is sent, which of the caller's it is */
} loading;

static bool run(const loading *self, const char *sql, hr_error *error)
{
    return hr_db_execute(self->insertion.db, sql, NULL, 0, error);
}

static void refuse(const loading *self, size_t row, const char *cause)
{
    self->insertion.db->has_refused = true;
    self->causes[self->originals[row]] = hr_arena_printf(self->arena, "%s", cause);
}

/* Sends all of the rows or none. Only with none is the code HR_DB_BAD_ROW. */
static bool attempt(const loading *self, size_t first, size_t count, hr_error *error)
{
    if (!run(self, "SAVEPOINT headrace", error))
        return false;
    if (hr_db_insert(&self->insertion, first, count, error) &&
        run(self, "RELEASE SAVEPOINT headrace", error))
        return true;
    if (error->code != HR_DB_BAD_ROW)
        return false;
    hr_error refusal = *error;
    if (!run(self, "ROLLBACK TO SAVEPOINT headrace", error))
        return hr_fail(error, "%s, and then %s", refusal.message, error->message);
    if (run(self, "RELEASE SAVEPOINT headrace", error))
        *error = refusal;
    return false;
}

/* The step halves at each failure and doubles at each success, so that a lone bad row costs a few
 * dozen attempts and a run of them costs one each. It also parts two rows that have one key, which
 * PostgreSQL will not upsert together. */
static bool send_with_savepoints(const loading *self, size_t count, hr_error *error)
{
    for (size_t first = 0, step = count; first < count;) {
        step = MIN(step, count - first);
        if (attempt(self, first, step, error)) {
            first += step;
            step *= 2;
        } else if (error->code != HR_DB_BAD_ROW) {
            return false;
        } else if (step > 1) {
            step /= 2;
        } else {
            refuse(self, first++, error->message);
        }
    }
    return true;
}

/* In standard SQL a statement that fails undoes only itself. Where it spoils the transaction, as in
 * PostgreSQL, the next one fails too, and so must one that follows the last. */
static bool send_one_by_one(const loading *self, size_t count, hr_error *error)
{
    const char *probe = hr_arena_printf(self->arena, "SELECT * FROM %s WHERE 1 = 0",
                                        self->insertion.target.table->name);
    for (size_t row = 0; row < count; row++) {
        if (hr_db_insert(&self->insertion, row, 1, error))
            continue;
        if (error->code != HR_DB_BAD_ROW)
            return false;
        refuse(self, row, error->message);
        if (!run(self, probe, error))
            return false;
    }
    return true;
}

static bool send_rows(const loading *self, hr_error *error)
{
    size_t count = self->insertion.rows.array.length;
    hr_db_dialect dialect = self->insertion.db->dialect;
    if (!count)
        return true;
    if (dialect == HR_DB_STANDARD)
        return send_one_by_one(self, count, error);
    /* Redshift has no savepoints, but it also enforces no constraint that the rows have not passed.
     */
    if (dialect == HR_DB_REDSHIFT || self->insertion.db->hopeful)
        return hr_db_insert(&self->insertion, 0, count, error);
    return send_with_savepoints(self, count, error);
}

/* Keeps the fields that have a column, made to fit it. */
static void fit_columns(loading *self, const hr_db_target *target, const hr_db_rows *rows)
{
    size_t width = rows->schema->child_count, kept = 0;
    hr_field *fields, *schema = hr_db_new_schema(width, &fields, self->arena);
    hr_array *arrays = HR_ARENA_ARRAY(self->arena, hr_array, width);
    const hr_db_column **columns = HR_ARENA_ARRAY(self->arena, const hr_db_column *, width);
    self->fields = HR_ARENA_ARRAY(self->arena, size_t, width);
    for (size_t i = 0; i < width; i++) {
        if (!(columns[kept] = target->columns[i]))
            continue;
        self->fields[kept] = i;
        fields[kept] = rows->schema->children[i];
        arrays[kept] = rows->array.children[i];
        hr_db_fit(self->insertion.db->dialect, columns[kept], target->zone, &fields[kept],
                  &arrays[kept], self->causes, self->arena);
        kept++;
    }
    schema->child_count = kept;
    self->insertion.target.columns = columns;
    self->insertion.rows = (hr_db_rows){schema, {rows->array.length, .children = arrays}};
}

static bool lacks(const loading *self, size_t row, size_t field)
{
    return hr_db_is_absent(self->absent, row, self->fields[field]);
}

/* Why the row cannot be loaded with the fields that it has, or NULL. */
static const char *shortcoming(const loading *self, size_t row)
{
    const hr_db_target *target = &self->insertion.target;
    size_t width = self->insertion.rows.schema->child_count, first = 0;
    while (first < width && lacks(self, row, first))
        first++;
    if (first == width)
        return hr_arena_printf(self->arena, "no field is a column of %s", target->table->name);
    for (size_t key = 0; key < target->key_count; key++) {
        size_t i = 0;
        while (i < width && target->columns[i] != target->keys[key])
            i++;
        if (i == width || lacks(self, row, i))
            return hr_arena_printf(self->arena, "the record has no field for the key '%s'",
                                   target->keys[key]->field.name);
    }
    return NULL;
}

/* Where a null does the same, a field counts as present, so that its rows can go together. */
static const bool *find_absent(const loading *self)
{
    const hr_db_target *target = &self->insertion.target;
    size_t width = self->insertion.rows.schema->child_count;
    size_t count = self->insertion.rows.array.length;
    if (!self->absent || !self->absent->offsets[self->absent->length])
        return NULL;
    bool *absent = HR_ARENA_ARRAY(self->arena, bool, (count * width)), *next = absent, any = false;
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < width; i++) {
            *next =
                lacks(self, self->originals[row], i) &&
                (target->conflict == HR_DB_UPSERT || target->columns[i]->fallback != HR_DB_NULL);
            any |= *next++;
        }
    }
    return any ? absent : NULL;
}

bool hr_db_load(hr_db *db, const hr_db_target *target, const hr_db_rows *rows,
                const hr_array *absent, hr_arena *arena, const char **causes, hr_error *error)
{
    size_t count = rows->array.length, fitting = 0;
    uint32_t *originals = HR_ARENA_ARRAY(arena, uint32_t, count);
    loading self = {{db, *target}, arena, causes, originals, absent};
    fit_columns(&self, target, rows);
    const char *cause = NULL;
    for (size_t row = 0; row < count; row++) {
        if (!row || absent)
            cause = shortcoming(&self, row);
        if (!causes[row])
            causes[row] = cause;
        if (!causes[row])
            originals[fitting++] = (uint32_t)row;
    }
    hr_db_rows *sent = &self.insertion.rows;
    if (fitting < count)
        sent->array = hr_array_take(sent->schema, &sent->array, originals, fitting, arena);
    self.insertion.absent = find_absent(&self);
    return send_rows(&self, error);
}

bool hr_db_load_all(hr_db *db, const hr_db_target *target, bool (*load)(void *, hr_error *),
                    void *owner, hr_error *error)
{
    /* A constraint that waited for the commit could not be traced to its row. */
    if (db->dialect == HR_DB_POSTGRESQL &&
        !hr_db_execute(db, "SET CONSTRAINTS ALL IMMEDIATE", NULL, 0, error))
        return false;
    bool worth_hoping =
        target->table->takes_copy && target->conflict == HR_DB_INSERT && !db->has_refused;
    db->has_refused = false;
    if (!worth_hoping)
        return load(owner, error);

    /* One COPY for all the batches never leaves the server waiting. */
    if (!hr_db_execute(db, "SAVEPOINT headrace_all", NULL, 0, error))
        return false;
    db->hopeful = true;
    bool loaded =
        load(owner, error) && hr_db_execute(db, "RELEASE SAVEPOINT headrace_all", NULL, 0, error);
    db->hopeful = false;
    return loaded ||
           (hr_db_execute(db, "ROLLBACK TO SAVEPOINT headrace_all", NULL, 0, &(hr_error){0}) &&
            load(owner, error));
}
