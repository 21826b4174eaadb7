#include "record/avro/resolve.h"

void hr_avro_declare(hr_avro_column *column, const hr_avro_type *wanted)
{
    bool is_union = wanted->kind == HR_AVRO_UNION;
    bool is_optional = is_union && wanted->count - wanted->field.nullable == 1;
    column->declared = wanted;
    if (!is_optional && column->field->child_count == 0)
        return;
    for (size_t i = 0, child = 0; i < wanted->count; i++) {
        const hr_avro_type *member = wanted->members[i].type;
        if (!is_union || member->kind != HR_AVRO_NULL)
            hr_avro_declare(is_optional ? column : &column->children[child++], member);
    }
}

/* Takes the first unmatched member that has the name. `next` links those of one name. */
static bool claim(GHashTable *first, const hr_avro_member **next, const hr_avro_type *stored,
                  const char *name, hr_avro_column *child, hr_avro_column **targets)
{
    const hr_avro_member *member = g_hash_table_lookup(first, name);
    if (!member)
        return false;
    targets[member - stored->members] = child;
    g_hash_table_insert(first, (char *)name, (void *)next[member - stored->members]);
    return true;
}

void hr_avro_match_fields(const hr_avro_type *stored, hr_avro_column *column,
                          hr_avro_column **targets)
{
    size_t count = column->field->child_count;
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree const hr_avro_member **next = g_new0(const hr_avro_member *, stored->count + 1);
    g_autofree bool *named = g_new0(bool, count + 1);
    for (size_t i = stored->count; i-- > 0;) {
        char *name = (char *)stored->members[i].name;
        if (name) {
            next[i] = g_hash_table_lookup(first, name);
            g_hash_table_insert(first, name, (void *)&stored->members[i]);
        }
    }
    for (size_t i = 0; i < count; i++)
        named[i] = claim(first, next, stored, column->field->children[i].name, &column->children[i],
                         targets);
    for (size_t i = 0; column->declared && i < count; i++)
        for (const char *const *alias = column->declared->members[i].aliases;
             !named[i] && alias && *alias; alias++)
            named[i] = claim(first, next, stored, *alias, &column->children[i], targets);
}

bool hr_avro_is_choice(const hr_avro_column *column)
{
    return column->declared && column->declared->kind == HR_AVRO_UNION &&
           column->field->type == HR_FIELD_STRUCT;
}

static const char *short_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

bool hr_avro_names_agree(const hr_avro_type *stored, const hr_avro_type *wanted)
{
    const char *name = short_name(stored->name);
    for (const char *const *alias = wanted->aliases; alias && *alias; alias++)
        if (g_str_equal(name, short_name(*alias)))
            return true;
    return g_str_equal(name, short_name(wanted->name));
}

typedef enum likeness {
    UNLIKE,
    PROMOTED,
    RENAMED,
    SAME,
} likeness;

static likeness compare(const hr_avro_type *stored, const hr_avro_type *wanted)
{
    hr_avro_kind from = stored->kind, to = wanted->kind;
    if (from != to) {
        bool widens = from >= HR_AVRO_INT && from < to && to <= HR_AVRO_DOUBLE;
        bool recodes = MIN(from, to) == HR_AVRO_BYTES && MAX(from, to) == HR_AVRO_STRING;
        return widens || recodes ? PROMOTED : UNLIKE;
    }
    if (from == HR_AVRO_ARRAY)
        return stored->field.type == wanted->field.type ? SAME : UNLIKE;
    if (g_strcmp0(stored->name, wanted->name) == 0)
        return SAME;
    return stored->name && hr_avro_names_agree(stored, wanted) ? RENAMED : UNLIKE;
}

hr_avro_column *hr_avro_match_member(const hr_avro_type *stored, hr_avro_column *column)
{
    hr_avro_column *best = NULL;
    likeness closest = UNLIKE;
    for (size_t i = 0; i < column->field->child_count; i++) {
        likeness found = compare(stored, column->children[i].declared);
        if (found > closest) {
            closest = found;
            best = &column->children[i];
        }
    }
    return best;
}

const hr_bytes *hr_avro_match_symbols(const hr_avro_type *stored, const hr_avro_type *wanted,
                                      hr_arena *arena)
{
    if (!wanted || wanted->kind != HR_AVRO_ENUM)
        return stored->symbols;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < wanted->count; i++)
        g_hash_table_add(known, (char *)wanted->symbols[i].data);
    hr_bytes other = wanted->other_symbol;
    if (other.data && !g_hash_table_contains(known, other.data))
        other = (hr_bytes){0};
    hr_bytes *symbols = HR_ARENA_ARRAY(arena, hr_bytes, stored->count);
    for (size_t i = 0; i < stored->count; i++)
        symbols[i] =
            g_hash_table_contains(known, stored->symbols[i].data) ? stored->symbols[i] : other;
    return symbols;
}
