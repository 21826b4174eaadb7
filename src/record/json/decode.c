#include "record/json/decode.h"

#include "record/format.h"
#include "record/json/encode.h"
#include "record/schema.h"
#include "record/text/scalar.h"

#include <xxhash.h>

typedef struct column {
    hr_builder *builder;
    hr_json_kind kind; /* in a given schema, HR_JSON_NUMBER is any scalar but a string */
    hr_guess guess;
    bool wanted_as_text;
    size_t null_bytes;
    struct column *parent, *children;
    /* Of a struct's member: `"name"`, and the member that came after it last time. Keys mostly
     * come in the same order as before, and are then matched without being parsed. */
    hr_buffer label;
    struct column *follower;
    /* Of a struct. */
    struct column *leader;
    GHashTable *by_name, *by_any_case;
} column;

struct hr_json_decoder {
    column root;
    bool inferred, wants_wider, has_blended;
    size_t null_bytes;
    hr_buffer absent, key_slots;
    hr_buffer text; /* for `own` */
    hr_json_scanner own;
};

static hr_json_kind kind_of_field(const hr_field *field)
{
    static const hr_json_kind kinds[HR_FIELD_STRUCT + 1] = {
        [HR_FIELD_STRING] = HR_JSON_TEXT,
        [HR_FIELD_LIST] = HR_JSON_LIST,
        [HR_FIELD_MAP] = HR_JSON_MAP,
        [HR_FIELD_STRUCT] = HR_JSON_STRUCT,
    };
    return kinds[field->type] ? kinds[field->type] : HR_JSON_NUMBER;
}

static unsigned hash_any_case(const void *name)
{
    unsigned hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + ((unsigned char)*at | 0x20);
    return hash;
}

