#include "record/avro/program.h"

#include "record/avro/defaults.h"
#include "record/avro/resolve.h"
#include "record/schema.h"

typedef struct compiler {
    GArray *steps;
    bool is_hybrid; /* the calendar of the values in hand */
    hr_arena *arena;
    hr_error *error;
} compiler;

/* Throughout, a NULL column means that the value is skipped. */
static bool compile(compiler *c, const hr_avro_type *type, hr_avro_column *column);

static bool emit(compiler *c, hr_avro_step step)
{
    g_array_append_val(c->steps, step);
    return true;
}

static hr_avro_step *step_at(compiler *c, unsigned index)
{
    return &g_array_index(c->steps, hr_avro_step, index);
}

/* Makes an earlier step jump to the next that is emitted. */
static void land(compiler *c, unsigned from)
{
    step_at(c, from)->jump = c->steps->len - from - 1;
}

static bool mismatch(compiler *c, const hr_avro_type *type, const hr_avro_column *column)
{
    g_autofree char *stored = hr_field_describe(&type->field);
    g_autofree char *wanted = hr_field_describe(column->field);
    hr_fail(c->error, "the file's %.200s cannot be read as %.200s; change the schema to match",
            stored, wanted);
    return hr_avro_blame(column, c->error);
}

/* ---- Single values ---- */

static bool is_integer(hr_field_type type)
{
    return type >= HR_FIELD_INT8 && type <= HR_FIELD_INT64;
}

static bool is_time(hr_field_type type)
{
    return type >= HR_FIELD_DATE && type <= HR_FIELD_TIMESTAMP;
}

static hr_decimal power_of_ten(int exponent)
{
    hr_decimal power = 1;
    for (; exponent > 0; exponent--)
        power *= 10;
    return power;
}

/* For a number that has `scale` digits after its point. */
static const hr_avro_conversion *convert(compiler *c, int scale, const hr_field *to)
{
    hr_decimal low = INT64_MIN, high = INT64_MAX, factor = power_of_ten(to->scale - scale);
    if (to->type == HR_FIELD_DECIMAL) {
        high = power_of_ten(to->precision) - 1;
        low = -high;
    } else if (to->type == HR_FIELD_TIME) {
        high = 24 * 60 * 60 * power_of_ten(to->scale);
        low = 0;
    } else if (is_integer(to->type) || to->type == HR_FIELD_DATE) {
        high = INT64_MAX >> (64 - 8 * hr_field_width(to->type));
        low = -high - 1;
    }
    hr_avro_conversion *conversion = HR_ARENA_ARRAY(c->arena, hr_avro_conversion, 1);
    *conversion =
        (hr_avro_conversion){power_of_ten(scale - to->scale), low / factor, high / factor, factor};
    return conversion;
}

static bool compile_integer(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    const hr_field *from = &type->field, *to = column->field;
    int scale = 0;
    if (is_time(to->type)) {
        /* As in Avro, a plain number takes the logical type of its reader. */
        if (is_time(from->type) && (from->type != to->type || from->utc != to->utc))
            return mismatch(c, type, column);
        scale = is_time(from->type) ? from->scale : to->scale;
        column->is_hybrid = c->is_hybrid;
    } else if (to->type == HR_FIELD_BOOLEAN || to->type > HR_FIELD_DECIMAL) {
        return mismatch(c, type, column);
    }

    hr_avro_step step = {HR_AVRO_GET_INTEGER, .column = column};
    if (type->kind == HR_AVRO_UINT32)
        step.code = HR_AVRO_GET_UINT32;
    else if (to->type == HR_FIELD_INT32 || to->type == HR_FIELD_DATE)
        step.code = HR_AVRO_GET_INT32;
    else if (to->type == HR_FIELD_INT64 || (to->type == HR_FIELD_TIMESTAMP && scale == to->scale))
        step.code = HR_AVRO_GET_INT64;
    step.conversion = convert(c, scale, to);
    return emit(c, step);
}

