#include "clients/sql/fit.h"

#include "clients/sql/cells.h"
#include "clients/sql/postgres_values.h"
#include "record/cast.h"
#include "record/rows.h"
#include "record/text/moment.h"
#include "record/text/number.h"
#include "record/text/scalar.h"

typedef struct fitting {
    hr_db_dialect dialect;
    const hr_db_column *column;
    const hr_zone *zone;
    hr_arena *arena;
    hr_field field;
    hr_array array;
    hr_bytes *verbatim; /* NULL; or for each row, missing or what to send in its place */
    const char **causes;
} fitting;

static const hr_field strings = {"", HR_FIELD_STRING, true};

static void refuse(const fitting *self, size_t row, const char *cause)
{
    if (!self->causes[row])
        self->causes[row] = cause;
}

/* ---- Second chances, for what a plain cast refuses ---- */

static bool parse_in_zone(hr_builder *builder, hr_bytes text, const hr_zone *zone)
{
    hr_field field = *builder->field;
    hr_moment moment;
    int64_t value;
    if (!hr_moment_scan(text, &moment) || moment.expanded_year)
        return false;
    field.utc = moment.has_offset;
    if (!hr_moment_to_field(&moment, &field, &value))
        return false;
    int64_t in_ms = field.scale == 3 ? 1 : field.scale == 6 ? 1000 : 1000000;
    int64_t ms = hr_floor_divide(value, in_ms), shift_ms = 0;
    if (builder->field->utc && !moment.has_offset)
        shift_ms = hr_zone_to_utc(zone, ms) - ms;
    if (!builder->field->utc && moment.has_offset)
        shift_ms = hr_zone_span_at(zone, ms).offset_ms;
    if (__builtin_add_overflow(value, shift_ms * in_ms, &value))
        return false;
    hr_builder_add_integer(builder, value);
    return true;
}

static bool parse_again(const fitting *self, hr_builder *builder, hr_bytes text)
{
    hr_field_type type = self->field.type;
    bool truth;
    if (type == HR_FIELD_TIMESTAMP && self->zone)
        return parse_in_zone(builder, text, self->zone);
    /* MySQL's boolean is an integer. */
    if (type <= HR_FIELD_INT64 && hr_scan_boolean(text, &truth))
        text = hr_bytes_of(truth ? "1" : "0");
    return type < HR_FIELD_STRING && hr_db_parse_plain(builder, text);
}

/* What a query gives as strings for want of a value of the type, so that it can be loaded again. */
static bool only_the_database_knows(const fitting *self, hr_bytes text)
{
    const char *pattern = NULL;
    hr_field_type type = self->field.type;
    bool dated = type == HR_FIELD_DATE || type == HR_FIELD_TIMESTAMP;
    if (self->dialect == HR_DB_MYSQL) {
        if (dated)
            pattern = "^\\d{4}-(00-\\d\\d|\\d\\d-00)( [\\d:.]+)?$";
        if (type == HR_FIELD_TIME)
            pattern = "^(-\\d+|2[4-9]|[3-9]\\d|\\d{3}):\\d\\d:\\d\\d(\\.\\d{1,6})?$";
    } else if (self->dialect == HR_DB_POSTGRESQL) {
        static const char *const patterns[HR_FIELD_STRUCT + 1] = {
            [HR_FIELD_DECIMAL] = "^NaN$",
            [HR_FIELD_TIME] = "^24:00:00$",
            [HR_FIELD_LIST] = "^(\\[.*\\]=)?\\{",
        };
        pattern = dated ? "^-?infinity$|^\\d{4}-[\\d :.+-]+ BC$|^\\d{5,}-\\d\\d-" : patterns[type];
    }
    return pattern && g_regex_match_simple(pattern, hr_arena_copy(self->arena, text).data, 0, 0);
}

static const char *with_advice(const fitting *self, const char *cause, hr_bytes text)
{
    hr_moment moment;
    if (!self->field.utc || self->zone || !hr_moment_scan(text, &moment) || moment.has_offset)
        return cause;
    return hr_arena_printf(self->arena, "%s; it has no zone, so set time_zone", cause);
}

static void mend(fitting *self, const hr_array *texts, const char *const *causes, bool every_row)
{
    g_autoptr(hr_builder) builder = hr_builder_new(&self->field);
    for (size_t row = 0; row < texts->length; row++) {
        const char *cause = causes ? causes[row] : NULL;
        hr_bytes text = hr_array_bytes(texts, row);
        bool again = (cause || every_row) && !hr_array_is_null(texts, row);
        if (again && parse_again(self, builder, text))
            continue;
        hr_builder_add_rows(builder, &self->array, row, 1);
        if (cause && again && only_the_database_knows(self, text)) {
            if (!self->verbatim)
                self->verbatim = memset(HR_ARENA_ARRAY(self->arena, hr_bytes, texts->length), 0,
                                        texts->length * sizeof(hr_bytes));
            self->verbatim[row] = text;
        } else if (cause) {
            refuse(self, row, with_advice(self, cause, text));
        }
    }
    self->array = hr_builder_finish(builder, self->arena);
}

