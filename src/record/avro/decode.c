/* Each function here takes where its value starts and returns where it ends, or NULL with the
 * error set. One may end beyond the block, within the padding: the main loop checks for that. */
#include "record/avro/decode.h"

#include "record/avro/varint.h"
#include "record/format.h"
#include "record/schema.h"

enum {
    SHORT_COPY = 32, /* at most HR_AVRO_PADDING */
    MAX_USED = HR_BATCH_BYTES + HR_MAX_PIECE_BYTES,
};

__extension__ typedef unsigned __int128 unsigned_decimal;

#define COLD __attribute__((cold, noinline))
/* Keeps a rarer step from taking the main loop's registers. */
#define APART __attribute__((noinline))

COLD static const char *fail(hr_avro_decoder *d, const hr_avro_step *step, const char *cause)
{
    hr_fail(d->error, "%s", cause);
    hr_avro_blame(step->column, d->error);
    return NULL;
}

COLD static const char *damaged(hr_avro_decoder *d, const hr_avro_step *step)
{
    return fail(d, step, "the value is damaged or runs past the end of its block");
}

COLD static const char *too_large(hr_avro_decoder *d, const hr_avro_step *step)
{
    hr_fail(d->error, "the record takes more than %d MiB", HR_MAX_PIECE_BYTES >> 20);
    hr_avro_blame(step->column, d->error);
    return NULL;
}

COLD static const char *misfit(hr_avro_decoder *d, const hr_avro_step *step)
{
    g_autofree char *type = hr_field_describe(step->column->field);
    hr_fail(d->error, "the value does not fit %s exactly", type);
    hr_avro_blame(step->column, d->error);
    return NULL;
}

static inline bool holds(const hr_avro_decoder *d, const char *at, int64_t size)
{
    return size >= 0 && size <= d->end - at;
}

/* ---- Numbers ---- */

static bool store_number(const hr_avro_step *step, size_t row, hr_decimal value)
{
    const hr_avro_conversion *conversion = step->conversion;
    if (conversion->divisor > 1) {
        if (value % conversion->divisor)
            return false;
        value /= conversion->divisor;
    }
    if (value < conversion->low || value > conversion->high)
        return false;
    value *= conversion->factor;
    void *slots = step->column->slots;
    switch (step->column->field->type) {
    case HR_FIELD_FLOAT:
        return (hr_decimal)(((float *)slots)[row] = (float)(int64_t)value) == value;
    case HR_FIELD_DOUBLE:
        return (hr_decimal)(((double *)slots)[row] = (double)(int64_t)value) == value;
    case HR_FIELD_INT8:
        ((int8_t *)slots)[row] = (int8_t)value;
        return true;
    case HR_FIELD_INT16:
        ((int16_t *)slots)[row] = (int16_t)value;
        return true;
    case HR_FIELD_INT32:
    case HR_FIELD_DATE:
        ((int32_t *)slots)[row] = (int32_t)value;
        return true;
    case HR_FIELD_DECIMAL:
        ((hr_decimal *)slots)[row] = value;
        return true;
    default:
        ((int64_t *)slots)[row] = (int64_t)value;
        return true;
    }
}

APART static const char *get_integer(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                     size_t row)
{
    int64_t value = 0;
    if (step->code == HR_AVRO_GET_UINT32) {
        memcpy(&value, at, sizeof(uint32_t));
        at += sizeof(uint32_t);
    } else {
        value = hr_avro_get_long(&at, d->end);
    }
    return at > d->end || store_number(step, row, value) ? at : misfit(d, step);
}

/* Big-endian two's complement, of any length. */
APART static const char *get_decimal(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                     size_t row)
{
    int64_t size =
        step->code == HR_AVRO_GET_DECIMAL ? hr_avro_get_long(&at, d->end) : (int64_t)step->size;
    if (!holds(d, at, size))
        return damaged(d, step);
    for (; size > 16; size--, at++)
        if ((uint8_t)at[0] != (at[1] & 0x80 ? 0xff : 0))
            return misfit(d, step);
    uint64_t words[2];
    memcpy(words, at, sizeof words);
    unsigned_decimal bits =
        (unsigned_decimal)GUINT64_FROM_BE(words[0]) << 64 | GUINT64_FROM_BE(words[1]);
    hr_decimal value = size ? (hr_decimal)bits >> (128 - 8 * size) : 0;
    return store_number(step, row, value) ? at + size : misfit(d, step);
}

