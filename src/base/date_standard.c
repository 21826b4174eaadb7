/* Instants in the spellings that need no pattern: see date_pattern.h. */
#include "base/arena.h"
#include "base/date_pattern.h"

#include <pthread.h>

typedef enum spelling {
    ISO_SECONDS,
    ISO_MILLISECONDS,
    ISO_MICROSECONDS,
    ISO_NANOSECONDS,
    ISO_MINUTES,
    RFC_1123,
    RFC_1123_WITHOUT_WEEKDAY,
    SPELLING_COUNT,
} spelling;

static struct {
    hr_arena *arena;
    const hr_date_pattern *patterns[SPELLING_COUNT];
    const hr_zone *utc;
} standard;

static void compile_patterns(void)
{
    static const char *const texts[SPELLING_COUNT] = {
        [ISO_SECONDS] = "yyyy-MM-dd'T'HH:mm:ssXXX",
        [ISO_MILLISECONDS] = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
        [ISO_MICROSECONDS] = "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
        [ISO_NANOSECONDS] = "yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXX",
        [ISO_MINUTES] = "yyyy-MM-dd'T'HH:mmXXX",
        [RFC_1123] = "EEE, d MMM yyyy HH:mm:ss z",
        [RFC_1123_WITHOUT_WEEKDAY] = "d MMM yyyy HH:mm:ss z",
    };
    hr_error unused;
    standard.arena = hr_arena_new(NULL);
    standard.utc = hr_zone_find("UTC", &unused);
    for (size_t i = 0; i < SPELLING_COUNT; i++)
        standard.patterns[i] = hr_date_pattern_compile(standard.arena, texts[i], &unused);
}

static const hr_date_pattern *pattern_of(spelling chosen)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_patterns);
    return standard.patterns[chosen];
}

hr_bytes hr_instant_format_standard(hr_instant instant, hr_arena *arena)
{
    spelling shortest = instant.utc_ms % 1000 ? ISO_MILLISECONDS : ISO_SECONDS;
    if (instant.extra_ns)
        shortest = instant.extra_ns % 1000 ? ISO_NANOSECONDS : ISO_MICROSECONDS;
    const hr_date_pattern *pattern = pattern_of(shortest);
    return hr_instant_format(pattern, standard.utc, instant, arena);
}

static spelling spelling_of(hr_bytes text)
{
    if (text.data[4] != '-')
        return g_ascii_isalpha(*text.data) ? RFC_1123 : RFC_1123_WITHOUT_WEEKDAY;
    if (text.data[strlen("1970-01-01T00:00")] != ':')
        return ISO_MINUTES;
    return memchr(text.data, '.', text.size) ? ISO_NANOSECONDS : ISO_SECONDS;
}

bool hr_instant_parse_standard(hr_bytes text, hr_instant *instant)
{
    if (text.size < strlen("1970-01-01T00:00Z"))
        return false;
    const hr_date_pattern *pattern = pattern_of(spelling_of(text));
    hr_error unused;
    return hr_instant_parse(pattern, standard.utc, text, instant, &unused) &&
           instant->utc_ms >= HR_FIRST_TIME_MS && instant->utc_ms <= HR_LAST_TIME_MS;
}
