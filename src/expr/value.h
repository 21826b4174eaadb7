/* The values of the expression language, and NiFi's rules for converting them. */
#pragma once

#include "base/date_pattern.h"

enum {
    HR_MAX_VALUE_MIB = 16, /* of a text that a function builds */
    HR_MAX_VALUE_BYTES = HR_MAX_VALUE_MIB << 20,
    HR_MAX_LIST_VALUES = 1000000, /* that a function keeps apart */
};

typedef enum hr_value_kind {
    HR_VALUE_NULL,
    HR_VALUE_TEXT,
    HR_VALUE_INTEGER,
    HR_VALUE_DECIMAL,
    HR_VALUE_BOOLEAN, /* `integer` is 0 or 1 */
    HR_VALUE_DATE,    /* `integer` is milliseconds since the epoch */
    HR_VALUE_INSTANT, /* a date, and `size` more nanoseconds */
    HR_VALUE_OBJECT,  /* an argument made ready for use, such as a compiled pattern */
    HR_VALUE_ERROR,   /* `text` is the cause, with a NUL after it; `size` is a node's position */
} hr_value_kind;

/* Two words, so that it travels in registers. */
typedef struct hr_value {
    hr_value_kind kind;
    uint32_t size; /* of a text */
    union {
        int64_t integer;
        double decimal;
        const char *text;
        const void *object;
    };
} hr_value;

#define HR_NULL_VALUE ((hr_value){.kind = HR_VALUE_NULL})

static inline hr_value hr_error_value(const char *cause)
{
    return (hr_value){.kind = HR_VALUE_ERROR, .text = cause};
}

/* Null for missing bytes. */
static inline hr_value hr_text_value(hr_bytes text)
{
    if (text.size > UINT32_MAX)
        return hr_error_value("an expression cannot read a text of 4 GiB or more");
    return (hr_value){text.data ? HR_VALUE_TEXT : HR_VALUE_NULL, (uint32_t)text.size,
                      .text = text.data};
}

static inline hr_value hr_integer_value(int64_t integer)
{
    return (hr_value){.kind = HR_VALUE_INTEGER, .integer = integer};
}

static inline hr_value hr_decimal_value(double decimal)
{
    return (hr_value){.kind = HR_VALUE_DECIMAL, .decimal = decimal};
}

static inline hr_value hr_boolean_value(bool truth)
{
    return (hr_value){.kind = HR_VALUE_BOOLEAN, .integer = truth};
}

static inline hr_value hr_date_value(int64_t utc_ms)
{
    return (hr_value){.kind = HR_VALUE_DATE, .integer = utc_ms};
}

static inline hr_value hr_instant_value(hr_instant instant)
{
    return (hr_value){HR_VALUE_INSTANT, instant.extra_ns, .integer = instant.utc_ms};
}

/* Of a date or an instant. */
static inline hr_instant hr_value_instant(hr_value value)
{
    return (hr_instant){value.integer, value.size};
}

static inline bool hr_value_is_time(hr_value value)
{
    return value.kind == HR_VALUE_DATE || value.kind == HR_VALUE_INSTANT;
}

/* Of an integer or a decimal. */
static inline double hr_value_double(hr_value number)
{
    return number.kind == HR_VALUE_DECIMAL ? number.decimal : (double)number.integer;
}

/* Of a text. Any other value gives the empty text. */
static inline hr_bytes hr_value_bytes(hr_value value)
{
    return value.kind == HR_VALUE_TEXT ? (hr_bytes){value.text, value.size} : (hr_bytes){"", 0};
}

/* Of the same kind, and with the same content. */
bool hr_value_same(hr_value a, hr_value b);

/* Each leaves null and errors as they are, and gives null for what is no such thing. */
hr_value hr_value_to_text(hr_value value, hr_arena *arena);
hr_value hr_value_to_number(hr_value value, hr_arena *arena); /* an integer or a decimal */
hr_value hr_value_to_integer(hr_value value, hr_arena *arena);
hr_value hr_value_to_boolean(hr_value value);