/* ---- Strings and bytes ---- */

/* Where to put a value of `size` bytes. There is room for SHORT_COPY more. */
static inline char *add_bytes(hr_avro_decoder *d, hr_avro_column *column, size_t row, size_t size)
{
    char *out = hr_buffer_reserve(&column->bytes, size + SHORT_COPY);
    column->bytes.size += size;
    ((int32_t *)column->slots)[row] = (int32_t)size;
    d->used += size;
    return out;
}

static inline const char *get_bytes(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                    size_t row, int64_t size)
{
    if (!holds(d, at, size))
        return damaged(d, step);
    char *out = add_bytes(d, step->column, row, (size_t)size);
    if (size <= SHORT_COPY)
        memcpy(out, at, SHORT_COPY);
    else
        memcpy(out, at, (size_t)size);
    return at + size;
}

APART static const char *get_symbol(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                    size_t row)
{
    uint64_t index = (uint64_t)hr_avro_get_long(&at, d->end);
    if (index >= step->size)
        return fail(d, step, "the value is not one of the enum's symbols");
    hr_bytes symbol = step->symbols[index];
    if (!symbol.data)
        return fail(d, step,
                    "the schema's enum lacks the value; add it, or give the enum a default");
    if (d->used + symbol.size > MAX_USED)
        return too_large(d, step);
    memcpy(add_bytes(d, step->column, row, symbol.size), symbol.data, symbol.size);
    return at;
}

APART static const char *get_uuid(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                  size_t row)
{
    static const char digits[] = "0123456789abcdef";
    char *out = add_bytes(d, step->column, row, 36);
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = digits[(uint8_t)at[i] >> 4];
        *out++ = digits[at[i] & 15];
    }
    return d->used > MAX_USED ? too_large(d, step) : at + 16;
}

/* ---- Arrays and unions ---- */

bool hr_avro_admit(hr_avro_decoder *decoder, const char *at, uint64_t count, size_t cost)
{
    if (cost == 0)
        return count <= (uint64_t)(decoder->end - at) ||
               hr_fail(decoder->error,
                       "a count of %" G_GUINT64_FORMAT " is more than its block can hold", count);
    if (count > decoder->allowance / cost)
        return hr_fail(decoder->error,
                       "a count of %" G_GUINT64_FORMAT
                       " items that take no bytes is too many for a file of this size",
                       count);
    decoder->allowance -= count * cost;
    return true;
}

static const char *get_items(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                             size_t row, uint64_t count)
{
    if (!hr_avro_admit(d, at, count, step->size)) {
        hr_avro_blame(step->column, d->error);
        return NULL;
    }
    size_t first = 0;
    if (step->column) {
        hr_avro_rows *rows = step->column->children->rows;
        if (count > MAX_USED || (d->used += count * rows->row_bytes) > MAX_USED)
            return too_large(d, step);
        hr_avro_rows_reserve(rows, count);
        first = rows->length;
        rows->length += count;
        ((int32_t *)step->column->slots)[row] += (int32_t)count;
    }
    for (size_t item = first; at && item < first + count; item++)
        at = hr_avro_decode(d, step + 1, at, item);
    return at;
}

/* Runs of items, each after its count. A negative count is followed by the run's size too. */
APART static const char *get_array(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                   size_t row)
{
    while (at) {
        int64_t count = hr_avro_get_long(&at, d->end);
        if (count == 0 || at > d->end)
            break;
        if (count > 0) {
            at = get_items(d, step, at, row, (uint64_t)count);
            continue;
        }
        int64_t size = hr_avro_get_long(&at, d->end);
        if (!holds(d, at, size))
            return damaged(d, step);
        const char *end = at + size;
        at = step->column ? get_items(d, step, at, row, -(uint64_t)count) : end;
        if (at && at != end)
            return damaged(d, step);
    }
    return at;
}

APART static const char *get_default(hr_avro_decoder *d, const hr_avro_step *step, const char *at,
                                     size_t row)
{
    const char *end = d->end;
    d->end = step->fallback + step->size;
    bool decoded = hr_avro_decode(d, step + 1, step->fallback, row);
    d->end = end;
    return !decoded ? NULL : d->used > MAX_USED ? too_large(d, step) : at;
}

