#include "record/orc/column_reader.h"

#include "base/utf8.h"

enum {
    SHORT_STRING = 32, /* is copied whole, with whatever follows it */
    LENGTHS_STEP = 1024,
};

/* Of `rows`, `count` are not null. `valid` has a 1 for each of those, or is NULL if all are. */
typedef struct presence {
    size_t rows, count;
    const uint8_t *valid;
} presence;

/* Adds the column's name to an error of its own, as against one from a column below it. */
static bool blame(const hr_orc_column_reader *column, hr_error *error)
{
    if (!column->parent)
        return false;
    g_autoptr(GString) path = g_string_new(column->type.field->name);
    for (column = column->parent; column->parent; column = column->parent)
        g_string_prepend(g_string_prepend_c(path, '.'), column->type.field->name);
    return hr_orc_locate(error, "column '%.400s'", path->str);
}

static bool check_text(const hr_array *strings, hr_error *error)
{
    return hr_first_not_utf8(strings->values, strings->offsets, strings->length) ==
               strings->length ||
           hr_fail(error, "a string is not UTF-8; write the column as binary");
}

/* ---- Starting a stripe ---- */

static hr_array dictionary_of(const hr_orc_column_reader *column)
{
    return (hr_array){.length = column->dictionary_size,
                      .values = column->dictionary_text.data,
                      .offsets = (const int32_t *)column->dictionary_offsets.data};
}

static bool fail_large_dictionary(hr_error *error)
{
    return hr_fail(error, "the dictionary is larger than %d MiB; write smaller stripes",
                   HR_MAX_PIECE_BYTES >> 20);
}

static bool load_dictionary(hr_orc_column_reader *column, uint64_t count, hr_error *error)
{
    if (count > HR_MAX_PIECE_BYTES / sizeof(int32_t))
        return fail_large_dictionary(error);
    hr_orc_decoder *text = &column->streams[HR_ORC_DICTIONARY_DATA];
    uint64_t size = 0;
    hr_put_u32(&column->dictionary_offsets, 0);
    for (size_t at = 0; at < count; at += LENGTHS_STEP) {
        size_t step = MIN(LENGTHS_STEP, count - at);
        const int64_t *lengths = hr_orc_take_integers(&column->streams[HR_ORC_LENGTH], step, error);
        if (!lengths)
            return false;
        for (size_t i = 0; i < step; i++) {
            if ((uint64_t)lengths[i] > HR_MAX_PIECE_BYTES - size)
                return fail_large_dictionary(error);
            size += (uint64_t)lengths[i];
            hr_put_u32(&column->dictionary_offsets, (uint32_t)size);
        }
    }
    column->dictionary_size = count;
    if (!hr_orc_hold(text->source, size + column->dictionary_offsets.size, error) ||
        !hr_orc_take_bytes(text, hr_buffer_reserve(&column->dictionary_text, size + SHORT_STRING),
                           size, error))
        return false;
    hr_array dictionary = dictionary_of(column);
    return check_text(&dictionary, error);
}

bool hr_orc_start_column(hr_orc_column_reader *column, uint64_t encoding, uint64_t dictionary_size,
                         hr_error *error)
{
    hr_field_type type = column->type.unit ? HR_FIELD_INT64 : column->type.field->type;
    column->has_nulls = column->streams[HR_ORC_PRESENT].at < column->streams[HR_ORC_PRESENT].end;
    column->has_dictionary = encoding == HR_ORC_DICTIONARY || encoding == HR_ORC_DICTIONARY_V2;
    if (encoding > HR_ORC_DICTIONARY_V2 || (column->has_dictionary && type != HR_FIELD_STRING)) {
        hr_fail(error, "encoding %" G_GUINT64_FORMAT " is not one that its type has", encoding);
        return blame(column, error);
    }
    for (size_t kind = 0; kind < HR_ORC_STREAM_KINDS; kind++)
        column->streams[kind].version_2 = encoding >= HR_ORC_DIRECT_V2;
    column->streams[HR_ORC_DATA].is_signed = type != HR_FIELD_STRING;
    column->streams[HR_ORC_SECONDARY].is_signed = type == HR_FIELD_DECIMAL;
    return !column->has_dictionary || load_dictionary(column, dictionary_size, error) ||
           blame(column, error);
}

void hr_orc_column_reader_clear(hr_orc_column_reader *column)
{
    for (size_t kind = 0; kind < HR_ORC_STREAM_KINDS; kind++)
        hr_orc_decoder_clear(&column->streams[kind]);
    hr_buffer_clear(&column->dictionary_text);
    hr_buffer_clear(&column->dictionary_offsets);
    *column = (hr_orc_column_reader){column->type, column->parent, column->unused};
}

/* ---- Measuring ---- */

static size_t count_ones(const uint8_t *flags, size_t count)
{
    size_t ones = 0, at = 0;
    for (uint64_t word; at + sizeof word <= count; at += sizeof word) {
        memcpy(&word, flags + at, sizeof word);
        ones += word * UINT64_C(0x0101010101010101) >> 56;
    }
    for (; at < count; at++)
        ones += flags[at];
    return ones;
}

