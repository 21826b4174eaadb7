/* Numbers as they are written, and their exact values in each numeric type. */
#pragma once

#include <headrace/record.h>

typedef struct hr_numeral {
    /* The value is `digits` times ten to the `exponent`. The digits do not end in a zero, and mean
     * nothing if there are more than HR_MAX_DECIMAL_DIGITS. */
    hr_decimal digits;
    int count, exponent;
    bool negative;
    bool special; /* NaN or an infinity, which is in `value` */
    double value;

    /* The spelling. */
    bool plus, point, scientific, signed_exponent;
    hr_bytes whole, fraction;
} hr_numeral;

bool hr_numeral_scan(hr_bytes text, hr_numeral *number);

/* Each fails rather than lose a digit. */
bool hr_numeral_to_decimal(const hr_numeral *number, int precision, int scale, hr_decimal *value);
bool hr_numeral_to_double(const hr_numeral *number, double *value);
bool hr_numeral_to_float(const hr_numeral *number, float *value);
/* Also fails if the double would print with fewer digits, as 0.10000000000000001 would. */
bool hr_numeral_to_shortest(const hr_numeral *number, double *value);
