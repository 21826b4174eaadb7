#include "record/cast.h"

#include <glib.h>

/* Of an integer or a decimal: the most digits before the point. */
static int whole_digits(const hr_field *field)
{
    static const int digits[] = {
        [HR_FIELD_INT8] = 3, [HR_FIELD_INT16] = 5, [HR_FIELD_INT32] = 10, [HR_FIELD_INT64] = 19};
    return field->type == HR_FIELD_DECIMAL ? field->precision - field->scale : digits[field->type];
}

/* In this and the next, the type of `low` does not come after that of `high`. */
static hr_field merge_numbers(const hr_field *low, const hr_field *high)
{
    if (high->type <= HR_FIELD_INT64 || (high->type == HR_FIELD_FLOAT && low->type == high->type))
        return (hr_field){.type = high->type};
    if (high->type != HR_FIELD_DECIMAL)
        return (hr_field){.type = HR_FIELD_DOUBLE};
    if (low->type == HR_FIELD_FLOAT || low->type == HR_FIELD_DOUBLE)
        return (hr_field){.type = high->precision <= DBL_DIG ? HR_FIELD_DOUBLE : HR_FIELD_STRING};
    int scale = MAX(low->type == HR_FIELD_DECIMAL ? low->scale : 0, high->scale);
    int precision = MAX(whole_digits(low), whole_digits(high)) + scale;
    if (precision > HR_MAX_DECIMAL_DIGITS)
        return (hr_field){.type = HR_FIELD_STRING};
    return (hr_field){.type = HR_FIELD_DECIMAL, .precision = precision, .scale = scale};
}

static hr_field merge_scalars(const hr_field *low, const hr_field *high)
{
    if (low->type >= HR_FIELD_INT8 && high->type <= HR_FIELD_DECIMAL)
        return merge_numbers(low, high);
    if (low->type == HR_FIELD_DATE && high->type == HR_FIELD_TIMESTAMP && !high->utc)
        return *high;
    if (low->type == high->type && low->utc == high->utc)
        return low->scale > high->scale ? *low : *high;
    return (hr_field){.type = HR_FIELD_STRING};
}

static hr_field merge_structs(const hr_field *a, const hr_field *b, hr_arena *arena)
{
    hr_field *children = HR_ARENA_ARRAY(arena, hr_field, a->child_count + b->child_count);
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < b->child_count; i++)
        g_hash_table_insert(unmatched, (void *)b->children[i].name, (void *)&b->children[i]);
    size_t count = 0;
    for (; count < a->child_count; count++) {
        const hr_field *child = &a->children[count];
        const hr_field *other = g_hash_table_lookup(unmatched, child->name);
        children[count] = other ? hr_field_merge(child, other, arena) : *child;
        children[count].nullable |= !other;
        g_hash_table_remove(unmatched, child->name);
    }
    for (size_t i = 0; i < b->child_count; i++) {
        if (g_hash_table_remove(unmatched, b->children[i].name)) {
            children[count] = b->children[i];
            children[count++].nullable = true;
        }
    }
    return (hr_field){.type = HR_FIELD_STRUCT, .children = children, .child_count = count};
}

static hr_field merge_lists(const hr_field *a, const hr_field *b, hr_arena *arena)
{
    hr_field *item = HR_ARENA_ARRAY(arena, hr_field, 1);
    if (a->type == HR_FIELD_LIST) {
        *item = hr_field_merge(a->children, b->children, arena);
    } else {
        hr_field *pair = HR_ARENA_ARRAY(arena, hr_field, 2);
        for (size_t i = 0; i < 2; i++)
            pair[i] = hr_field_merge(&a->children->children[i], &b->children->children[i], arena);
        *item = *a->children;
        item->children = pair;
    }
    return (hr_field){.type = a->type, .children = item, .child_count = 1};
}

hr_field hr_field_merge(const hr_field *a, const hr_field *b, hr_arena *arena)
{
    hr_field merged;
    if (a->type != b->type || a->type < HR_FIELD_LIST)
        merged = a->type <= b->type ? merge_scalars(a, b) : merge_scalars(b, a);
    else
        merged = a->type == HR_FIELD_STRUCT ? merge_structs(a, b, arena) : merge_lists(a, b, arena);
    merged.name = a->name;
    merged.nullable = a->nullable || b->nullable;
    return merged;
}
