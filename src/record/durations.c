#include "record/durations.h"

#include "record/text/scalar.h"

char *hr_format_iso_duration(char *out, int64_t value, hr_duration_unit unit)
{
    bool months = unit == HR_DURATION_MONTHS;
    out = stpcpy(stpcpy(out, value < 0 ? "-" : ""), months ? "P" : "PT");
    out = hr_format_decimal(out, ABS((hr_decimal)value),
                            months ? 0 : 3 * (unit - HR_DURATION_SECONDS));
    *out++ = months ? 'M' : 'S';
    return out;
}

static bool starts_with(hr_bytes text, const char *start)
{
    return hr_bytes_equal((hr_bytes){text.data, MIN(text.size, strlen(start))}, hr_bytes_of(start));
}

hr_duration_unit hr_spark_duration_unit(hr_bytes type)
{
    if (starts_with(type, "interval year") || starts_with(type, "interval month"))
        return HR_DURATION_MONTHS;
    return starts_with(type, "interval ") ? HR_DURATION_MICROSECONDS : HR_NOT_A_DURATION;
}
