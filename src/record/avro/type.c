#include "record/avro/type.h"

#include <glib.h>

const hr_avro_logical_type hr_avro_time_types[] = {
    {"date", HR_AVRO_INT, {.type = HR_FIELD_DATE}},
    {"time-millis", HR_AVRO_INT, {.type = HR_FIELD_TIME, .scale = 3}},
    {"time-micros", HR_AVRO_LONG, {.type = HR_FIELD_TIME, .scale = 6}},
    /* Not in the specification, which has other readers take it as a plain long. */
    {"time-nanos", HR_AVRO_LONG, {.type = HR_FIELD_TIME, .scale = 9}},
    {"timestamp-millis", HR_AVRO_LONG, {.type = HR_FIELD_TIMESTAMP, .scale = 3, .utc = true}},
    {"timestamp-micros", HR_AVRO_LONG, {.type = HR_FIELD_TIMESTAMP, .scale = 6, .utc = true}},
    {"timestamp-nanos", HR_AVRO_LONG, {.type = HR_FIELD_TIMESTAMP, .scale = 9, .utc = true}},
    {"local-timestamp-millis", HR_AVRO_LONG, {.type = HR_FIELD_TIMESTAMP, .scale = 3}},
    {"local-timestamp-micros", HR_AVRO_LONG, {.type = HR_FIELD_TIMESTAMP, .scale = 6}},
    {"local-timestamp-nanos", HR_AVRO_LONG, {.type = HR_FIELD_TIMESTAMP, .scale = 9}},
    {0},
};

/* Finds one type that holds every value of each of `fields` exactly. */
static bool widen(const hr_field *fields, size_t count, hr_field_type *wide)
{
    enum {
        INTS = 1 << HR_FIELD_INT8 | 1 << HR_FIELD_INT16 | 1 << HR_FIELD_INT32
    };
    static const struct {
        hr_field_type type;
        unsigned holds;
    } choices[] = {
        {HR_FIELD_STRING, 1 << HR_FIELD_STRING},
        {HR_FIELD_BINARY, 1 << HR_FIELD_BINARY},
        {HR_FIELD_INT64, INTS | 1 << HR_FIELD_INT64},
        {HR_FIELD_DOUBLE, INTS | 1 << HR_FIELD_FLOAT | 1 << HR_FIELD_DOUBLE},
    };
    unsigned present = 0;
    for (size_t i = 0; i < count; i++)
        present |= 1U << fields[i].type;
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        *wide = choices[i].type;
        if (!(present & ~choices[i].holds))
            return true;
    }
    return false;
}

/* Makes a union one column if it can be, and otherwise leaves it a struct of its members. */
static void merge_members(hr_avro_type *type, hr_field *children, size_t count)
{
    hr_field_type wide = HR_FIELD_STRING;
    if (count == 1) {
        type->field = children[0];
        type->levels--;
        type->fields--;
    } else if (widen(children, count, &wide)) {
        type->field = (hr_field){.type = wide};
    } else {
        for (size_t i = 0; i < count; i++)
            children[i].nullable = true;
    }
    type->field.nullable = count < type->count;
}

hr_avro_type *hr_avro_compose(hr_avro_kind kind, hr_avro_member *members, size_t count,
                              hr_arena *arena)
{
    hr_avro_type *type = HR_ARENA_ARRAY(arena, hr_avro_type, 1);
    hr_field *children = HR_ARENA_ARRAY(arena, hr_field, count);
    *type = (hr_avro_type){
        .kind = kind,
        .field.type = kind == HR_AVRO_ARRAY ? HR_FIELD_LIST : HR_FIELD_STRUCT,
        .field.name = "",
        .field.children = children,
        .count = count,
        .members = members,
        .empty = kind == HR_AVRO_RECORD,
        .levels = 1,
        .fields = 1,
    };
    for (hr_avro_member *member = members; member < members + count; member++) {
        if (kind == HR_AVRO_UNION && member->type->kind == HR_AVRO_NULL)
            continue;
        if (kind == HR_AVRO_UNION)
            member->name = hr_arena_printf(arena, "member%zu", type->field.child_count);
        hr_field *child = &children[type->field.child_count++];
        *child = member->type->field;
        child->name = member->name;
        type->empty &= member->type->empty;
        type->levels = MAX(type->levels, member->type->levels + 1);
        type->fields += member->type->fields;
        type->name_bytes += member->type->name_bytes + strlen(member->name);
    }
    if (kind == HR_AVRO_UNION)
        merge_members(type, children, type->field.child_count);
    return type;
}
