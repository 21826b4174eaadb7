/* The common casts are loops over whole columns. Any other, and any column with a value that does
 * not fit, goes through text, whose parsers already refuse to change a value. */
#include "record/cast_values.h"

#include "record/json/decode.h"
#include "record/json/encode.h"
#include "record/schema.h"
#include "record/text/floating.h"
#include "record/text/moment.h"
#include "record/text/number.h"
#include "record/text/scalar.h"

#include <math.h>

static size_t list_of_item(const hr_array *lists, size_t item)
{
    size_t low = 0, high = lists->length;
    while (low + 1 < high) {
        size_t middle = low + (high - low) / 2;
        *((size_t)lists->offsets[middle] <= item ? &low : &high) = middle;
    }
    return low;
}

void hr_casting_refuse(hr_casting *job, size_t row, const char *why)
{
    hr_casting *root = job;
    for (; root->parent; root = root->parent)
        if (root->parent->to->type != HR_FIELD_STRUCT)
            row = list_of_item(root->parent->array, row);
    if (!root->causes) {
        size_t size = root->array->length * sizeof *root->causes;
        root->causes = memset(hr_arena_alloc(root->arena, size), 0, size);
    }
    if (root->causes[row])
        return;
    g_autoptr(GString) path = g_string_new(NULL);
    for (const hr_casting *at = job; at; at = at->parent) {
        if (at->parent && at->parent->to->type != HR_FIELD_STRUCT)
            g_string_prepend(path, "[]");
        else if (at->parent ||
                 (at->to->name && *at->to->name && (at == job || at->to->type != HR_FIELD_STRUCT)))
            g_string_prepend_c(g_string_prepend(path, at->to->name), '.');
    }
    root->causes[row] = path->len ? hr_arena_printf(job->arena, "column '%.400s': %s",
                                                    path->str + (*path->str == '.'), why)
                                  : hr_arena_printf(job->arena, "%s", why);
}

/* ---- Whole columns. A null's value is zero, which fits anything. ---- */

static bool is_integer(const hr_field *field)
{
    return field->type >= HR_FIELD_INT8 && field->type <= HR_FIELD_INT64;
}

/* An instant becomes what a clock in UTC reads. The reverse would need a zone. */
static bool same_clock(const hr_field *from, const hr_field *to)
{
    return from->type == to->type && (from->type == HR_FIELD_TIME || from->utc || !to->utc);
}

static bool same_values(const hr_field *from, const hr_field *to)
{
    if (from->type != to->type)
        return false;
    if (to->type == HR_FIELD_DECIMAL)
        return from->scale == to->scale && from->precision <= to->precision;
    if (to->type == HR_FIELD_TIME || to->type == HR_FIELD_TIMESTAMP)
        return from->scale == to->scale && same_clock(from, to);
    return true;
}

static const int64_t *widened(const hr_casting *job)
{
    if (hr_field_width(job->from->type) == sizeof(int64_t))
        return job->array->values;
    int64_t *wide = HR_ARENA_ARRAY(job->arena, int64_t, job->array->length);
    for (size_t row = 0; row < job->array->length; row++)
        wide[row] = hr_array_integer(job->array, job->from->type, row);
    return wide;
}

/* The values as `type`, or NULL unless they all lie in [-limit, limit), a power of two. */
#define DEFINE_CONVERSION(name, type, limit)                                    \
    static const void *name(const int64_t *wide, size_t count, hr_arena *arena) \
    {                                                                           \
        typedef type item;                                                      \
        item *out = HR_ARENA_ARRAY(arena, item, count);                         \
        uint64_t bits = 0;                                                      \
        for (size_t i = 0; i < count; i++) {                                    \
            out[i] = (item)wide[i];                                             \
            bits |= (uint64_t)wide[i] + (limit);                                \
        }                                                                       \
        return bits < 2 * (limit) ? out : NULL;                                 \
    }

DEFINE_CONVERSION(to_int8, int8_t, UINT64_C(1) << 7)
DEFINE_CONVERSION(to_int16, int16_t, UINT64_C(1) << 15)
DEFINE_CONVERSION(to_int32, int32_t, UINT64_C(1) << 31)
DEFINE_CONVERSION(to_float, float, UINT64_C(1) << 24)
DEFINE_CONVERSION(to_double, double, UINT64_C(1) << 53)

static const void *convert_integers(const hr_casting *job)
{
    static const void *(*const conversions[])(const int64_t *, size_t, hr_arena *) = {
        [HR_FIELD_INT8] = to_int8,   [HR_FIELD_INT16] = to_int16,   [HR_FIELD_INT32] = to_int32,
        [HR_FIELD_FLOAT] = to_float, [HR_FIELD_DOUBLE] = to_double,
    };
    const int64_t *wide = widened(job);
    return job->to->type == HR_FIELD_INT64
               ? wide
               : conversions[job->to->type](wide, job->array->length, job->arena);
}

