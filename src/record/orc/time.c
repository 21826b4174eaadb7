#include "record/orc/time.h"

#include "record/hybrid_calendar.h"
#include "record/orc/layout.h"

#include <glib.h>
#include <headrace/record.h>

#define YEAR_1900_MS INT64_C(-2208988800000)
#define YEAR_2036_MS INT64_C(2082758400000)
#define CYCLE_MS (146097 * HR_DAY_MS) /* 400 years */

enum {
    NANOS_PER_SECOND = 1000000000,
    NANOS_PER_MS = 1000000,
    DAY_SECONDS = 86400,
};

/* Two or more zeros at the end are dropped, and counted in the low three bits. */
static inline int64_t code_of_nanos(int32_t nanos)
{
    if (nanos == 0 || nanos % 100)
        return (int64_t)nanos * 8;
    int zeros = 2;
    for (nanos /= 100; nanos % 10 == 0 && zeros < 8; nanos /= 10)
        zeros++;
    return (int64_t)nanos * 8 + zeros - 1;
}

static inline void split(const int64_t *values, size_t count, int64_t units, int64_t *seconds,
                         int64_t *nanos)
{
    for (size_t i = 0; i < count; i++) {
        int64_t second = hr_floor_divide(values[i], units), part = values[i] % units;
        int64_t nano = (part < 0 ? part + units : part) * (NANOS_PER_SECOND / units);
        /* Before 1970 the seconds are rounded towards zero, as Java divides milliseconds. In the
         * last second that would lose the sign, so there the nanoseconds carry it. */
        if (second < 0 && nano >= NANOS_PER_MS && ++second == 0)
            nano -= NANOS_PER_SECOND;
        seconds[i] = second - HR_ORC_EPOCH;
        nanos[i] = code_of_nanos((int32_t)nano);
    }
}

void hr_orc_split_timestamps(const int64_t *values, size_t count, unsigned scale, int64_t *seconds,
                             int64_t *nanos)
{
    /* A constant divisor is several times faster. */
    if (scale == 3)
        split(values, count, hr_orc_units_per_second(3), seconds, nanos);
    else if (scale == 6)
        split(values, count, hr_orc_units_per_second(6), seconds, nanos);
    else
        split(values, count, hr_orc_units_per_second(9), seconds, nanos);
}

static hr_zone_span span_at(hr_orc_clock clock, int64_t utc_ms)
{
    if (clock.java && utc_ms < YEAR_1900_MS) {
        /* Java takes today's standard time for all of it. */
        int64_t january = hr_zone_span_at(clock.zone, YEAR_2036_MS).offset_ms;
        int64_t july = hr_zone_span_at(clock.zone, YEAR_2036_MS + 182 * HR_DAY_MS).offset_ms;
        return (hr_zone_span){INT64_MIN, YEAR_1900_MS, MIN(january, july)};
    }
    /* Zones' rules run out in the year 2999, but the calendar repeats. */
    int64_t cycles =
        utc_ms > YEAR_2036_MS + 2 * CYCLE_MS ? (utc_ms - YEAR_2036_MS) / CYCLE_MS - 1 : 0;
    hr_zone_span span = hr_zone_span_at(clock.zone, utc_ms - cycles * CYCLE_MS);
    span.start_ms = cycles ? MAX(span.start_ms, YEAR_2036_MS) + cycles * CYCLE_MS : span.start_ms;
    span.end_ms += cycles * CYCLE_MS;
    if (clock.java)
        span.start_ms = MAX(span.start_ms, YEAR_1900_MS);
    return span;
}

static bool fail_to_fit(int64_t second, unsigned scale, hr_error *error)
{
    return hr_fail(error,
                   "a timestamp near the year %" G_GINT64_FORMAT " does not fit in 64 bits with "
                   "the %u digits after the second that the file's statistics allow; round the "
                   "column to microseconds, or keep it within the years 1678 to 2261",
                   1970 + hr_floor_divide(second, 31556952), scale);
}

bool hr_orc_join_timestamps(const int64_t *seconds, const int64_t *nanos, size_t count,
                            hr_orc_clock clock, unsigned scale, int64_t *values, hr_error *error)
{
    static const int32_t zeros[] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    int64_t units = hr_orc_units_per_second(scale), epoch = HR_ORC_EPOCH;
    int32_t nanos_per_unit = (int32_t)(NANOS_PER_SECOND / units);
    if (clock.zone)
        epoch = hr_zone_to_utc(clock.zone, epoch * HR_SECOND_MS) / HR_SECOND_MS;
    hr_zone_span span = {0};
    for (size_t i = 0; i < count; i++) {
        /* Arrow writes negative nanoseconds before 1970. */
        int64_t nano, second;
        if (__builtin_mul_overflow(nanos[i] >> 3, zeros[nanos[i] & 7], &nano) ||
            nano <= -NANOS_PER_SECOND || nano >= NANOS_PER_SECOND || seconds[i] < INT64_MIN / 2 ||
            seconds[i] > INT64_MAX / 2)
            return hr_fail(error, "a timestamp is damaged");
        second = seconds[i] + epoch;
        second -= second < 0 && nano >= NANOS_PER_MS;
        if (clock.zone) {
            int64_t ms = HR_SECOND_MS * CLAMP(second, HR_FIRST_TIME_MS / HR_SECOND_MS,
                                              HR_LAST_TIME_MS / HR_SECOND_MS);
            if (ms < span.start_ms || ms >= span.end_ms)
                span = span_at(clock, ms);
            second += span.offset_ms / HR_SECOND_MS;
        }
        if (clock.hybrid && second < (int64_t)HR_FIRST_GREGORIAN_DAY * DAY_SECONDS) {
            int64_t day = hr_floor_divide(second, DAY_SECONDS);
            second += (hr_day_from_hybrid(day) - day) * DAY_SECONDS;
        }
        int64_t part = scale == 9 ? nano : (int32_t)nano / nanos_per_unit;
        hr_decimal value = (hr_decimal)second * units + part;
        values[i] = (int64_t)value;
        if (value != values[i] || part * nanos_per_unit != nano)
            return fail_to_fit(second, scale, error);
    }
    return true;
}

uint8_t hr_orc_finest_scale(int64_t least_ms, int64_t greatest_ms)
{
    uint8_t scale = 9;
    for (; scale > 3; scale -= 3) {
        int64_t per_ms = hr_orc_units_per_second(scale) / HR_SECOND_MS;
        if (least_ms >= INT64_MIN / per_ms - 1 && greatest_ms <= INT64_MAX / per_ms)
            break;
    }
    return scale;
}
