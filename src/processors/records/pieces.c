#include "processors/records/pieces.h"

#include "record/rows.h"

enum {
    SUCCESS,
    PIECES_AT_ONCE = 65536,
};

static uint32_t *zeros(hr_arena *arena, size_t count)
{
    return memset(HR_ARENA_ARRAY(arena, uint32_t, count), 0, count * sizeof(uint32_t));
}

hr_groups hr_group_rows(const hr_column *columns, size_t column_count, size_t count,
                        hr_arena *arena)
{
    hr_groups groups = hr_one_group;
    for (const hr_column *column = columns; column < columns + column_count; column++) {
        hr_groups own = hr_one_group;
        if (column->kind == HR_COLUMN_TEXT)
            own = hr_group_texts(arena, column->texts, count);
        else if (column->kind == HR_COLUMN_INTEGER)
            own = hr_group_integers(arena, column->integers, count);
        if (!own.codes || !groups.codes) {
            groups = own.codes ? own : groups;
            continue;
        }
        int64_t *pairs = HR_ARENA_ARRAY(arena, int64_t, count);
        for (size_t row = 0; row < count; row++)
            pairs[row] = (int64_t)groups.codes[row] << 32 | own.codes[row];
        groups = hr_group_integers(arena, pairs, count);
    }
    groups.codes = groups.codes ? groups.codes : zeros(arena, count);
    return groups;
}

char *hr_row_key(const hr_column *columns, size_t column_count, size_t row, hr_arena *arena)
{
    GString *key = g_string_new(NULL);
    for (size_t i = 0; i < column_count; i++) {
        hr_bytes value = hr_column_text(&columns[i], row, arena);
        g_autofree char *encoded =
            value.data ? g_base64_encode((const guchar *)value.data, value.size) : NULL;
        g_string_append_printf(key, "%s,", encoded ? encoded : "-");
    }
    return g_string_free(key, false);
}

hr_pieces hr_pieces_by_code(const hr_records *records, size_t flowfiles, const hr_groups *groups,
                            hr_arena *arena)
{
    size_t length = records->rows.length, most = MIN(length, flowfiles * groups->size);
    uint32_t *starts = zeros(arena, most + 2);
    hr_pieces pieces = {0, *records, HR_ARENA_ARRAY(arena, uint32_t, most),
                        HR_ARENA_ARRAY(arena, uint32_t, most)};
    g_autofree uint32_t *latest = g_new0(uint32_t, groups->size); /* each code's piece, plus one */
    g_autofree uint32_t *piece_of = g_new(uint32_t, length);
    bool in_order = true;
    for (uint32_t flowfile = 0; flowfile < flowfiles; flowfile++) {
        size_t earlier = pieces.count;
        for (uint32_t row = records->starts[flowfile]; row < records->starts[flowfile + 1]; row++) {
            uint32_t *piece = &latest[groups->codes[row]];
            if (*piece <= earlier) {
                pieces.parents[pieces.count] = flowfile;
                pieces.firsts[pieces.count] = row;
                *piece = (uint32_t)++pieces.count;
            }
            in_order &= *piece == pieces.count;
            piece_of[row] = *piece;
            starts[*piece + 1]++;
        }
    }
    /* Now starts[p + 1] is where piece p starts, and placing its rows moves that to its end. */
    for (size_t piece = 1; piece <= pieces.count; piece++)
        starts[piece + 1] += starts[piece];
    pieces.records.starts = starts + in_order;
    if (!in_order) {
        g_autofree uint32_t *order = g_new(uint32_t, length);
        for (uint32_t row = 0; row < length; row++)
            order[starts[piece_of[row]]++] = row;
        pieces.records.rows = hr_array_take(records->schema, &records->rows, order, length, arena);
    }
    return pieces;
}

hr_records hr_records_slice(const hr_records *records, size_t first, size_t count, hr_arena *arena)
{
    hr_records slice = *records;
    uint32_t start = records->starts[first], length = records->starts[first + count] - start;
    slice.starts += first;
    if (length == records->rows.length)
        return slice;
    uint32_t *starts = HR_ARENA_ARRAY(arena, uint32_t, count + 1);
    for (size_t i = 0; i <= count; i++)
        starts[i] = slice.starts[i] - start;
    slice.starts = starts;
    slice.rows = hr_array_slice(records->schema, &records->rows, start, length, arena);
    return slice;
}

void hr_pieces_emit(hr_walk *walk, hr_session *session, const hr_part *part,
                    const hr_pieces *pieces, size_t first, size_t count,
                    hr_piece_attributes attributes, const char *key)
{
    for (size_t end = first + count; first < end; first += count) {
        count = MIN(end - first, PIECES_AT_ONCE);
        hr_batch *batch =
            hr_batch_children(session, part->flowfiles, pieces->parents + first, count);
        for (size_t i = 0; i < attributes.count; i++) {
            hr_column values = attributes.values[i];
            if (values.kind == HR_COLUMN_TEXT)
                values.texts += first;
            else if (values.kind == HR_COLUMN_INTEGER)
                values.integers += first;
            hr_batch_set_attribute(batch, attributes.names[i], values);
        }
        hr_walk_emit(walk, batch, hr_records_slice(&pieces->records, first, count, part->arena),
                     SUCCESS, key);
    }
}