/* The bytes or items in the next `count` values, or anything past HR_MAX_PIECE_BYTES. */
static bool sum_lengths(hr_orc_column_reader *column, size_t count, uint64_t *sum, hr_error *error)
{
    hr_orc_stream_kind kind = column->has_dictionary ? HR_ORC_DATA : HR_ORC_LENGTH;
    const uint64_t *numbers =
        (const uint64_t *)hr_orc_peek_integers(&column->streams[kind], count, error);
    if (!numbers)
        return false;
    hr_array dictionary = dictionary_of(column);
    uint64_t total = 0, any = 0;
    if (column->has_dictionary) {
        for (size_t i = 0; i < count; i++) {
            if (numbers[i] >= dictionary.length)
                return hr_fail(error, "a value is not in the dictionary");
            total += hr_array_bytes(&dictionary, numbers[i]).size;
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            total += numbers[i];
            any |= numbers[i];
        }
    }
    *sum = any > INT32_MAX ? INT32_MAX : total;
    return true;
}

bool hr_orc_measure_column(hr_orc_column_reader *column, size_t rows, size_t stored,
                           int64_t *budget, hr_error *error)
{
    if (column->unused)
        return true;
    hr_field_type type = column->type.field->type;
    bool has_lengths = hr_field_has_offsets(type);
    size_t row_size = has_lengths ? sizeof(int32_t) + sizeof(int64_t) : hr_field_width(type);
    *budget -= (int64_t)(rows * (column->type.unit ? HR_DURATION_TEXT_BYTES : row_size + 1));
    if (*budget < 0 || column->type.unit || type < HR_FIELD_STRING)
        return true;
    if (column->has_nulls) {
        const uint8_t *flags = hr_orc_peek_bits(&column->streams[HR_ORC_PRESENT], stored, error);
        if (!flags)
            return blame(column, error);
        stored = count_ones(flags, stored);
    }
    if (has_lengths) {
        uint64_t sum = 0;
        if (!sum_lengths(column, stored, &sum, error))
            return blame(column, error);
        rows = stored = sum;
        if (type < HR_FIELD_LIST)
            *budget -= (int64_t)sum;
    }
    for (hr_orc_column_reader *child = column + 1;
         child < column + column->type.span && *budget >= 0; child += child->type.span)
        if (!hr_orc_measure_column(child, rows, stored, budget, error))
            return false;
    return true;
}

/* ---- Reading ---- */

static const uint8_t *pack_flags(const uint8_t *flags, size_t count, hr_arena *arena)
{
    uint8_t *bits = hr_arena_alloc(arena, (count + 7) / 8);
    for (size_t at = 0; at < count; at += 8) {
        uint64_t word = 0;
        if (count - at >= sizeof word)
            memcpy(&word, flags + at, sizeof word);
        else
            memcpy(&word, flags + at, count - at);
        bits[at / 8] = word * UINT64_C(0x0102040810204080) >> 56;
    }
    return bits;
}

/* Moves the values at the start of `values` to their rows, and zeroes the others. */
static inline void spread(char *values, presence present, size_t width)
{
    static const hr_decimal zero;
    for (size_t row = present.rows, at = present.count; row > at;) {
        bool valid = present.valid[--row];
        at -= valid;
        const void *choices[] = {&zero, values + at * width};
        memmove(values + row * width, choices[valid], width);
    }
}

static void spread_values(void *values, presence present, size_t width)
{
    if (!present.valid)
        return;
    if (width == 1)
        spread(values, present, 1);
    else if (width == 2)
        spread(values, present, 2);
    else if (width == 4)
        spread(values, present, 4);
    else if (width == 8)
        spread(values, present, 8);
    else
        spread(values, present, sizeof(hr_decimal));
}

/* Takes a flag for each row that is present, and gives one for every row. */
static const uint8_t *read_flags(hr_orc_decoder *stream, presence present, hr_arena *arena,
                                 hr_error *error)
{
    const uint8_t *flags = hr_orc_take_bits(stream, present.count, error);
    if (!flags || !present.valid)
        return flags;
    uint8_t *all = memcpy(hr_arena_alloc(arena, present.rows), flags, present.count);
    spread_values(all, present, 1);
    return all;
}

/* Turns the ends of the values that are present, which follow offsets[0], into those of rows. */
static void spread_offsets(int32_t *offsets, presence present)
{
    for (size_t row = present.rows, at = present.count; row > at; row--) {
        offsets[row] = offsets[at];
        at -= present.valid[row - 1];
    }
}