static bool compile_bytes(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    hr_field_type from = type->field.type, to = column->field->type;
    bool fixed = type->kind == HR_AVRO_FIXED;
    hr_avro_step step = {fixed ? HR_AVRO_GET_FIXED : HR_AVRO_GET_BYTES, .size = type->count,
                         .column = column};
    if (from == HR_FIELD_DECIMAL && (to == HR_FIELD_DECIMAL || is_integer(to))) {
        step.code = fixed ? HR_AVRO_GET_FIXED_DECIMAL : HR_AVRO_GET_DECIMAL;
        step.conversion = convert(c, type->field.scale, column->field);
    } else if (to != HR_FIELD_BINARY && (to != HR_FIELD_STRING || from == HR_FIELD_DECIMAL)) {
        return mismatch(c, type, column);
    } else if (type->kind == HR_AVRO_ENUM) {
        step.code = HR_AVRO_GET_SYMBOL;
        step.symbols = hr_avro_match_symbols(type, column->declared, c->arena);
    } else if (fixed && from == HR_FIELD_STRING && to == HR_FIELD_STRING) {
        step.code = HR_AVRO_GET_UUID;
    }
    return emit(c, step);
}

static bool compile_leaf(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    static const struct {
        hr_avro_kind from;
        hr_field_type to;
        hr_avro_code code;
    } copies[] = {
        {HR_AVRO_BOOLEAN, HR_FIELD_BOOLEAN, HR_AVRO_GET_BOOLEAN},
        {HR_AVRO_FLOAT, HR_FIELD_FLOAT, HR_AVRO_GET_FLOAT},
        {HR_AVRO_FLOAT, HR_FIELD_DOUBLE, HR_AVRO_GET_FLOAT_AS_DOUBLE},
        {HR_AVRO_DOUBLE, HR_FIELD_DOUBLE, HR_AVRO_GET_DOUBLE},
    };
    if (type->kind == HR_AVRO_INT || type->kind == HR_AVRO_LONG || type->kind == HR_AVRO_UINT32)
        return compile_integer(c, type, column);
    if (type->kind >= HR_AVRO_BYTES)
        return compile_bytes(c, type, column);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++)
        if (copies[i].from == type->kind && copies[i].to == column->field->type)
            return emit(c, (hr_avro_step){copies[i].code, .column = column});
    return mismatch(c, type, column);
}

static bool skip_leaf(compiler *c, const hr_avro_type *type)
{
    switch (type->kind) {
    case HR_AVRO_INT:
    case HR_AVRO_LONG:
    case HR_AVRO_ENUM:
        return emit(c, (hr_avro_step){HR_AVRO_SKIP_INTEGER});
    case HR_AVRO_BYTES:
    case HR_AVRO_STRING:
        return emit(c, (hr_avro_step){HR_AVRO_SKIP_BYTES});
    case HR_AVRO_FIXED:
        return emit(c, (hr_avro_step){HR_AVRO_SKIP_FIXED, .size = type->count});
    case HR_AVRO_BOOLEAN:
        return emit(c, (hr_avro_step){HR_AVRO_SKIP_FIXED, .size = 1});
    default:
        return emit(
            c, (hr_avro_step){HR_AVRO_SKIP_FIXED, .size = type->kind == HR_AVRO_DOUBLE ? 8 : 4});
    }
}

/* ---- Records and arrays ---- */

static bool compile_default(compiler *c, const hr_avro_member *field, hr_avro_column *column)
{
    hr_bytes stored = hr_avro_encode_default(field, c->arena);
    if (!stored.data) {
        hr_fail(c->error, "the file does not have it, and its default, %.100s, is not of its type",
                field->fallback.data);
        return hr_avro_blame(column, c->error);
    }
    unsigned start = c->steps->len;
    emit(c, (hr_avro_step){HR_AVRO_DEFAULT, .size = stored.size, .column = column,
                           .fallback = stored.data});
    if (!compile(&(compiler){c->steps, false, c->arena, c->error}, field->type, column))
        return false;
    emit(c, (hr_avro_step){HR_AVRO_RETURN});
    land(c, start);
    return true;
}

