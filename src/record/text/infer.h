/* Choosing the type of a column from its values as text, without changing any of them.
 *
 *   true, FALSE               boolean
 *   -1, 42                    bigint
 *   1.5, 2, 1e-07             double, if each reads back with the same digits
 *   1.50, 2.25; 20 digits     decimal
 *   2024-02-29, 13:05:00      date, time, and timestamp with or without Z
 *   007, +1, 1.50 beside 1.5  string, like anything else and any other mixture */
#pragma once

#include "record/builder.h"

typedef enum hr_guess_kind {
    HR_GUESS_NOTHING,
    HR_GUESS_BOOLEAN,
    HR_GUESS_NUMBER,
    HR_GUESS_DATE,
    HR_GUESS_TIME,
    HR_GUESS_TIMESTAMP,
    HR_GUESS_INSTANT,
    HR_GUESS_STRING,
} hr_guess_kind;

/* What is known of some values. Zeroed, there are none; {HR_GUESS_STRING} is any string. */
typedef struct hr_guess {
    hr_guess_kind kind;
    uint8_t traits;       /* private */
    uint8_t whole_digits; /* the most before the point */
    uint8_t scale;        /* the most after it */
} hr_guess;

hr_guess hr_guess_of(hr_bytes text);
/* For text that its format marks as a number, as JSON does. Such values become strings only if no
 * numeric type holds them all: 1.50 beside 1.5 is a decimal. */
hr_guess hr_guess_of_number(hr_bytes text);
/* Of the values of both. The order makes no difference. */
hr_guess hr_guess_widen(hr_guess a, hr_guess b);
/* The narrowest field for the values, nullable and with no name; a string if there are none.
 * hr_scalar_parse() takes each of the values into it. */
hr_field hr_guess_field(hr_guess guess);

/* hr_scalar_parse() for a builder of hr_guess_field(guess), which also refuses a value that calls
 * for a wider field, such as 007 among integers. It does not note what it accepts, so after a
 * refusal guess again from all of the input. The second is for hr_guess_of_number()'s text. */
bool hr_guess_parse(hr_guess guess, hr_builder *builder, hr_bytes text);
bool hr_guess_parse_number(hr_guess guess, hr_builder *builder, hr_bytes text);