static char *look_up(const hr_orc_column_reader *column, const int64_t *numbers, size_t count,
                     int32_t *offsets, hr_arena *arena)
{
    hr_array dictionary = dictionary_of(column);
    int32_t end = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = end += (int32_t)hr_array_bytes(&dictionary, (size_t)numbers[i]).size;
    char *text = hr_arena_alloc(arena, (size_t)end + SHORT_STRING);
    for (size_t i = 0; i < count; i++) {
        hr_bytes entry = hr_array_bytes(&dictionary, (size_t)numbers[i]);
        if (entry.size <= SHORT_STRING)
            memcpy(text + offsets[i], entry.data, SHORT_STRING);
        else
            memcpy(text + offsets[i], entry.data, entry.size);
    }
    return text;
}

static char *spell(hr_duration_unit unit, const int64_t *durations, size_t count, int32_t *offsets,
                   hr_arena *arena)
{
    char *text = hr_arena_alloc(arena, count * HR_DURATION_TEXT_BYTES);
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] =
            (int32_t)(hr_format_iso_duration(text + offsets[i], durations[i], unit) - text);
    return text;
}

static bool read_with_offsets(hr_orc_column_reader *column, presence present, hr_arena *arena,
                              hr_array *array, hr_error *error)
{
    hr_field_type type = column->type.field->type;
    bool has_lengths = !column->has_dictionary && !column->type.unit;
    hr_orc_stream_kind kind = has_lengths ? HR_ORC_LENGTH : HR_ORC_DATA;
    const int64_t *numbers = hr_orc_take_integers(&column->streams[kind], present.count, error);
    if (!numbers)
        return false;
    int32_t *offsets = HR_ARENA_ARRAY(arena, int32_t, present.rows + 1), end = 0;
    offsets[0] = 0;
    array->offsets = offsets;
    if (column->has_dictionary)
        array->values = look_up(column, numbers, present.count, offsets, arena);
    else if (column->type.unit)
        array->values = spell(column->type.unit, numbers, present.count, offsets, arena);
    else
        for (size_t i = 0; i < present.count; i++)
            offsets[i + 1] = end += (int32_t)numbers[i];
    if (present.valid)
        spread_offsets(offsets, present);
    if (!has_lengths || type >= HR_FIELD_LIST)
        return true;
    char *bytes = hr_arena_alloc(arena, (size_t)end);
    array->values = bytes;
    return hr_orc_take_bytes(&column->streams[HR_ORC_DATA], bytes, (size_t)end, error) &&
           (type == HR_FIELD_BINARY || check_text(array, error));
}

/* All but the children. On entry `present` tells which rows are stored. */
static bool read_own(hr_orc_column_reader *column, presence *present, hr_arena *arena,
                     hr_array *array, hr_error *error)
{
    size_t rows = present->rows;
    if (column->has_nulls) {
        const uint8_t *valid = read_flags(&column->streams[HR_ORC_PRESENT], *present, arena, error);
        if (!valid)
            return false;
        present->count = count_ones(valid, rows);
        present->valid = present->count < rows ? valid : NULL;
    }
    *array = (hr_array){rows, rows - present->count};
    if (present->valid)
        array->validity = pack_flags(present->valid, rows, arena);

    hr_field_type type = column->type.field->type;
    size_t width = hr_field_width(type);
    if (hr_field_has_offsets(type))
        return read_with_offsets(column, *present, arena, array, error);
    if (type == HR_FIELD_BOOLEAN) {
        const uint8_t *flags = read_flags(&column->streams[HR_ORC_DATA], *present, arena, error);
        array->values = flags ? pack_flags(flags, rows, arena) : NULL;
        return flags;
    }
    if (width) {
        void *values = hr_arena_alloc(arena, rows * width);
        if (!hr_orc_read_values(column, present->count, values, error))
            return false;
        spread_values(values, *present, width);
        array->values = values;
    }
    return true;
}

bool hr_orc_read_column(hr_orc_column_reader *column, size_t rows, size_t stored,
                        const uint8_t *parent, hr_arena *arena, hr_array *array, hr_error *error)
{
    if (column->unused) {
        *array = (hr_array){0};
        return true;
    }
    presence present = {rows, stored, parent};
    if (!read_own(column, &present, arena, array, error))
        return blame(column, error);
    const hr_field *field = column->type.field;
    if (field->type < HR_FIELD_LIST)
        return true;
    if (array->offsets)
        present = (presence){(size_t)array->offsets[rows], (size_t)array->offsets[rows]};
    size_t count = hr_orc_parent_field(field)->child_count;
    hr_array *children = HR_ARENA_ARRAY(arena, hr_array, count);
    hr_orc_column_reader *child = column + 1;
    for (size_t i = 0; i < count; i++, child += child->type.span)
        if (!hr_orc_read_column(child, present.rows, present.count, present.valid, arena,
                                &children[i], error))
            return false;
    array->children = children;
    if (field->type != HR_FIELD_MAP)
        return true;
    hr_array *entries = HR_ARENA_ARRAY(arena, hr_array, 1);
    *entries = (hr_array){present.rows, .children = children};
    array->children = entries;
    if (children[0].null_count == 0)
        return true;
    hr_fail(error, "a map has a null key");
    return blame(column, error);
}
