#include "record/parquet/int96.h"

#include "base/calendar.h"
#include "record/hybrid_calendar.h"
#include "record/text/scalar.h"

#include <stdio.h>

enum {
    JULIAN_EPOCH_DAY = 2440588,
    NANOS_PER_SECOND = 1000000000,
};

typedef struct moment {
    int64_t seconds;
    int32_t nanos;
} moment;

static inline moment moment_at(const hr_parquet_node *leaf, const char *stored)
{
    int64_t time;
    int32_t julian;
    memcpy(&time, stored, sizeof time);
    memcpy(&julian, stored + sizeof time, sizeof julian);
    int64_t day = (int64_t)julian - JULIAN_EPOCH_DAY;
    day = leaf->is_hybrid ? hr_day_from_hybrid(day) : day;
    return (moment){day * (HR_DAY_MS / HR_SECOND_MS) + hr_floor_divide(time, NANOS_PER_SECOND),
                    (int32_t)hr_floor_remainder(time, NANOS_PER_SECOND)};
}

/* False unless a scale of 6 or 9 holds it exactly. */
static inline bool to_units(moment time, unsigned scale, int64_t *units)
{
    hr_decimal wide = scale == 9 ? (hr_decimal)time.seconds * NANOS_PER_SECOND + time.nanos
                                 : (hr_decimal)time.seconds * 1000000 + time.nanos / 1000;
    *units = (int64_t)wide;
    return *units == wide && (scale == 9 || time.nanos % 1000 == 0);
}

static void add_text(hr_parquet_store *out, moment time, bool utc)
{
    const hr_field field = {.type = HR_FIELD_TIMESTAMP, .scale = 3};
    const hr_array whole_seconds = {1, .values = &(int64_t){time.seconds * HR_SECOND_MS}};
    char text[2 * HR_SCALAR_TEXT_BYTES], *end = hr_format_scalar(text, &field, &whole_seconds, 0);
    end += snprintf(end, HR_SCALAR_TEXT_BYTES, ".%09d%s", time.nanos, utc ? "Z" : "");
    hr_parquet_store_add_bytes(out, (hr_bytes){text, (size_t)(end - text)});
}

bool hr_parquet_from_int96(const hr_parquet_node *leaf, const hr_parquet_values *stored,
                           hr_parquet_store *out, hr_error *error)
{
    int64_t *to = out->width ? hr_parquet_store_add(out, stored->count) : NULL;
    for (size_t i = 0; i < stored->count; i++) {
        moment time = moment_at(leaf, stored->data + i * stored->width);
        if (!to)
            add_text(out, time, leaf->is_instant);
        else if (!to_units(time, leaf->field->scale, &to[i]))
            return hr_fail(error, "an INT96 timestamp is out of range, or finer than its writer's");
    }
    return true;
}

typedef struct survey {
    bool fits_nanos, fits_micros;
} survey;

static bool survey_chunk(hr_parquet_column_reader *column, uint64_t rows, survey *found,
                         hr_error *error)
{
    for (size_t step; rows; rows -= step) {
        step = MIN(rows, HR_BATCH_ROWS);
        if (!hr_parquet_column_fill(column, &step, HR_BATCH_BYTES, HR_MAX_PIECE_BYTES, error))
            return false;
        hr_parquet_slice slice = hr_parquet_column_peek(column, step);
        for (size_t i = 0; i < slice.values.count; i++) {
            moment time = moment_at(column->leaf, hr_parquet_value(&slice.values, i).data);
            found->fits_nanos &= to_units(time, 9, &(int64_t){0});
            found->fits_micros &= to_units(time, 6, &(int64_t){0});
        }
        hr_parquet_column_drop(column, &slice);
    }
    return true;
}

bool hr_parquet_fit_int96(const hr_parquet_node *leaf, const hr_parquet_footer *footer,
                          hr_parquet_source *source, hr_parquet_scratch *scratch, hr_error *error)
{
    hr_parquet_node raw = *leaf;
    raw.field = &(hr_field){.type = HR_FIELD_BINARY};
    raw.conversion = HR_PARQUET_FROM_FIXED_BYTES;
    hr_parquet_column_reader column;
    hr_parquet_column_open(&column, &raw, source, scratch);
    survey found = {true, true};
    bool intact = true;
    for (size_t i = 0; intact && i < footer->row_groups.count; i++) {
        const hr_parquet_row_group *group = &footer->row_groups.items[i];
        intact = group->row_count == 0 ||
                 (hr_parquet_column_start(&column, &group->chunks.items[leaf->leaf], error) &&
                  survey_chunk(&column, (uint64_t)group->row_count, &found, error));
    }
    hr_parquet_column_close(&column);

    hr_field *field = (hr_field *)leaf->field;
    if (!found.fits_nanos && found.fits_micros)
        field->scale = 6;
    else if (!found.fits_nanos)
        *field = (hr_field){field->name, HR_FIELD_STRING, field->nullable};
    return intact || hr_parquet_blame(leaf, error);
}