/* Finds the child of `column` for each member, and provides for the children that are left. */
static bool match(compiler *c, const hr_avro_type *type, hr_avro_column *column,
                  hr_avro_column **targets)
{
    size_t count = column->field->child_count;
    g_autofree bool *filled = g_new0(bool, count + 1);
    hr_avro_match_fields(type, column, targets);
    for (size_t i = 0; type->kind == HR_AVRO_RECORD && i < type->count; i++)
        if (targets[i])
            filled[targets[i] - column->children] = true;
    for (size_t i = 0; i < count; i++) {
        hr_avro_column *child = &column->children[i];
        bool has_default = type->kind == HR_AVRO_RECORD && column->declared &&
                           column->declared->members[i].fallback.data;
        if (filled[i] || (!has_default && child->field->nullable))
            continue;
        if (!has_default) {
            hr_fail(c->error, "the file does not have it in every record; make it nullable or "
                              "give it a default");
            return hr_avro_blame(child, c->error);
        }
        if (!compile_default(c, &column->declared->members[i], child))
            return false;
    }
    return true;
}

static bool compile_record(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    g_autofree hr_avro_column **targets = g_new0(hr_avro_column *, type->count + 2);
    if (column && column->field->type != HR_FIELD_STRUCT)
        return mismatch(c, type, column);
    if (column && column->parent && column->parent->field->type == HR_FIELD_MAP) {
        targets[0] = &column->children[0];
        targets[1] = &column->children[1];
    } else if (column && !match(c, type, column, targets)) {
        return false;
    }
    for (size_t i = 0; i < type->count; i++)
        if (!compile(c, type->members[i].type, targets[i]))
            return false;
    return true;
}

static bool compile_array(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    if (column && column->field->type != HR_FIELD_LIST && column->field->type != type->field.type)
        return mismatch(c, type, column);
    unsigned start = c->steps->len;
    emit(c, (hr_avro_step){HR_AVRO_REPEAT, .column = column});
    if (!compile(c, type->members->type, column ? column->children : NULL))
        return false;
    emit(c, (hr_avro_step){HR_AVRO_RETURN});
    land(c, start);
    step_at(c, start)->size = type->members->type->empty ? step_at(c, start)->jump : 0;
    return true;
}

/* For a type that is neither null nor a union. */
static bool compile_value(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    if (column && hr_avro_is_choice(column)) {
        hr_avro_column *member = hr_avro_match_member(type, column);
        return member ? compile(c, type, member) : mismatch(c, type, column);
    }
    if (type->kind == HR_AVRO_RECORD)
        return compile_record(c, type, column);
    if (type->kind == HR_AVRO_ARRAY)
        return compile_array(c, type, column);
    return column ? compile_leaf(c, type, column) : skip_leaf(c, type);
}

/* ---- Unions and nulls ---- */

static void mark(compiler *c, hr_avro_column *column)
{
    if (column && column->field->nullable)
        emit(c, (hr_avro_step){HR_AVRO_MARK, .column = column});
}

/* Whether a union is wanted as a struct with a child for each member. */
static bool is_split(const hr_avro_type *type, const hr_avro_column *column)
{
    size_t choices = type->count - type->field.nullable;
    if (column->field->type != HR_FIELD_STRUCT || choices < 2 || hr_avro_is_choice(column))
        return false;
    for (size_t i = 0; i < column->field->child_count; i++) {
        const char *name = column->field->children[i].name;
        if (!g_str_has_prefix(name, "member") || !g_ascii_isdigit(name[strlen("member")]))
            return false;
    }
    return column->field->child_count > 0;
}