static const void *rescale_times(const hr_casting *job)
{
    int digits = job->to->scale - job->from->scale;
    int64_t factor = ABS(digits) == 3 ? 1000 : 1000000;
    const int64_t *times = job->array->values;
    int64_t *out = HR_ARENA_ARRAY(job->arena, int64_t, job->array->length);
    bool changed = false;
    for (size_t row = 0; row < job->array->length; row++) {
        if (digits > 0) {
            changed |= __builtin_mul_overflow(times[row], factor, &out[row]);
        } else {
            out[row] = times[row] / factor;
            changed |= times[row] % factor != 0;
        }
    }
    return changed ? NULL : out;
}

/* NULL if the values have to be taken one by one. */
static const void *convert_column(const hr_casting *job)
{
    hr_field_type type = job->to->type;
    if (is_integer(job->from) && type >= HR_FIELD_INT8 && type <= HR_FIELD_DOUBLE)
        return convert_integers(job);
    if ((type == HR_FIELD_TIME || type == HR_FIELD_TIMESTAMP) && same_clock(job->from, job->to))
        return rescale_times(job);
    return NULL;
}

/* ---- A value at a time. ---- */

/* A double holds 2^60, but would be written with other digits. */
static bool keeps_digits(hr_field_type type, hr_bytes text)
{
    hr_numeral number;
    double wide;
    float narrow;
    if (!hr_numeral_scan(text, &number) || !hr_numeral_to_shortest(&number, &wide))
        return false;
    if (type == HR_FIELD_DOUBLE)
        return true;
    return hr_numeral_to_float(&number, &narrow) &&
           hr_shortest_float(fabsf(narrow)).digits == number.digits;
}

static bool parse_scalar(const hr_field *from, hr_builder *builder, hr_bytes text)
{
    hr_field field = *builder->field;
    if ((is_integer(from) || from->type == HR_FIELD_DECIMAL) &&
        (field.type == HR_FIELD_FLOAT || field.type == HR_FIELD_DOUBLE) &&
        !keeps_digits(field.type, text))
        return false;
    if (field.type != HR_FIELD_TIMESTAMP)
        return hr_scalar_parse(builder, text);
    hr_moment moment;
    int64_t value;
    if (!hr_moment_scan(text, &moment))
        return false;
    field.utc |= moment.has_offset;
    if (!hr_moment_to_field(&moment, &field, &value))
        return false;
    hr_builder_add_integer(builder, value);
    return true;
}

static void refuse_value(hr_casting *job, size_t row, hr_bytes text)
{
    g_autofree char *type = hr_field_describe(job->to);
    g_autofree char *shown = hr_json_excerpt(text);
    g_autofree char *why = g_strdup_printf("'%s' does not fit %.200s", shown, type);
    hr_casting_refuse(job, row, why);
}

static hr_array cast_through_text(hr_casting *job)
{
    const hr_field *from = job->from, *to = job->to;
    g_autoptr(hr_builder) builder = hr_builder_new(to);
    g_autoptr(hr_json_encoder) encoder =
        from->type >= HR_FIELD_LIST ? hr_json_encoder_new(from) : NULL;
    g_autoptr(hr_json_decoder) decoder =
        to->type >= HR_FIELD_LIST ? hr_json_decoder_new(builder, NULL) : NULL;
    /* A struct inferred from JSON has every row's keys, and a map is to get only its own. */
    if (encoder && to->type == HR_FIELD_MAP)
        hr_json_encoder_omit_nulls(encoder);
    /* The digits 1234 are base64 as well, but only by chance. */
    bool related = from->type == HR_FIELD_STRING ||
                   (from->type != HR_FIELD_BINARY && to->type != HR_FIELD_BINARY);
    g_auto(hr_buffer) scratch = {0};
    hr_buffer *out = to->type == HR_FIELD_STRING ? &builder->values : &scratch;

    for (size_t row = 0; row < job->array->length; row++) {
        if (hr_array_is_null(job->array, row)) {
            hr_builder_add_null(builder);
            continue;
        }
        scratch.size = 0;
        if (encoder)
            hr_json_encode(encoder, out, job->array, row);
        else
            hr_scalar_append(out, from, job->array, row);
        hr_bytes text = hr_buffer_bytes(&scratch);
        if (to->type == HR_FIELD_STRING) {
            hr_builder_end_bytes(builder);
        } else if (!related || !(decoder ? !hr_json_decode_text(decoder, text)
                                         : parse_scalar(from, builder, text))) {
            refuse_value(job, row, text);
            hr_builder_add_null(builder);
        }
    }
    return hr_builder_finish(builder, job->arena);
}

hr_array hr_cast_values(hr_casting *job)
{
    hr_array result = *job->array;
    if (same_values(job->from, job->to))
        return result;
    result.values = convert_column(job);
    return result.values ? result : cast_through_text(job);
}
