#include "processors/records/path/formula.h"

#include "base/arena.h"
#include "base/utf8.h"
#include "expr/evaluate.h"
#include "record/cast.h"
#include "record/rows.h"
#include "record/schema.h"
#include "record/text/scalar.h"

typedef struct evaluation {
    hr_scope *scope;
    const hr_place *at;
    bool fractional; /* a field that it reads can hold fractions */
} evaluation;

const hr_node *hr_formula_of(const hr_expr *expr)
{
    const hr_node *root = expr->root;
    return root->kind == HR_NODE_CALL && root->count == 1 ? root->arguments[0].node : root;
}

static hr_column look_up(const void *owner, const char *name, hr_arena *arena)
{
    (void)arena;
    evaluation *self = (evaluation *)owner;
    return hr_name_column(self->scope, self->at, name, &self->fractional);
}

static const char *attribute_name(const void *owner, size_t index)
{
    const hr_batch *flowfiles = ((const evaluation *)owner)->scope->part->flowfiles;
    return flowfiles ? hr_batch_attribute_name(flowfiles, index) : NULL;
}

static bool has_day(const hr_field *field)
{
    return field && (field->type == HR_FIELD_DATE || field->type == HR_FIELD_TIMESTAMP);
}

/* As far as it can, it depends on the formula and the schema alone, so that batches agree. */
static hr_field result_type(const evaluation *self, const hr_node *formula, const hr_vector *vector)
{
    hr_field field = {"", HR_FIELD_STRING, true};
    if (formula->type == HR_TYPE_BOOLEAN) {
        field.type = HR_FIELD_BOOLEAN;
    } else if (formula->type == HR_TYPE_DATE || formula->type == HR_TYPE_INSTANT) {
        field = (hr_field){"", HR_FIELD_TIMESTAMP, true, true,
                           .scale = formula->type == HR_TYPE_DATE ? 3 : 9};
    } else if (formula->type == HR_TYPE_INTEGER || formula->type == HR_TYPE_NUMBER) {
        bool fractional = self->fractional && formula->type == HR_TYPE_NUMBER;
        for (size_t entry = 0; entry < vector->size; entry++)
            fractional |= vector->values[entry].kind == HR_VALUE_DECIMAL;
        field.type = fractional ? HR_FIELD_DOUBLE : HR_FIELD_INT64;
    }
    return field;
}

/* A time, or a count of milliseconds, in ISO 8601: in UTC, or else as the clocks of `zone` read. */
static hr_value time_as_text(hr_workspace *work, hr_value value, const hr_zone *zone)
{
    hr_value time = value;
    if (!hr_value_is_time(value))
        time = hr_convert(work, value, HR_TYPE_DATE);
    if (!hr_value_is_time(time))
        return value;
    hr_instant instant = hr_value_instant(time);
    instant.utc_ms += zone ? hr_zone_span_at(zone, instant.utc_ms).offset_ms : 0;
    hr_bytes text = hr_instant_format_standard(instant, work->arena);
    text.size -= zone != NULL; /* the Z */
    return hr_text_value(text);
}

/* Adds the value, or returns why it cannot. */
static const char *add_value(hr_builder *builder, hr_value value, hr_arena *arena)
{
    const hr_field *field = builder->field;
    if (value.kind == HR_VALUE_ERROR)
        return value.text;
    if (value.kind == HR_VALUE_NULL) {
        hr_builder_add_null(builder);
    } else if ((value.kind == HR_VALUE_INTEGER && field->type == HR_FIELD_INT64) ||
               (value.kind == HR_VALUE_DATE && field->scale == 3)) {
        hr_builder_add_integer(builder, value.integer);
    } else if (value.kind == HR_VALUE_DECIMAL && field->type == HR_FIELD_DOUBLE) {
        hr_builder_add_fixed(builder, &value.decimal, sizeof value.decimal);
    } else {
        hr_bytes text = hr_value_bytes(hr_value_to_text(value, arena));
        if (!hr_is_utf8(text))
            return "the result is not UTF-8 text";
        if (!hr_scalar_parse(builder, text)) {
            g_autofree char *type = hr_field_describe(field);
            return hr_arena_printf(arena, "the result %.*s does not fit %s",
                                   (int)MIN(text.size, 100), text.data, type);
        }
    }
    return NULL;
}

