#include "record/orc/statistics.h"

#include "base/calendar.h"
#include "record/orc/layout.h"
#include "record/orc/proto.h"
#include "record/orc/time.h"
#include "record/string_order.h"

#include <math.h>

enum {
    LONGEST_TEXT = 1024
};

static void widen(hr_orc_statistics *statistics, hr_decimal least, hr_decimal greatest)
{
    if (!statistics->has_range || least < statistics->least)
        statistics->least = least;
    if (!statistics->has_range || greatest > statistics->greatest)
        statistics->greatest = greatest;
    statistics->has_range = true;
}

static void widen_reals(hr_orc_statistics *statistics, double least, double greatest)
{
    if (!statistics->has_range || least < statistics->least_real)
        statistics->least_real = least;
    if (!statistics->has_range || greatest > statistics->greatest_real)
        statistics->greatest_real = greatest;
    statistics->has_range = true;
}

/* One byte more than can be stated is enough to order it, and to know that it is too long. */
static void keep_text(hr_buffer *kept, hr_bytes text)
{
    kept->size = 0;
    hr_put_raw(kept, text.data, MIN(text.size, LONGEST_TEXT + 1));
}

static void widen_texts(hr_orc_statistics *statistics, hr_bytes least, hr_bytes greatest)
{
    if (!statistics->has_range || hr_bytes_precede(least, hr_buffer_bytes(&statistics->least_text)))
        keep_text(&statistics->least_text, least);
    if (!statistics->has_range ||
        hr_bytes_precede(hr_buffer_bytes(&statistics->greatest_text), greatest))
        keep_text(&statistics->greatest_text, greatest);
    statistics->has_range = true;
}

void hr_orc_note_integers(hr_orc_statistics *statistics, const int64_t *values, size_t count)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    hr_decimal sum = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, values[i]);
        greatest = MAX(greatest, values[i]);
        sum += values[i];
    }
    statistics->sum += sum;
    if (count)
        widen(statistics, least, greatest);
}

void hr_orc_note_decimals(hr_orc_statistics *statistics, const hr_decimal *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        widen(statistics, values[i], values[i]);
}

void hr_orc_note_reals(hr_orc_statistics *statistics, hr_field_type type, const void *values,
                       size_t count)
{
    double least = INFINITY, greatest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++) {
        double value =
            type == HR_FIELD_FLOAT ? ((const float *)values)[i] : ((const double *)values)[i];
        least = MIN(least, value);
        greatest = MAX(greatest, value);
        sum += value;
    }
    statistics->real_sum += sum;
    if (count)
        widen_reals(statistics, least, greatest);
}

void hr_orc_note_texts(hr_orc_statistics *statistics, const hr_array *array, size_t start,
                       size_t end)
{
    hr_bytes least = {0}, greatest = {0};
    for (size_t row = start; row < end; row++) {
        if (hr_array_is_null(array, row))
            continue;
        hr_bytes text = hr_array_bytes(array, row);
        if (!least.data)
            least = greatest = text;
        else if (hr_bytes_precede(greatest, text))
            greatest = text;
        else if (hr_bytes_precede(text, least))
            least = text;
    }
    if (least.data)
        widen_texts(statistics, least, greatest);
}

void hr_orc_move_statistics(hr_orc_statistics *total, hr_orc_statistics *part, hr_field_type type)
{
    total->count += part->count;
    total->has_null |= part->has_null;
    total->sum += part->sum;
    total->real_sum += part->real_sum;
    if (part->has_range && type == HR_FIELD_STRING)
        widen_texts(total, hr_buffer_bytes(&part->least_text),
                    hr_buffer_bytes(&part->greatest_text));
    else if (part->has_range && (type == HR_FIELD_FLOAT || type == HR_FIELD_DOUBLE))
        widen_reals(total, part->least_real, part->greatest_real);
    else if (part->has_range)
        widen(total, part->least, part->greatest);
    hr_orc_statistics_clear(part);
}

static void put_signed(hr_buffer *message, unsigned number, hr_decimal value)
{
    hr_orc_put_number(message, number, hr_orc_zigzag((int64_t)value));
}