/* ---- Limits that are narrower than the type ---- */

static size_t count_characters(hr_bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

static bool has_too_many_digits(hr_bytes text, int most)
{
    hr_numeral number;
    hr_decimal whole;
    if (!hr_numeral_scan(text, &number) || number.count <= most)
        return false;
    return number.point || number.scientific ||
           !hr_numeral_to_decimal(&number, HR_MAX_DECIMAL_DIGITS, 0, &whole) ||
           whole != (int64_t)whole;
}

/* What the value has too much of, or NULL. */
static const char *excess(const fitting *self, const hr_field *field, const hr_array *array,
                          size_t row)
{
    const hr_db_column *column = self->column;
    const char *found = NULL;
    if (hr_array_is_null(array, row))
        return NULL;
    if (field->type == HR_FIELD_LIST) {
        for (int32_t i = array->offsets[row]; !found && i < array->offsets[row + 1]; i++)
            found = excess(self, field->children, array->children, (size_t)i);
    } else if (field->type == HR_FIELD_TIME || field->type == HR_FIELD_TIMESTAMP) {
        int64_t unit = 1;
        for (int digit = column->fraction_digits; digit < field->scale; digit++)
            unit *= 10;
        if (((const int64_t *)array->values)[row] % unit)
            found = "digits of a second";
    } else if (column->digits) {
        if (has_too_many_digits(hr_db_value_at(field, array, row, self->arena).text,
                                column->digits))
            found = "digits";
    } else if (field->type == HR_FIELD_STRING && column->length) {
        /* Even a strict server drops blanks that are over the limit. Redshift counts bytes. */
        hr_bytes text = hr_array_bytes(array, row);
        if (text.size > (size_t)column->length &&
            (self->dialect == HR_DB_REDSHIFT || count_characters(text) > (size_t)column->length))
            found = "characters";
    }
    return found;
}

static void check_limits(const fitting *self)
{
    const hr_db_column *column = self->column;
    const hr_field *leaf = self->field.child_count ? self->field.children : &self->field;
    bool timed = leaf->type == HR_FIELD_TIME || leaf->type == HR_FIELD_TIMESTAMP;
    if (timed ? column->fraction_digits >= leaf->scale : !column->length && !column->digits)
        return;
    for (size_t row = 0; row < self->array.length; row++) {
        const char *what = excess(self, &self->field, &self->array, row);
        if (what)
            refuse(self, row,
                   hr_arena_printf(self->arena, "column '%s': the value has more %s than %s keeps",
                                   column->field.name, what, column->declared));
    }
}

static void spell_out(fitting *self)
{
    g_autoptr(hr_builder) builder = hr_builder_new(&strings);
    self->field.utc &= self->dialect != HR_DB_MYSQL; /* whose session is in UTC */
    for (size_t row = 0; row < self->array.length; row++) {
        if (self->verbatim && self->verbatim[row].data) {
            hr_builder_add_bytes(builder, self->verbatim[row]);
        } else if (hr_array_is_null(&self->array, row)) {
            hr_builder_add_null(builder);
        } else {
            hr_postgres_spell(&builder->values, &self->field, &self->array, row);
            hr_builder_end_bytes(builder);
        }
    }
    self->field = strings;
    self->array = hr_builder_finish(builder, self->arena);
}

void hr_db_fit(hr_db_dialect dialect, const hr_db_column *column, const hr_zone *zone,
               hr_field *field, hr_array *array, const char **causes, hr_arena *arena)
{
    /* A column of SQLite's may have no type. */
    if (!*column->declared && field->type < HR_FIELD_LIST)
        return;
    fitting self = {dialect, column, zone, arena, column->field, .causes = causes};
    hr_cast cast = hr_array_cast(field, array, &self.field, arena);
    self.array = cast.array;
    bool changes_zone = zone && self.field.type == HR_FIELD_TIMESTAMP &&
                        (field->type != HR_FIELD_TIMESTAMP || field->utc != self.field.utc);
    if (field->type == HR_FIELD_BINARY) {
        for (size_t row = 0; cast.causes && row < array->length; row++)
            refuse(&self, row, cast.causes[row]);
    } else if (cast.causes || changes_zone) {
        hr_array texts = hr_array_cast(field, array, &strings, arena).array;
        mend(&self, &texts, cast.causes, changes_zone);
    }
    check_limits(&self);
    if (self.verbatim || self.field.type == HR_FIELD_LIST)
        spell_out(&self);
    *field = self.field;
    *array = self.array;
}