/* The index of a union's member, which nearly always takes one byte. */
static inline uint64_t get_choice(const char **at, const char *end)
{
    if (__builtin_expect(!(**at & 0x81), 1))
        return (uint8_t) * (*at)++ / 2;
    return (uint64_t)hr_avro_get_long(at, end);
}

/* NOLINTNEXTLINE(readability-function-size): an interpreter's loop, with a short case per step */
const char *hr_avro_decode(hr_avro_decoder *decoder, const hr_avro_step *step, const char *at,
                           size_t row)
{
    hr_avro_decoder *d = decoder;
    const char *end = d->end;
    for (;; step++) {
        /* Most columns are nullable and most values are there, so this saves half the jumps. */
        if (step->code == HR_AVRO_OPTIONAL && at < end && *at == (step->size ? 0 : 2)) {
            step++->column->present[row] = 1;
            at++;
        }
        hr_avro_column *column = step->column;
        int64_t number = 0;
        uint64_t choice = 0;
        float real = 0;
        switch (step->code) {
        case HR_AVRO_GET_BOOLEAN:
            if ((((uint8_t *)column->slots)[row] = (uint8_t)*at++) > 1)
                return damaged(d, step);
            break;
        case HR_AVRO_GET_INT32:
            number = hr_avro_get_long(&at, end);
            if ((((int32_t *)column->slots)[row] = (int32_t)number) != number && at <= end)
                return misfit(d, step);
            break;
        case HR_AVRO_GET_INT64:
            ((int64_t *)column->slots)[row] = hr_avro_get_long(&at, end);
            break;
        case HR_AVRO_GET_INTEGER:
        case HR_AVRO_GET_UINT32:
            at = get_integer(d, step, at, row);
            break;
        case HR_AVRO_GET_DECIMAL:
        case HR_AVRO_GET_FIXED_DECIMAL:
            at = get_decimal(d, step, at, row);
            break;
        case HR_AVRO_GET_FLOAT:
            memcpy((float *)column->slots + row, at, sizeof(float));
            at += sizeof(float);
            break;
        case HR_AVRO_GET_FLOAT_AS_DOUBLE:
            memcpy(&real, at, sizeof real);
            ((double *)column->slots)[row] = real;
            at += sizeof real;
            break;
        case HR_AVRO_GET_DOUBLE:
            memcpy((double *)column->slots + row, at, sizeof(double));
            at += sizeof(double);
            break;
        case HR_AVRO_GET_BYTES:
        case HR_AVRO_GET_FIXED:
            number =
                step->code == HR_AVRO_GET_BYTES ? hr_avro_get_long(&at, end) : (int64_t)step->size;
            at = get_bytes(d, step, at, row, number);
            break;
        case HR_AVRO_GET_UUID:
            at = get_uuid(d, step, at, row);
            break;
        case HR_AVRO_GET_SYMBOL:
            at = get_symbol(d, step, at, row);
            break;
        case HR_AVRO_SKIP_INTEGER:
            hr_avro_get_long(&at, end);
            break;
        case HR_AVRO_SKIP_BYTES:
        case HR_AVRO_SKIP_FIXED:
            number =
                step->code == HR_AVRO_SKIP_BYTES ? hr_avro_get_long(&at, end) : (int64_t)step->size;
            if (!holds(d, at, number))
                return damaged(d, step);
            at += number;
            break;
        case HR_AVRO_MARK:
            column->present[row] = 1;
            break;
        case HR_AVRO_OPTIONAL:
            choice = get_choice(&at, end);
            if (choice > 1 || at > end)
                return damaged(d, step);
            column->present[row] = choice != step->size;
            step += choice == step->size ? step->jump : 0;
            break;
        case HR_AVRO_CHOOSE:
            choice = get_choice(&at, end);
            if (choice >= step->size || at > end)
                return damaged(d, step);
            step += choice + 1 + step[choice + 1].jump;
            break;
        case HR_AVRO_JUMP:
            step += step->jump;
            break;
        case HR_AVRO_REPEAT:
        case HR_AVRO_DEFAULT:
            at = (step->code == HR_AVRO_REPEAT ? get_array : get_default)(d, step, at, row);
            if (at && at <= end)
                step += step->jump;
            break;
        case HR_AVRO_REFUSE:
            return fail(d, step, step->reason);
        case HR_AVRO_RETURN:
            return at;
        }
        if (!at || at > end)
            return at ? damaged(d, step) : NULL;
    }
}
