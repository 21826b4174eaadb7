#include "support/records.h"

#include "base/calendar.h"
#include "record/builder.h"

#include <float.h>
#include <math.h>

typedef struct dice {
    GRand *random;
    const record_limits *limits;
    hr_arena *arena;
    uint32_t style; /* decides, for each field, how its values vary */
} dice;

static int roll(const dice *with, int sides)
{
    return g_rand_int_range(with->random, 0, sides);
}

static hr_field random_field(const dice *with, const char *name, int depth);

static hr_field random_struct(const dice *with, const char *name, int depth)
{
    size_t count = 1 + (size_t)roll(with, depth ? 3 : 8);
    hr_field *children = HR_ARENA_ARRAY(with->arena, hr_field, count);
    for (size_t i = 0; i < count; i++)
        children[i] = random_field(with, hr_arena_printf(with->arena, "c%zu", i), depth + 1);
    return (hr_field){name, HR_FIELD_STRUCT, .children = children, .child_count = count};
}

static hr_field *random_entries(const dice *with, int depth)
{
    hr_field *fields = HR_ARENA_ARRAY(with->arena, hr_field, 3);
    fields[0] = (hr_field){"entries", HR_FIELD_STRUCT, .children = fields + 1, .child_count = 2};
    fields[1] = (hr_field){"key", with->limits->string_keys || roll(with, 2) ? HR_FIELD_STRING
                                                                             : HR_FIELD_INT32};
    fields[2] = random_field(with, "value", depth + 1);
    return fields;
}

static hr_field random_field(const dice *with, const char *name, int depth)
{
    hr_field field = {name};
    do
        field.type = (hr_field_type)roll(with, depth > 3 ? HR_FIELD_LIST : HR_FIELD_STRUCT + 1);
    while (with->limits->without & FIELD_BIT(field.type));
    if (field.type == HR_FIELD_STRUCT) {
        field = random_struct(with, name, depth);
    } else if (field.type == HR_FIELD_LIST) {
        hr_field *item = HR_ARENA_ARRAY(with->arena, hr_field, 1);
        *item = random_field(with, "item", depth + 1);
        field.children = item;
        field.child_count = 1;
    } else if (field.type == HR_FIELD_MAP) {
        field.children = random_entries(with, depth);
        field.child_count = 1;
    } else if (field.type == HR_FIELD_DECIMAL) {
        field.precision = (uint8_t)(1 + roll(with, HR_MAX_DECIMAL_DIGITS));
        field.scale = (uint8_t)roll(with, field.precision + 1);
    } else if (field.type == HR_FIELD_TIME || field.type == HR_FIELD_TIMESTAMP) {
        field.scale = (uint8_t)(3 + 3 * roll(with, field.type == HR_FIELD_TIME ? 2 : 3));
        field.utc = field.type == HR_FIELD_TIMESTAMP && roll(with, 2);
    }
    field.nullable = roll(with, 3);
    return field;
}

const hr_field *random_schema(GRand *random, const record_limits *limits, hr_arena *arena)
{
    hr_field *schema = HR_ARENA_ARRAY(arena, hr_field, 1);
    *schema = random_struct(&(dice){random, limits, arena}, "record", 0);
    return schema;
}

static int64_t random_integer(const dice *with, uint32_t style, size_t row)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX,
                                       -1,        0,         127,       -128};
    uint64_t bits = (uint64_t)g_rand_int(with->random) << 32;
    bits |= g_rand_int(with->random);
    switch (style % 6) {
    case 0:
        return roll(with, 4);
    case 1:
        return (int64_t)row * 3 - 100;
    case 2:
        return (int64_t)row / 50;
    case 3:
        return roll(with, 50) ? roll(with, 1000) : (int64_t)bits;
    case 4:
        return extremes[roll(with, G_N_ELEMENTS(extremes))];
    default:
        return (int64_t)bits >> roll(with, 64);
    }
}

static int64_t within(int64_t value, int64_t low, int64_t high)
{
    return value >= low && value <= high ? value : low + hr_floor_remainder(value, high - low + 1);
}

static double random_real(const dice *with, int64_t integer)
{
    static const double special[] = {-0.0, 0.1, 1e-7, FLT_MIN, FLT_MAX, INFINITY, -INFINITY, NAN};
    if (roll(with, 20) == 0)
        return special[roll(with, G_N_ELEMENTS(special) - (with->limits->finite ? 3 : 0))];
    return (double)integer / 7;
}

