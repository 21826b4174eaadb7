#include "record/text/infer.h"

#include "record/text/moment.h"
#include "record/text/number.h"
#include "record/text/scalar.h"

/* A trait is true of some value, so those of two guesses add up. */
enum {
    NOT_INTEGER = 1,
    NOT_DOUBLE = 2,
    NOT_DECIMAL = 4,
    PADDED = 8, /* with zeros that a double would drop: 1.50 */
    MIXED_SCALES = 16,
    UNTYPED = 32, /* nothing but its looks says that it is a number */
    NUMERIC = 64, /* more than a word such as nan */
    NOT_NANOSECONDS = 128,
};

enum {
    SHORT_DECIMAL_DIGITS = 18, /* the most that formats store in 64 bits */
    PLAIN_DOUBLE_DIGITS = 16,  /* a double with more before the point prints with an exponent */
};

static const hr_guess any_string = {HR_GUESS_STRING};

/* As a program prints a number. Others are likely to be codes: 007, +44, 5., 12e345. */
static inline bool is_usual(const hr_numeral *number)
{
    if (number->plus || number->special)
        return !number->plus;
    if (!number->whole.size || (number->whole.size > 1 && number->whole.data[0] == '0') ||
        (number->point && !number->fraction.size))
        return false;
    return !number->scientific || number->point || number->signed_exponent;
}

static bool is_integer(const hr_numeral *number)
{
    hr_decimal value;
    return !number->point && !number->scientific && (number->count || !number->negative) &&
           hr_numeral_to_decimal(number, HR_MAX_DECIMAL_DIGITS, 0, &value) &&
           value == (int64_t)value;
}

static inline bool is_padded(const hr_numeral *number)
{
    hr_bytes fraction = number->fraction;
    return !number->scientific && fraction.size > 1 && fraction.data[fraction.size - 1] == '0';
}

static inline bool is_double(const hr_numeral *number, double *value)
{
    return number->whole.size <= PLAIN_DOUBLE_DIGITS && hr_numeral_to_shortest(number, value);
}

/* Sets `value` unless the guess is NOT_DOUBLE. */
static hr_guess guess_numeral(const hr_numeral *number, bool typed, double *value)
{
    if (!typed && !is_usual(number))
        return any_string;
    size_t whole = number->whole.size, scale = number->fraction.size;
    unsigned traits = (typed ? 0 : UNTYPED) | (typed || !number->special ? NUMERIC : 0);
    if (!is_integer(number))
        traits |= NOT_INTEGER;
    /* DuckDB prints large doubles in full, as in 123456789012345680000.0. */
    if (!is_double(number, value))
        traits |=
            typed && number->point && hr_numeral_to_shortest(number, value) ? PADDED : NOT_DOUBLE;
    if (number->special || number->scientific)
        traits |= NOT_DECIMAL;
    if (is_padded(number))
        traits |= PADDED;
    if (whole == 1 && number->whole.data[0] == '0')
        whole = 0;
    return (hr_guess){HR_GUESS_NUMBER, (uint8_t)traits, (uint8_t)MIN(whole, UINT8_MAX),
                      (uint8_t)MIN(scale, UINT8_MAX)};
}

/* 12:30 may be minutes and seconds, and a timestamp cannot keep the offset in 12:30+02:00. */
static inline bool is_usual_moment(const hr_moment *moment)
{
    return !moment->expanded_year && !moment->offset_seconds &&
           (moment->type != HR_FIELD_TIME || moment->has_seconds);
}

static hr_guess guess_moment(const hr_moment *moment)
{
    if (!is_usual_moment(moment))
        return any_string;
    if (moment->type == HR_FIELD_DATE)
        return (hr_guess){HR_GUESS_DATE};
    hr_guess guess = {HR_GUESS_TIME, .scale = moment->fraction_digits > 6 ? 9 : 6};
    if (moment->type == HR_FIELD_TIMESTAMP)
        guess.kind = moment->has_offset ? HR_GUESS_INSTANT : HR_GUESS_TIMESTAMP;
    const hr_field finest = {.type = moment->type, .utc = moment->has_offset, .scale = 9};
    if (!hr_moment_to_field(moment, &finest, &(int64_t){0}))
        guess.traits = NOT_NANOSECONDS;
    return guess;
}

hr_guess hr_guess_of(hr_bytes text)
{
    hr_numeral number;
    hr_moment moment;
    if (hr_numeral_scan(text, &number))
        return guess_numeral(&number, false, &(double){0});
    if (hr_moment_scan(text, &moment))
        return guess_moment(&moment);
    if (hr_scan_boolean(text, &(bool){false}))
        return (hr_guess){HR_GUESS_BOOLEAN};
    return any_string;
}

hr_guess hr_guess_of_number(hr_bytes text)
{
    hr_numeral number;
    return hr_numeral_scan(text, &number) ? guess_numeral(&number, true, &(double){0}) : any_string;
}

hr_guess hr_guess_widen(hr_guess a, hr_guess b)
{
    if (a.kind == HR_GUESS_NOTHING || b.kind == HR_GUESS_NOTHING)
        return a.kind == HR_GUESS_NOTHING ? b : a;
    if (a.kind != b.kind)
        return any_string;
    return (hr_guess){a.kind, a.traits | b.traits | (a.scale != b.scale ? MIXED_SCALES : 0),
                      MAX(a.whole_digits, b.whole_digits), MAX(a.scale, b.scale)};
}

