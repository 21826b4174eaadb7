#include "record/text/spelling.h"

#include "base/calendar.h"
#include "record/text/digits.h"
#include "record/text/rows.h"

enum {
    LONGEST_SPELLING = 64,
    FIRST_SHORT_YEAR = 1950, /* as in Excel on current Windows */
};

typedef struct cursor {
    const char *at, *end;
} cursor;

static bool skip(cursor *text, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(text->end - text->at) < size || g_ascii_strncasecmp(text->at, word, size) != 0)
        return false;
    text->at += size;
    return true;
}

static bool skip_char(cursor *text, char c)
{
    bool found = text->at < text->end && *text->at == c;
    text->at += found;
    return found;
}

static hr_bytes take_digits(cursor *text)
{
    const char *start = text->at;
    while (text->at < text->end && *text->at >= '0' && *text->at <= '9')
        text->at++;
    return (hr_bytes){start, (size_t)(text->at - start)};
}

static bool skip_space(cursor *text)
{
    return skip_char(text, ' ') || skip(text, "\u00a0") || skip(text, "\u202f");
}

/* Returns the end of what it wrote, or NULL. */
static char *respell_number(cursor text, char point, char *out)
{
    char grouping = point == '.' ? ',' : '.';
    if (skip_char(&text, '-') || skip(&text, "\u2212"))
        *out++ = '-';
    hr_bytes digits = take_digits(&text);
    if (!digits.size)
        return NULL;
    out = mempcpy(out, digits.data, digits.size);
    bool may_group = digits.size <= 3 && digits.data[0] != '0', spaced = false;
    int groups = 0;
    while (may_group && text.at < text.end && *text.at != point) {
        spaced |= *text.at == ' ';
        if (!skip_char(&text, grouping) && !skip_char(&text, '\'') && !skip(&text, "\u2019") &&
            !skip_space(&text))
            break;
        digits = take_digits(&text);
        if (digits.size != 3)
            return NULL;
        out = mempcpy(out, digits.data, digits.size);
        groups++;
    }
    if (skip_char(&text, point)) {
        *out++ = '.';
        digits = take_digits(&text);
        out = mempcpy(out, digits.data, digits.size);
    } else if (spaced || (grouping == '.' && groups == 3)) {
        return NULL; /* as likely to be a telephone number or an IP address */
    }
    if (text.at < text.end && *text.at != 'e' && *text.at != 'E')
        return NULL;
    return mempcpy(out, text.at, (size_t)(text.end - text.at));
}

typedef struct part {
    int value;
    size_t digits; /* 0 for a month's name */
} part;

static bool take_part(cursor *text, part *taken)
{
    hr_bytes digits = take_digits(text);
    if (digits.size) {
        *taken = (part){digits.size <= 4 ? (int)hr_bytes_integer(digits) : 0, digits.size};
        return digits.size <= 4 && digits.size != 3;
    }
    size_t size = 0;
    while (text->at + size < text->end && g_ascii_isalpha(text->at[size]))
        size++;
    bool goes_on = text->at + size < text->end; /* no date ends with its month */
    for (int month = 0; size >= 3 && goes_on && hr_month_names[month]; month++) {
        if (g_ascii_strncasecmp(text->at, hr_month_names[month], size) == 0) {
            text->at += size;
            *taken = (part){month + 1, 0};
            return true;
        }
    }
    return false;
}

/* The character between two parts of a date, or 0. */
static char take_separator(cursor *text)
{
    if (skip(text, ", ") || skip(text, ". "))
        return ' ';
    if (text->at == text->end || !*text->at || !strchr("/-. ", *text->at))
        return 0;
    return *text->at++;
}

