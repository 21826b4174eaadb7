/* Small steps for reading bytes from left to right. */
#pragma once

#include <headrace/types.h>

static inline hr_bytes hr_between(const char *start, const char *end)
{
    return (hr_bytes){start, (size_t)(end - start)};
}

static inline hr_bytes hr_after(hr_bytes bytes, size_t size)
{
    return (hr_bytes){bytes.data + size, bytes.size - size};
}

static inline bool hr_starts_with(hr_bytes bytes, char first)
{
    return bytes.size > 0 && bytes.data[0] == first;
}

/* Steps over `first`, if that comes next. */
static inline bool hr_skip(hr_bytes *rest, char first)
{
    if (!hr_starts_with(*rest, first))
        return false;
    *rest = hr_after(*rest, 1);
    return true;
}

/* Steps over `size` bytes, and returns them. */
static inline hr_bytes hr_take(hr_bytes *rest, size_t size)
{
    hr_bytes taken = {rest->data, size};
    *rest = hr_after(*rest, size);
    return taken;
}

/* Steps over a word and the space after it. Missing, with no step, if there is no space. */
static inline hr_bytes hr_take_word(hr_bytes *rest)
{
    const char *space = memchr(rest->data, ' ', rest->size);
    if (!space)
        return (hr_bytes){0};
    hr_bytes word = hr_between(rest->data, space);
    *rest = hr_after(*rest, word.size + 1);
    return word;
}

static inline bool hr_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline size_t hr_count_digits(hr_bytes bytes, size_t most)
{
    size_t count = 0;
    while (count < most && count < bytes.size && hr_is_digit(bytes.data[count]))
        count++;
    return count;
}

/* The value of at most nine digits. */
static inline int hr_number(const char *digits, size_t count)
{
    int value = 0;
    for (size_t i = 0; i < count; i++)
        value = value * 10 + (digits[i] - '0');
    return value;
}