/* Names count only where they tell a union's records apart. */
static bool check_name(compiler *c, const hr_avro_type *type, const hr_avro_type *member,
                       const hr_avro_column *column)
{
    const hr_avro_type *wanted = column ? column->declared : NULL;
    if (type->count - type->field.nullable < 2 || member->kind != HR_AVRO_RECORD || !wanted ||
        wanted->kind != HR_AVRO_RECORD || !member->name || !wanted->name ||
        hr_avro_names_agree(member, wanted))
        return true;
    hr_fail(c->error,
            "the file's '%.200s' is not the schema's '%.200s'; add it to the union or the aliases",
            member->name, wanted->name);
    return hr_avro_blame(column, c->error);
}

/* As in Avro, a member that does not fit is an error only once a value of it turns up. */
static bool compile_union(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    g_autofree hr_avro_column **targets = g_new0(hr_avro_column *, type->count);
    bool split = column && is_split(type, column);
    bool any_fits = type->count == type->field.nullable;
    if (split && !match(c, type, column, targets))
        return false;
    emit(c, (hr_avro_step){HR_AVRO_CHOOSE, .size = type->count, .column = column});
    unsigned table = c->steps->len;
    for (size_t i = 0; i < type->count; i++)
        emit(c, (hr_avro_step){HR_AVRO_JUMP});

    g_autofree unsigned *exits = g_new0(unsigned, type->count);
    for (unsigned i = 0; i < type->count; i++) {
        const hr_avro_member *member = &type->members[i];
        unsigned start = c->steps->len;
        land(c, table + i);
        if (split && member->name)
            mark(c, column);
        if ((split || check_name(c, type, member->type, column)) &&
            compile(c, member->type, split && member->name ? targets[i] : column)) {
            any_fits |= member->name != NULL;
        } else if (member->name && type->count - type->field.nullable == 1) {
            return false;
        } else {
            g_array_set_size(c->steps, start);
            const char *reason = hr_arena_printf(c->arena, "%s", c->error->message);
            emit(c, (hr_avro_step){HR_AVRO_REFUSE, .reason = reason});
        }
        exits[i] = c->steps->len;
        emit(c, (hr_avro_step){HR_AVRO_JUMP});
    }
    for (size_t i = 0; i < type->count; i++)
        land(c, exits[i]);
    return any_fits || !column || mismatch(c, type, column);
}

/* The usual union, of null and one type, in a single step. */
static bool compile_optional(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    size_t null = type->members[1].type->kind == HR_AVRO_NULL;
    unsigned start = c->steps->len;
    emit(c, (hr_avro_step){HR_AVRO_OPTIONAL, .size = null, .column = column});
    if (!compile_value(c, type->members[!null].type, column))
        return false;
    land(c, start);
    return true;
}

static bool compile(compiler *c, const hr_avro_type *type, hr_avro_column *column)
{
    if (type->kind == HR_AVRO_NULL) {
        if (!column || column->field->nullable)
            return true;
        hr_fail(c->error, "the file has a null; make the column nullable");
        return hr_avro_blame(column, c->error);
    }
    if (type->kind != HR_AVRO_UNION) {
        mark(c, column);
        return compile_value(c, type, column);
    }
    if (type->count == 2 && type->field.nullable && column && column->field->nullable)
        return compile_optional(c, type, column);
    return compile_union(c, type, column);
}

bool hr_avro_compile(const hr_avro_type *type, bool is_hybrid, hr_avro_column *root,
                     hr_arena *arena, hr_avro_program *program, hr_error *error)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(hr_avro_step));
    compiler c = {steps, is_hybrid, arena, error};
    if (!compile_record(&c, type, root))
        return false;
    emit(&c, (hr_avro_step){HR_AVRO_RETURN});
    size_t size = steps->len * sizeof(hr_avro_step);
    program->steps = memcpy(hr_arena_alloc(arena, size), steps->data, size);
    program->cost = type->empty ? steps->len : 0;
    return true;
}
