#include "base/calendar.h"

/* Years are counted from March here, which puts the leap day last and makes the months' lengths
 * repeat every 153 days. */
enum {
    DAYS_IN_400_YEARS = 146097,
    DAYS_BEFORE_EPOCH = 719468, /* from 1 March of the year 0 */
};

const char *const hr_month_names[] = {
    "January", "February",  "March",   "April",    "May",      "June", "July",
    "August",  "September", "October", "November", "December", NULL,
};

const char *const hr_weekday_names[] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", NULL,
};

static int64_t days_before_march(int64_t year)
{
    return year * 365 + hr_floor_divide(year, 4) - hr_floor_divide(year, 100) +
           hr_floor_divide(year, 400);
}

static int days_before_month(int months_from_march)
{
    return (153 * months_from_march + 2) / 5;
}

int64_t hr_days_from_date(hr_date date)
{
    return days_before_march(date.year - (date.month < 3)) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_BEFORE_EPOCH;
}

hr_date hr_date_from_days(int64_t days)
{
    days += DAYS_BEFORE_EPOCH;
    /* By the average year, rounded so that it is either right or one too many. */
    int64_t year = hr_floor_divide((days + 2) * 400, DAYS_IN_400_YEARS);
    if (days_before_march(year) > days)
        year--;
    int day_of_year = (int)(days - days_before_march(year));
    int months = (5 * day_of_year + 2) / 153;
    return (hr_date){
        .year = (int)year + (months >= 10),
        .month = (months + 2) % 12 + 1,
        .day = day_of_year - days_before_month(months) + 1,
    };
}

int hr_days_in_month(int year, int month)
{
    hr_date next = {year + (month == 12), month % 12 + 1, 1};
    return (int)(hr_days_from_date(next) - hr_days_from_date((hr_date){year, month, 1}));
}

int hr_weekday(int64_t days)
{
    return (int)hr_floor_remainder(days + 4, 7);
}
