/* Between binary floating point and decimal digits, for finite values that are not negative. */
#pragma once

#include <headrace/types.h>

/* `digits` times ten to the `exponent`. */
typedef struct hr_digits {
    uint64_t digits;
    int exponent;
} hr_digits;

/* The fewest digits that read back as `value`, the nearest to it if there is a choice. They do not
 * end in a zero; zero is {0, 0}. */
hr_digits hr_shortest_double(double value);
hr_digits hr_shortest_float(float value);
/* Correctly rounded; infinite if too large. */
double hr_nearest_double(hr_digits number);
/* The same, and whether hr_shortest_double() gives back `number`, which has at most 17 digits and
 * does not end in a zero. */
bool hr_is_shortest_double(hr_digits number, double *value);