static void put_decimal(hr_buffer *message, unsigned number, hr_decimal value, int scale)
{
    char text[HR_MAX_DECIMAL_DIGITS + 4], *end = text + sizeof text, *at = end;
    hr_decimal rest = value;
    for (int digits = 0; rest || digits <= scale; digits++, rest /= 10) {
        if (digits == scale && scale)
            *--at = '.';
        *--at = (char)('0' + ABS(rest % 10));
    }
    if (value < 0)
        *--at = '-';
    hr_orc_put_text(message, number, (hr_bytes){at, (size_t)(end - at)});
}

/* Returns the field that `out` belongs in, or 0 if there is nothing to state. */
static unsigned describe(hr_buffer *out, const hr_orc_statistics *from, const hr_field *field)
{
    switch (field->type) {
    case HR_FIELD_BOOLEAN: {
        g_auto(hr_buffer) counts = {0};
        hr_put_varint(&counts, (uint64_t)from->sum);
        hr_orc_put_message(out, HR_ORC_TOTAL, &counts);
        return HR_ORC_STATISTICS_BOOLEAN;
    }
    case HR_FIELD_BINARY:
        put_signed(out, HR_ORC_TOTAL, from->sum);
        return HR_ORC_STATISTICS_BINARY;
    case HR_FIELD_FLOAT:
    case HR_FIELD_DOUBLE:
        hr_orc_put_double(out, HR_ORC_RANGE_LEAST, from->least_real);
        hr_orc_put_double(out, HR_ORC_RANGE_GREATEST, from->greatest_real);
        hr_orc_put_double(out, HR_ORC_RANGE_SUM, from->real_sum);
        return isnan(from->real_sum) ? 0 : HR_ORC_STATISTICS_DOUBLE;
    case HR_FIELD_STRING:
        hr_orc_put_text(out, HR_ORC_RANGE_LEAST, hr_buffer_bytes(&from->least_text));
        hr_orc_put_text(out, HR_ORC_RANGE_GREATEST, hr_buffer_bytes(&from->greatest_text));
        put_signed(out, HR_ORC_RANGE_SUM, from->sum);
        return MAX(from->least_text.size, from->greatest_text.size) > LONGEST_TEXT
                   ? 0
                   : HR_ORC_STATISTICS_STRING;
    case HR_FIELD_DECIMAL:
        put_decimal(out, HR_ORC_RANGE_LEAST, from->least, field->scale);
        put_decimal(out, HR_ORC_RANGE_GREATEST, from->greatest, field->scale);
        return HR_ORC_STATISTICS_DECIMAL;
    case HR_FIELD_TIMESTAMP: {
        int64_t per_ms = hr_orc_units_per_second(field->scale) / HR_SECOND_MS;
        put_signed(out, HR_ORC_RANGE_LEAST_UTC, hr_floor_divide((int64_t)from->least, per_ms));
        put_signed(out, HR_ORC_RANGE_GREATEST_UTC,
                   hr_floor_divide((int64_t)from->greatest, per_ms));
        return HR_ORC_STATISTICS_TIMESTAMP;
    }
    default:
        put_signed(out, HR_ORC_RANGE_LEAST, from->least);
        put_signed(out, HR_ORC_RANGE_GREATEST, from->greatest);
        if (field->type == HR_FIELD_DATE)
            return HR_ORC_STATISTICS_DATE;
        if (from->sum == (int64_t)from->sum)
            put_signed(out, HR_ORC_RANGE_SUM, from->sum);
        return from->has_range ? HR_ORC_STATISTICS_INTEGER : 0;
    }
}

void hr_orc_put_statistics(hr_buffer *message, unsigned number, const hr_orc_statistics *statistics,
                           const hr_field *field)
{
    g_auto(hr_buffer) column = {0}, detail = {0};
    hr_orc_put_number(&column, HR_ORC_STATISTICS_COUNT, statistics->count);
    unsigned kind = statistics->count ? describe(&detail, statistics, field) : 0;
    if (kind)
        hr_orc_put_message(&column, kind, &detail);
    hr_orc_put_number(&column, HR_ORC_STATISTICS_HAS_NULL, statistics->has_null);
    hr_orc_put_message(message, number, &column);
}

void hr_orc_statistics_clear(hr_orc_statistics *statistics)
{
    hr_buffer_clear(&statistics->least_text);
    hr_buffer_clear(&statistics->greatest_text);
    *statistics = (hr_orc_statistics){0};
}