static int equal_in_any_case(const void *a, const void *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

/* A map's column has one child, for its values. Its keys go straight into their builder. */
static void init(column *target, column *parent, hr_builder *builder, const hr_json_shape *shape)
{
    static const hr_json_shape unseen = {HR_JSON_UNSEEN};
    const hr_field *field = builder->field;
    *target = (column){builder, shape ? shape->kind : kind_of_field(field), .parent = parent,
                       .null_bytes = MAX(hr_field_width(field->type), sizeof(int32_t)),
                       .children = g_new0(column, field->child_count)};
    if (shape) {
        target->guess = shape->guess;
        target->wanted_as_text = shape->wanted_as_text;
    }
    if (field->type == HR_FIELD_LIST)
        init(target->children, target, builder->children, shape ? shape->items : NULL);
    if (field->type == HR_FIELD_MAP)
        init(target->children, target, &builder->children->children[1],
             !shape         ? NULL
             : shape->items ? shape->items
                            : &unseen);
    if (field->type != HR_FIELD_STRUCT)
        return;
    target->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    target->by_any_case = g_hash_table_new(hash_any_case, equal_in_any_case);
    for (size_t i = 0; i < field->child_count; i++) {
        column *member = &target->children[i];
        init(member, target, &builder->children[i], shape ? shape->members->pdata[i] : NULL);
        hr_json_encode_string(&member->label, hr_bytes_of(field->children[i].name));
        hr_put_u64(&member->label, 0);
        member->label.size -= sizeof(uint64_t);
        g_hash_table_insert(target->by_name, (void *)field->children[i].name, member);
        g_hash_table_insert(target->by_any_case, (void *)field->children[i].name, member);
        target->null_bytes += member->null_bytes;
    }
}

hr_json_decoder *hr_json_decoder_new(hr_builder *builder, const hr_json_shape *shape)
{
    hr_json_decoder *decoder = g_new0(hr_json_decoder, 1);
    decoder->inferred = shape != NULL;
    init(&decoder->root, NULL, builder, shape);
    return decoder;
}

static void clear(column *target)
{
    for (size_t i = 0; i < target->builder->field->child_count; i++)
        clear(&target->children[i]);
    g_free(target->children);
    hr_buffer_clear(&target->label);
    g_clear_pointer(&target->by_name, g_hash_table_unref);
    g_clear_pointer(&target->by_any_case, g_hash_table_unref);
}

void hr_json_decoder_free(hr_json_decoder *decoder)
{
    clear(&decoder->root);
    hr_buffer_clear(&decoder->absent);
    hr_buffer_clear(&decoder->key_slots);
    hr_buffer_clear(&decoder->text);
    hr_buffer_clear(&decoder->own.unescaped);
    g_free(decoder);
}

static bool is_record(const column *target)
{
    const char *name = target->builder->field->name;
    return !target->parent && (!name || !*name);
}

/* As in `order.items[].price`. The caller frees it. */
static char *path_of(const column *target)
{
    const column *parent = target->parent;
    if (is_record(target))
        return g_strdup("the record");
    g_autofree char *name = hr_json_excerpt(hr_bytes_of(target->builder->field->name));
    if (!parent || (is_record(parent) && parent->by_name))
        return g_steal_pointer(&name);
    g_autofree char *above = path_of(parent);
    return parent->by_name ? g_strconcat(above, ".", name, NULL) : g_strconcat(above, "[]", NULL);
}

/* Refuses the value at `start`. */
static bool refuse_value(hr_json_decoder *decoder, const column *target, hr_json_scanner *scanner,
                         const char *start)
{
    scanner->at = start;
    if (!hr_json_skip(scanner))
        return false;
    g_autofree char *value = hr_json_excerpt((hr_bytes){start, (size_t)(scanner->at - start)});
    g_autofree char *path = path_of(target), *type = hr_field_describe(target->builder->field);
    scanner->at = start;
    decoder->wants_wider = decoder->inferred;
    if (target->kind == HR_JSON_UNSEEN)
        return hr_fail(&scanner->error, "%s is the first value of %s", value, path);
    return hr_fail(&scanner->error, "%s does not fit %s, of type %s", value, path, type);
}

static bool refuse_key(const column *object, hr_json_scanner *scanner, hr_bytes key,
                       const char *complaint)
{
    g_autofree char *shown = hr_json_excerpt(key), *path = path_of(object);
    return hr_fail(&scanner->error, "the key \"%s\" of %s %s", shown, path, complaint);
}

static bool add_null(hr_json_decoder *decoder, const column *target, hr_json_scanner *scanner)
{
    if (!target->builder->field->nullable) {
        g_autofree char *path = path_of(target);
        return hr_fail(&scanner->error, "%s needs a value", path);
    }
    decoder->null_bytes += target->null_bytes;
    if (decoder->null_bytes > HR_MAX_PIECE_BYTES)
        return hr_fail(&scanner->error, "with its nulls, a record is larger than %d MiB",
                       HR_MAX_PIECE_BYTES >> 20);
    hr_builder_add_null(target->builder);
    return true;
}

static bool decode_text(hr_builder *builder, hr_json_scanner *scanner)
{
    if (!(*scanner->at == '"' ? hr_json_string(scanner, &builder->values)
                              : hr_json_copy(scanner, &builder->values)))
        return false;
    hr_builder_end_bytes(builder);
    return true;
}

/* The usual number: plain digits, too few to overflow. It leaves any other, -0 too, alone. */
static inline bool decode_short_integer(hr_builder *builder, hr_json_scanner *scanner)
{
    bool negative = *scanner->at == '-';
    const char *first = scanner->at + negative, *at = first;
    uint64_t value = 0;
    for (unsigned digit; (digit = (unsigned)*at - '0') < 10; at++)
        value = value * 10 + digit;
    if (at == first || at - first > 18 || (*first == '0' && at - scanner->at > 1) || *at == '.' ||
        *at == 'e' || *at == 'E')
        return false;
    hr_builder_add_fixed(builder, &(uint64_t){negative ? -value : value}, sizeof value);
    scanner->at = at;
    return true;
}

static bool decode_scalar(hr_json_decoder *decoder, const column *target, hr_json_scanner *scanner)
{
    const char *start = scanner->at;
    hr_builder *builder = target->builder;
    hr_json_kind kind = hr_json_kind_of(*start);
    if (kind >= HR_JSON_LIST || (decoder->inferred && kind != target->kind))
        return refuse_value(decoder, target, scanner, start);
    hr_bytes text;
    if (!(kind == HR_JSON_TEXT ? hr_json_string_aside(scanner, &text)
                               : hr_json_word(scanner, &text)))
        return false;
    if (kind == HR_JSON_BOOLEAN && builder->field->type == HR_FIELD_BOOLEAN) {
        hr_builder_add_boolean(builder, *start == 't');
        return true;
    }
    /* `true` and 1234 happen to be valid base64. */
    bool fits = decoder->inferred
                    ? hr_guess_parse_number(target->guess, builder, text)
                    : (kind == HR_JSON_TEXT || builder->field->type != HR_FIELD_BINARY) &&
                          hr_scalar_parse(builder, text);
    return fits || refuse_value(decoder, target, scanner, start);
}

static bool decode_nested(hr_json_decoder *decoder, column *target, hr_json_scanner *scanner);

G_ALWAYS_INLINE static inline bool decode_value(hr_json_decoder *decoder, column *target,
                                                hr_json_scanner *scanner)
{
    if (hr_json_peek(scanner) == 'n')
        return hr_json_word(scanner, &(hr_bytes){0}) && add_null(decoder, target, scanner);
    if (target->kind == HR_JSON_TEXT) {
        decoder->has_blended |= *scanner->at != '"' && !target->wanted_as_text;
        return decode_text(target->builder, scanner);
    }
    if (target->kind >= HR_JSON_LIST)
        return decode_nested(decoder, target, scanner);
    return (target->builder->field->type == HR_FIELD_INT64 &&
            decode_short_integer(target->builder, scanner)) ||
           decode_scalar(decoder, target, scanner);
}

static bool decode_list(hr_json_decoder *decoder, column *list, hr_json_scanner *scanner)
{
    for (bool more = hr_json_enter(scanner, ']'); more;)
        if (!decode_value(decoder, list->children, scanner) ||
            !hr_json_separator(scanner, ']', &more))
            return false;
    hr_builder_end_list(list->builder);
    return true;
}

static hr_bytes built_bytes(const hr_builder *builder, size_t row)
{
    const int32_t *offsets = (const int32_t *)builder->offsets.data;
    return (hr_bytes){builder->values.data + offsets[row],
                      (size_t)(offsets[row + 1] - offsets[row])};
}

/* A string among those from `first` on that is there twice, or missing. */
static hr_bytes find_repeat(hr_buffer *scratch, const hr_builder *keys, size_t first)
{
    size_t mask = ((size_t)2 << g_bit_storage(keys->length - first)) - 1;
    size_t size = (mask + 1) * sizeof(uint32_t);
    uint32_t *slots = memset(hr_buffer_reserve(scratch, size), 0, size); /* a row plus one */
    for (size_t row = first; row < keys->length; row++) {
        hr_bytes key = built_bytes(keys, row);
        size_t slot = XXH3_64bits(key.data, key.size) & mask;
        for (; slots[slot]; slot = (slot + 1) & mask)
            if (hr_bytes_equal(key, built_bytes(keys, slots[slot] - 1)))
                return key;
        slots[slot] = (uint32_t)row + 1;
    }
    return (hr_bytes){0};
}

static bool decode_map(hr_json_decoder *decoder, column *map, hr_json_scanner *scanner)
{
    hr_builder *entries = map->builder->children, *keys = entries->children;
    const char *start = scanner->at;
    size_t first = keys->length;
    for (bool more = hr_json_enter(scanner, '}'); more;) {
        hr_bytes key;
        if (!hr_json_key(scanner, &key))
            return false;
        /* A struct's shape: no object here has had a key. */
        decoder->wants_wider = map->kind == HR_JSON_STRUCT;
        if (decoder->wants_wider)
            return refuse_key(map, scanner, key, "is new");
        if (keys->field->type >= HR_FIELD_LIST || !hr_scalar_parse(keys, key))
            return refuse_key(map, scanner, key, "does not fit the type of its keys");
        if (!decode_value(decoder, map->children, scanner) ||
            !hr_json_separator(scanner, '}', &more))
            return false;
        hr_builder_end_struct(entries);
    }
    hr_bytes repeat = {0};
    if (keys->field->type == HR_FIELD_STRING && keys->length > first + 1)
        repeat = find_repeat(&decoder->key_slots, keys, first);
    if (repeat.data) {
        scanner->at = start;
        return refuse_key(map, scanner, repeat, "is there twice; keep one");
    }
    hr_builder_end_list(map->builder);
    return true;
}

/* A word at a time, as labels are short. Both can be read a word too far. */
static inline bool is_label(const char *text, const char *label, size_t size)
{
    for (uint64_t ours, theirs;; text += sizeof ours, label += sizeof ours, size -= sizeof ours) {
        memcpy(&ours, label, sizeof ours);
        memcpy(&theirs, text, sizeof theirs);
        if (size <= sizeof ours)
            return !(GUINT64_FROM_LE(ours ^ theirs) << 8 * (sizeof ours - size));
        if (ours != theirs)
            return false;
    }
}

static inline bool take_label(const column *member, hr_json_scanner *scanner)
{
    const char *at = scanner->at;
    size_t size = member->label.size;
    if (size >= (size_t)(scanner->end - at) || at[size] != ':' ||
        !is_label(at, member->label.data, size))
        return false;
    scanner->at += size + 1;
    return true;
}

/* Takes a key. `member` is NULL if a given schema does not want it. */
static bool find_member(hr_json_decoder *decoder, const column *object, hr_json_scanner *scanner,
                        column **member)
{
    const char *start = scanner->at;
    hr_bytes key;
    if (!hr_json_key(scanner, &key))
        return false;
    bool is_name = !memchr(key.data, '\0', key.size);
    *member = is_name ? g_hash_table_lookup(object->by_name, key.data) : NULL;
    if (!*member && decoder->inferred) {
        scanner->at = start;
        decoder->wants_wider = is_name || object->parent;
        return refuse_key(object, scanner, key, is_name ? "is new" : "cannot name a column");
    }
    if (!*member && is_name)
        *member = g_hash_table_lookup(object->by_any_case, key.data);
    return true;
}

static void note_absent(hr_json_decoder *decoder, size_t member)
{
    hr_buffer *bits = &decoder->absent;
    while (bits->size <= member / 8)
        hr_put_raw(bits, "", 1);
    ((uint8_t *)bits->data)[member / 8] |= 1U << member % 8;
}

static bool decode_struct(hr_json_decoder *decoder, column *object, hr_json_scanner *scanner)
{
    size_t row = object->builder->length, missing = object->builder->field->child_count;
    column **expected = &object->leader;
    for (bool more = hr_json_enter(scanner, '}'); more;) {
        hr_json_peek(scanner);
        const char *start = scanner->at;
        column *member = *expected;
        if (!(member && take_label(member, scanner)) &&
            !find_member(decoder, object, scanner, &member))
            return false;
        if (member && member->builder->length > row) {
            scanner->at = start;
            return refuse_key(object, scanner, hr_bytes_of(member->builder->field->name),
                              "is there twice; keep one");
        }
        if (member) {
            *expected = member;
            expected = &member->follower;
            missing--;
        }
        if (!(member ? decode_value(decoder, member, scanner) : hr_json_skip(scanner)) ||
            !hr_json_separator(scanner, '}', &more))
            return false;
    }
    for (const column *member = object->children; missing; member++) {
        if (member->builder->length > row)
            continue;
        if (!add_null(decoder, member, scanner))
            return false;
        if (!object->parent)
            note_absent(decoder, (size_t)(member - object->children));
        missing--;
    }
    hr_builder_end_struct(object->builder);
    return true;
}

static bool decode_nested(hr_json_decoder *decoder, column *target, hr_json_scanner *scanner)
{
    if (*scanner->at != (target->kind == HR_JSON_LIST ? '[' : '{'))
        return refuse_value(decoder, target, scanner, scanner->at);
    if (target->by_name)
        return decode_struct(decoder, target, scanner);
    return target->kind == HR_JSON_LIST ? decode_list(decoder, target, scanner)
                                        : decode_map(decoder, target, scanner);
}

bool hr_json_decode(hr_json_decoder *decoder, hr_json_scanner *scanner)
{
    decoder->null_bytes = decoder->absent.size = 0;
    decoder->wants_wider = false;
    return decode_value(decoder, &decoder->root, scanner);
}

const char *hr_json_decode_text(hr_json_decoder *decoder, hr_bytes text)
{
    hr_json_scanner *scanner = &decoder->own;
    size_t length = decoder->root.builder->length;
    hr_json_begin(scanner, text, hr_buffer_reserve(&decoder->text, text.size + HR_JSON_BLOCK));
    if (hr_json_decode(decoder, scanner) &&
        (hr_json_at_end(scanner) || hr_json_expected(scanner, "the end of the value")))
        return NULL;
    hr_builder_truncate(decoder->root.builder, length);
    return scanner->error.message;
}

size_t hr_json_null_bytes(const hr_json_decoder *decoder)
{
    return decoder->null_bytes;
}

hr_bytes hr_json_absent(const hr_json_decoder *decoder)
{
    return hr_buffer_bytes(&decoder->absent);
}

bool hr_json_has_blended(const hr_json_decoder *decoder)
{
    return decoder->inferred && decoder->has_blended;
}

bool hr_json_wants_wider(const hr_json_decoder *decoder)
{
    return decoder->wants_wider;
}