/* Puts the column's name, if there is one, before a cause. */
static const char *blame(const hr_field *field, const char *cause, hr_arena *arena)
{
    return field && *field->name ? hr_arena_printf(arena, "column '%s': %s", field->name, cause)
                                 : hr_arena_printf(arena, "%s", cause);
}

/* Each distinct result is converted once, and only then are they spread over the matches. */
static hr_values compute(hr_scope *scope, const hr_place *at, const hr_node *formula,
                         const hr_field *wanted)
{
    hr_arena *arena = scope->part->arena;
    g_autoptr(hr_arena) scratch = hr_arena_new(NULL);
    evaluation self = {scope, at};
    hr_expr_input input = {at->count,          look_up,       &self, scratch, scratch,
                           hr_clock_wall_ms(), attribute_name};
    g_auto(hr_workspace) work = {.arena = scratch, .now_ms = input.now_ms};
    hr_evaluator evaluator = {.input = &input, .rows = at->count, .work = &work};
    hr_vector vector = at->count
                           ? hr_evaluate_argument(&evaluator, (hr_argument){formula, HR_TYPE_ANY})
                           : (hr_vector){0};

    hr_field own = result_type(&self, formula, &vector);
    bool respell = has_day(wanted) && !(wanted->utc && own.utc);
    const hr_zone *zone = respell && !wanted->utc ? hr_zone_find(NULL, &(hr_error){0}) : NULL;
    if (respell)
        own = (hr_field){"", HR_FIELD_STRING, true};
    g_autoptr(hr_builder) builder = hr_builder_new(&own);
    const char **causes = HR_ARENA_ARRAY(scratch, const char *, vector.size);
    bool failed = false;
    for (size_t entry = 0; entry < vector.size; entry++) {
        hr_value value = vector.values[entry];
        causes[entry] =
            add_value(builder, respell ? time_as_text(&work, value, zone) : value, scratch);
        if (causes[entry]) {
            causes[entry] = blame(wanted       ? wanted
                                  : at->parent ? at->field
                                               : NULL,
                                  causes[entry], arena);
            hr_builder_add_null(builder);
            failed = true;
        }
    }
    hr_cast entries = {hr_builder_finish(builder, arena)};
    if (wanted)
        entries = hr_array_cast(&own, &entries.array, wanted, arena);

    const uint32_t *codes = vector.codes;
    if (!codes)
        codes = memset(HR_ARENA_ARRAY(scratch, uint32_t, at->count), 0, at->count * sizeof *codes);
    for (size_t match = 0; (failed || entries.causes) && match < at->count; match++) {
        const char *cause = causes[codes[match]];
        cause = cause || !entries.causes ? cause : entries.causes[codes[match]];
        if (cause)
            hr_scope_refuse(scope, at, match, cause);
    }
    const hr_field *type = wanted ? wanted : &own;
    return (hr_values){*type, hr_array_take(type, &entries.array, codes, at->count, arena)};
}

/* A formula that only names a field gives its values as they are. */
static bool is_field(hr_scope *scope, const hr_place *at, const hr_node *formula, hr_values *values)
{
    const char *name = formula->kind == HR_NODE_ATTRIBUTE ? hr_node_source(formula) : NULL;
    return name && hr_name_field(scope, at, name, values);
}

hr_values hr_formula_evaluate(hr_scope *scope, const hr_place *at, const hr_node *formula,
                              const hr_field *wanted)
{
    hr_values values;
    if (!is_field(scope, at, formula, &values))
        return compute(scope, at, formula, wanted);
    if (!wanted)
        return values;
    hr_cast cast = hr_array_cast(&values.field, &values.array, wanted, scope->part->arena);
    hr_scope_refuse_all(scope, at, cast.causes);
    return (hr_values){*wanted, cast.array};
}

bool hr_formula_keeps_type(hr_scope *scope, const hr_place *at, const hr_node *formula)
{
    if (formula->type == HR_TYPE_DATE || formula->type == HR_TYPE_INSTANT)
        return has_day(at->field);
    if (formula->kind == HR_NODE_ATTRIBUTE)
        return !is_field(scope, at, formula, &(hr_values){0});
    if (formula->kind == HR_NODE_CALL)
        return formula->function->nulls == HR_ALL_IS_PASSED && formula->type == HR_TYPE_TEXT;
    /* A constant, such as a mask, need not be of the type. */
    hr_scope trial = {scope->session, scope->part, .records.array.length = 1};
    compute(&trial, &(hr_place){at->field, .count = 1}, formula, at->field);
    return !trial.causes;
}