static void add_text(hr_builder *builder, int64_t integer)
{
    static const char *const parts[] = {"a",    "Zürich", ",",   "\"",   "\n", " ", "\\",   "\t",
                                        "日本", "😀",      "007", "null", "\r", ";", "\x01", "x y"};
    for (uint64_t rest = (uint64_t)integer; rest; rest /= G_N_ELEMENTS(parts)) {
        hr_bytes part = hr_bytes_of(parts[rest % G_N_ELEMENTS(parts)]);
        hr_put_raw(&builder->values, part.data, part.size);
        if (builder->field->type == HR_FIELD_BINARY)
            hr_put_raw(&builder->values, &rest, 1);
    }
    hr_builder_end_bytes(builder);
}

static void add_value(const dice *with, hr_builder *builder, uint32_t style);

static void add_nested(const dice *with, hr_builder *builder, uint32_t style)
{
    hr_field_type type = builder->field->type;
    for (size_t i = 0; type == HR_FIELD_STRUCT && i < builder->field->child_count; i++)
        add_value(with, &builder->children[i], (style * 2654435761U + (uint32_t)i * 40503U) >> 3);
    for (int left = type == HR_FIELD_STRUCT ? 0 : roll(with, 4); left > 0; left--) {
        hr_builder *item = builder->children;
        if (type == HR_FIELD_LIST) {
            add_value(with, item, style / 7);
            continue;
        }
        if (item->children->field->type == HR_FIELD_STRING)
            add_text(item->children, left);
        else
            hr_builder_add_integer(item->children, left);
        add_value(with, item->children + 1, style / 7);
        hr_builder_end_struct(item);
    }
    (type == HR_FIELD_STRUCT ? hr_builder_end_struct : hr_builder_end_list)(builder);
}

static void add_value(const dice *with, hr_builder *builder, uint32_t style)
{
    static const int null_percents[] = {0, 10, 50, 10, 100};
    const hr_field *field = builder->field;
    int64_t integer = random_integer(with, style, builder->length);
    int64_t units_per_ms = field->scale == 9 ? 1000000 : field->scale == 6 ? 1000 : 1;
    if (field->nullable &&
        roll(with, 100) < null_percents[style / 6 % G_N_ELEMENTS(null_percents)]) {
        hr_builder_add_null(builder);
    } else if (field->type >= HR_FIELD_LIST) {
        add_nested(with, builder, style);
    } else if (field->type >= HR_FIELD_STRING) {
        add_text(builder, integer);
    } else if (field->type == HR_FIELD_BOOLEAN) {
        hr_builder_add_boolean(builder, integer & 1);
    } else if (field->type == HR_FIELD_FLOAT) {
        hr_builder_add_fixed(builder, &(float){(float)random_real(with, integer)}, sizeof(float));
    } else if (field->type == HR_FIELD_DOUBLE) {
        hr_builder_add_fixed(builder, &(double){random_real(with, integer)}, sizeof(double));
    } else if (field->type == HR_FIELD_DECIMAL) {
        hr_decimal limit = 1;
        for (int i = 0; i < field->precision; i++)
            limit *= 10;
        hr_builder_add_fixed(
            builder,
            &(hr_decimal){(hr_decimal)integer * (integer | 1) % limit * (integer < 0 ? -1 : 1)},
            sizeof limit);
    } else if (field->type == HR_FIELD_DATE) {
        hr_builder_add_integer(
            builder, within(integer, HR_FIRST_TIME_MS / HR_DAY_MS, HR_LAST_TIME_MS / HR_DAY_MS));
    } else if (field->type == HR_FIELD_TIME) {
        hr_builder_add_integer(builder, within(integer, 0, HR_DAY_MS * units_per_ms - 1));
    } else if (field->type == HR_FIELD_TIMESTAMP) {
        hr_builder_add_integer(builder, field->scale == 9
                                            ? integer / 2
                                            : within(integer, HR_FIRST_TIME_MS * units_per_ms,
                                                     HR_LAST_TIME_MS * units_per_ms));
    } else {
        hr_builder_add_integer(builder, integer);
    }
}

hr_array random_records(GRand *random, const record_limits *limits, const hr_field *schema,
                        size_t rows, hr_arena *arena)
{
    dice with = {random, limits, arena, g_rand_int(random)};
    g_autoptr(hr_builder) builder = hr_builder_new(schema);
    for (size_t row = 0; row < rows; row++)
        add_nested(&with, builder, with.style);
    return hr_builder_finish(builder, arena);
}