static bool has(hr_guess guess, unsigned traits)
{
    return (guess.traits & traits) == traits;
}

static inline hr_field_type number_type(hr_guess guess)
{
    if (!has(guess, NUMERIC) || has(guess, PADDED | MIXED_SCALES | UNTYPED))
        return HR_FIELD_STRING;
    if (!has(guess, NOT_INTEGER))
        return HR_FIELD_INT64;
    if (!has(guess, NOT_DOUBLE) && !has(guess, PADDED))
        return HR_FIELD_DOUBLE;
    if (!has(guess, NOT_DECIMAL) && guess.whole_digits + guess.scale <= HR_MAX_DECIMAL_DIGITS)
        return HR_FIELD_DECIMAL;
    return has(guess, NOT_DOUBLE) || has(guess, UNTYPED) ? HR_FIELD_STRING : HR_FIELD_DOUBLE;
}

static inline hr_field field_of(hr_guess guess)
{
    hr_field field = {.type = HR_FIELD_STRING, .nullable = true};
    if (guess.kind == HR_GUESS_NUMBER) {
        field.type = number_type(guess);
    } else if (guess.kind == HR_GUESS_BOOLEAN || guess.kind == HR_GUESS_DATE) {
        field.type = guess.kind == HR_GUESS_DATE ? HR_FIELD_DATE : HR_FIELD_BOOLEAN;
    } else if (guess.kind >= HR_GUESS_TIME && guess.kind <= HR_GUESS_INSTANT &&
               (guess.scale < 9 || !has(guess, NOT_NANOSECONDS))) {
        field.type = guess.kind == HR_GUESS_TIME ? HR_FIELD_TIME : HR_FIELD_TIMESTAMP;
        field.utc = guess.kind == HR_GUESS_INSTANT;
        field.scale = guess.scale;
    }
    if (field.type == HR_FIELD_DECIMAL) {
        bool is_short = guess.whole_digits + guess.scale <= SHORT_DECIMAL_DIGITS;
        field.precision = is_short ? SHORT_DECIMAL_DIGITS : HR_MAX_DECIMAL_DIGITS;
        field.scale = guess.scale;
    }
    return field;
}

hr_field hr_guess_field(hr_guess guess)
{
    return field_of(guess);
}

static inline bool admits(hr_guess guess, const hr_field *field, hr_guess value)
{
    hr_field wider = field_of(hr_guess_widen(guess, value));
    return wider.type == field->type && wider.precision == field->precision &&
           wider.scale == field->scale;
}

/* Settles most doubles and decimals with less work than widening takes. */
static inline bool plainly_fits(const hr_numeral *number, const hr_field *field, double *value)
{
    if (!is_usual(number))
        return false;
    if (field->type == HR_FIELD_DOUBLE)
        return !is_padded(number) && is_double(number, value);
    return field->type == HR_FIELD_DECIMAL && !number->special && !number->scientific &&
           number->fraction.size == field->scale &&
           number->whole.size + field->scale <= field->precision;
}

static bool parse_number(hr_guess guess, hr_builder *builder, hr_bytes text, bool typed)
{
    const hr_field *field = builder->field;
    hr_numeral number;
    double real = 0;
    hr_decimal exact;
    if (!hr_numeral_scan(text, &number) ||
        !(plainly_fits(&number, field, &real) ||
          admits(guess, field, guess_numeral(&number, typed, &real))))
        return false;
    if (field->type == HR_FIELD_DOUBLE)
        hr_builder_add_fixed(builder, &real, sizeof real);
    else if (!hr_numeral_to_decimal(&number, HR_MAX_DECIMAL_DIGITS, field->scale, &exact))
        return false;
    else if (field->type == HR_FIELD_DECIMAL)
        hr_builder_add_fixed(builder, &exact, sizeof exact);
    else
        hr_builder_add_integer(builder, (int64_t)exact);
    return true;
}

static bool parse(hr_guess guess, hr_builder *builder, hr_bytes text, bool typed)
{
    const hr_field *field = builder->field;
    if (guess.kind == HR_GUESS_NOTHING &&
        !admits(guess, field, typed ? hr_guess_of_number(text) : hr_guess_of(text)))
        return false;
    if (field->type == HR_FIELD_STRING || field->type == HR_FIELD_BOOLEAN)
        return hr_scalar_parse(builder, text);
    if (guess.kind == HR_GUESS_NUMBER)
        return parse_number(guess, builder, text, typed);
    hr_moment moment;
    int64_t value;
    if (!hr_moment_scan(text, &moment) || !is_usual_moment(&moment) || moment.type != field->type ||
        moment.fraction_digits > field->scale || !hr_moment_to_field(&moment, field, &value))
        return false;
    hr_builder_add_integer(builder, value);
    return true;
}

bool hr_guess_parse(hr_guess guess, hr_builder *builder, hr_bytes text)
{
    return parse(guess, builder, text, false);
}

bool hr_guess_parse_number(hr_guess guess, hr_builder *builder, hr_bytes text)
{
    return parse(guess, builder, text, true);
}
