#include "record/hybrid_calendar.h"

#include "base/calendar.h"

#include <glib.h>

enum {
    JULIAN_MARCH_OF_YEAR_0 = -719470
};

int64_t hr_day_from_hybrid(int64_t day)
{
    if (day >= HR_FIRST_GREGORIAN_DAY)
        return day;
    int64_t year = hr_floor_divide(4 * (day - JULIAN_MARCH_OF_YEAR_0) + 3, 1461);
    return day + 2 - hr_floor_divide(year, 100) + hr_floor_divide(year, 400);
}

/* Near the least values the move is towards zero, so nothing overflows. */
void hr_rebase_hybrid(const hr_field *field, void *values, size_t count)
{
    int32_t *days = values;
    for (size_t i = 0; field->type == HR_FIELD_DATE && i < count; i++)
        days[i] = (int32_t)hr_day_from_hybrid(days[i]);
    if (field->type != HR_FIELD_TIMESTAMP || field->scale == 9) /* which starts in 1677 */
        return;
    int64_t *times = values, day_length = HR_DAY_MS * (field->scale == 6 ? 1000 : 1);
    for (size_t i = 0; i < count; i++) {
        if (times[i] < HR_FIRST_GREGORIAN_DAY * day_length) {
            int64_t day = hr_floor_divide(times[i], day_length);
            times[i] += (hr_day_from_hybrid(day) - day) * day_length;
        }
    }
}

static bool is(hr_bytes bytes, const char *text)
{
    return hr_bytes_equal(bytes, hr_bytes_of(text));
}

void hr_calendar_marks_note(hr_calendar_marks *marks, hr_bytes key, hr_bytes value)
{
    if (is(key, "org.apache.spark.version")) {
        g_autofree char *version = g_strndup(value.size ? value.data : "", value.size);
        marks->hybrid |= strverscmp(version, "3.0") < 0;
        marks->hybrid_int96 |= strverscmp(version, "3.1") < 0;
    } else if (is(key, "org.apache.spark.legacyDateTime")) {
        marks->hybrid = true;
    } else if (is(key, "org.apache.spark.legacyINT96")) {
        marks->hybrid_int96 = true;
    } else if (is(key, "writer.proleptic") || is(key, "writer.date.proleptic")) { /* Hive's */
        marks->hybrid = is(value, "false");
    }
}