static bool take_date(cursor *text, hr_reading reading, hr_date *date, hr_respelled *result)
{
    part a, b, c;
    if (!take_part(text, &a))
        return false;
    char separator = take_separator(text);
    if (!separator || !take_part(text, &b) || take_separator(text) != separator ||
        !take_part(text, &c) || !c.digits || b.digits > 2)
        return false;
    if (separator == ' ' && a.digits && b.digits)
        return false;
    /* 1.2.10, 2024.1.2 and 1-2-33 are more likely to be versions or codes. */
    bool padded = a.digits > 1 && b.digits > 1 && c.digits > 1;
    bool code_like = separator == '.' || (separator == '-' && a.digits && a.digits < 4 && b.digits);
    if (code_like && c.digits != 4 && !padded)
        return false;
    if (a.digits == 4) {
        *date = (hr_date){a.value, b.value, c.value};
        return c.digits <= 2;
    }
    bool day_first =
        a.digits && (!b.digits || separator == '.' || reading == HR_COMMA_OR_DAY_FIRST);
    *date = (hr_date){c.value, day_first ? b.value : a.value, day_first ? a.value : b.value};
    result->short_year = c.digits == 2;
    result->year_last = !a.digits || !b.digits ||
                        (separator == '/' && (a.digits == 1 || b.value > 12 || c.value > 31));
    if (result->short_year)
        date->year = FIRST_SHORT_YEAR + (c.value + 2000 - FIRST_SHORT_YEAR) % 100;
    return c.digits > 1 && (a.digits || b.digits);
}

/* 9:05, 1:05:00 PM. What follows the hour is copied, for the ISO parser to judge. */
static char *respell_time(cursor text, char *out)
{
    part hour;
    if (!take_part(&text, &hour) || !hour.digits || hour.digits > 2 || !skip_char(&text, ':'))
        return NULL;
    const char *minutes = text.at;
    while (text.at < text.end && (g_ascii_isdigit(*text.at) || *text.at == ':' || *text.at == '.'))
        text.at++;
    size_t size = (size_t)(text.at - minutes);
    skip_space(&text);
    bool afternoon = skip(&text, "pm"), twelve_hour = afternoon || skip(&text, "am");
    if (twelve_hour && (hour.value < 1 || hour.value > 12))
        return NULL;
    if (twelve_hour)
        hour.value = hour.value % 12 + (afternoon ? 12 : 0);
    out = hr_put_padded(out, (uint64_t)hour.value, 2);
    *out++ = ':';
    out = mempcpy(out, minutes, size);
    if (twelve_hour && size == 2)
        out = stpcpy(out, ":00");
    skip_space(&text);
    if (skip(&text, "utc"))
        *out++ = 'Z';
    return mempcpy(out, text.at, (size_t)(text.end - text.at));
}

static char *respell_date(cursor text, hr_reading reading, hr_respelled *result)
{
    hr_date date;
    if (!take_date(&text, reading, &date, result))
        return NULL;
    char *out = hr_put_padded(result->room, (uint64_t)date.year, 4);
    *out++ = '-';
    out = hr_put_padded(out, (uint64_t)date.month, 2);
    *out++ = '-';
    out = hr_put_padded(out, (uint64_t)date.day, 2);
    if (text.at == text.end)
        return out;
    skip_char(&text, ',');
    if (text.at == text.end || (*text.at != ' ' && *text.at != 'T'))
        return NULL;
    *out++ = *text.at++;
    return respell_time(text, out);
}

void hr_respell(hr_bytes text, hr_reading reading, hr_respelled *result)
{
    result->text = text = hr_trim_blanks(text);
    result->changed = result->short_year = result->year_last = result->ungrouped = false;
    if (!text.size || text.size > LONGEST_SPELLING)
        return;
    cursor all = {text.data, text.data + text.size};
    bool comma = reading == HR_COMMA_OR_DAY_FIRST;
    char *end = respell_number(all, comma ? ',' : '.', result->room);
    result->ungrouped = end && memchr(text.data, comma ? '.' : ',', text.size);
    if (!end)
        end = respell_date(all, reading, result);
    if (!end)
        end = respell_time(all, result->room);
    if (end) {
        result->text = (hr_bytes){result->room, (size_t)(end - result->room)};
        result->changed = !hr_bytes_equal(result->text, text);
    } else if (comma && memchr(text.data, '.', text.size) && !memchr(text.data, ':', text.size)) {
        result->text = (hr_bytes){0};
    }
}
