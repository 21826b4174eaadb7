#include "base/units.h"

#include <glib.h>
#include <inttypes.h>

typedef struct unit {
    int64_t scale;
    const char *names[6]; /* the first is the one printed */
} unit;

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
/* Leaves room to add a duration to a time, or one size to another. */
#define MAX_AMOUNT (INT64_C(1) << 60)

static const unit time_units[] = {
    {DAY, {"d", "day", "days"}},
    {HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {MINUTE, {"min", "m", "mins", "minute", "minutes"}},
    {SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "msec", "millis", "millisecond", "milliseconds"}},
    {7 * DAY, {"w", "week", "weeks"}},
    {0},
};

static const unit size_units[] = {
    {INT64_C(1) << 40, {"TiB", "Ti", "T"}},
    {INT64_C(1) << 30, {"GiB", "Gi", "G"}},
    {INT64_C(1) << 20, {"MiB", "Mi", "M"}},
    {INT64_C(1) << 10, {"KiB", "Ki", "K"}},
    {1, {"B", "byte", "bytes", ""}},
    {INT64_C(1000), {"kB"}},
    {INT64_C(1000000), {"MB"}},
    {INT64_C(1000000000), {"GB"}},
    {INT64_C(1000000000000), {"TB"}},
    {0},
};

/* A number and the word after it. */
typedef struct term {
    long double number;
    hr_bytes word;
} term;

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* Returns what follows the term, or NULL if `at` does not start with a number. */
static const char *read_term(const char *at, term *out)
{
    long double digits = 0, divisor = 1;
    if (!g_ascii_isdigit(at[*at == '.']))
        return NULL;
    for (; g_ascii_isdigit(*at) || (*at == '_' && g_ascii_isdigit(at[1])); at++)
        if (*at != '_')
            digits = digits * 10 + (*at - '0');
    if (*at == '.' && g_ascii_isdigit(at[1]))
        for (at++; g_ascii_isdigit(*at); at++) {
            digits = digits * 10 + (*at - '0');
            divisor *= 10;
        }
    at = skip_blanks(at);
    *out = (term){digits / divisor, {at, 0}};
    while (g_ascii_isalpha(at[out->word.size]))
        out->word.size++;
    return skip_blanks(at + out->word.size);
}

static int64_t scale_of(const unit *units, hr_bytes word)
{
    for (; units->scale; units++)
        for (const char *const *name = units->names; *name; name++)
            if (strlen(*name) == word.size && g_ascii_strncasecmp(*name, word.data, word.size) == 0)
                return units->scale;
    return 0;
}

/* An amount that rounded to 0 would turn a setting off, so it is refused. */
static bool round_amount(const char *text, long double amount, const char *smallest, int64_t *out,
                         hr_error *error)
{
    if (!(amount <= MAX_AMOUNT))
        return hr_fail(error, "\"%s\" is too large", text);
    if (amount > 0 && amount < 0.999L)
        return hr_fail(error, "\"%s\" is less than %s", text, smallest);
    *out = (int64_t)(amount + 0.5L);
    return true;
}

bool hr_parse_duration(const char *text, int64_t *ms, hr_error *error)
{
    const char *start = skip_blanks(text), *at = start;
    long double total = 0;
    int64_t previous_scale = INT64_MAX;
    do {
        term part = {0};
        const char *next = read_term(at, &part);
        if (next && !*next && at == start && part.word.size == 0) {
            if (part.number == 0)
                break;
            return hr_fail(error, "\"%s\" has no unit; write \"%s s\", or use ms, min, h or d",
                           text, text);
        }
        int64_t scale = next ? scale_of(time_units, part.word) : 0;
        if (!scale || scale >= previous_scale)
            return hr_fail(error,
                           "\"%s\" is not a duration; write one like 250 ms, 30 s, 5 min, 1.5 h "
                           "or 1h30m",
                           text);
        total += part.number * scale;
        previous_scale = scale;
        at = next;
    } while (*at);
    return round_amount(text, total, "1 ms", ms, error);
}

bool hr_parse_size(const char *text, int64_t *bytes, hr_error *error)
{
    term size = {0};
    const char *rest = read_term(skip_blanks(text), &size);
    int64_t scale = rest && !*rest ? scale_of(size_units, size.word) : 0;
    bool splits_a_byte = scale == 1 && strchr(text, '.');
    if (!scale || splits_a_byte)
        return hr_fail(error, "\"%s\" is not a size; write one like 512 B, 64 KiB or 1.5 GB", text);
    return round_amount(text, size.number * scale, "1 B", bytes, error);
}

char *hr_format_size(uint64_t bytes)
{
    const unit *largest = size_units;
    while (largest->scale > 1 && bytes < (uint64_t)largest->scale)
        largest++;
    uint64_t tenths = (uint64_t)((long double)bytes * 10 / largest->scale + 0.5L);
    if (tenths % 10 == 0)
        return g_strdup_printf("%" PRIu64 " %s", tenths / 10, largest->names[0]);
    return g_strdup_printf("%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10,
                           largest->names[0]);
}

char *hr_format_duration(int64_t ms)
{
    if (ms <= 0)
        return g_strdup("0 s");
    const unit *major = time_units;
    while (ms < major->scale)
        major++;
    const unit *minor = major + 1;
    int64_t rest = ms % major->scale / minor->scale;
    if (rest == 0)
        return g_strdup_printf("%" PRId64 " %s", ms / major->scale, major->names[0]);
    return g_strdup_printf("%" PRId64 " %s %" PRId64 " %s", ms / major->scale, major->names[0],
                           rest, minor->names[0]);
}
