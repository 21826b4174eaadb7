/* Printing follows Giulietti's Schubfach method and reading Eisel and Lemire's. Both multiply by
 * the first 128 bits of a power of ten, so they share a table. */
#include "record/text/floating.h"

#include <glib.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    LEAST_POWER = -326,
    GREATEST_POWER = 324,
    LAST_EXACT_POWER = 55, /* 5^55 is the last to fit in 128 bits */
    LIMBS = 22,
};

static uint128 powers[GREATEST_POWER - LEAST_POWER + 1]; /* rounded down, top bit set */

static atomic_bool powers_filled;

static uint128 leading_bits(const uint64_t *limbs)
{
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    return ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift |
           (uint128)limbs[top - 2] << shift >> 64;
}

static void fill_powers(void)
{
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1};
    for (int power = 0; power <= GREATEST_POWER; power++) {
        powers[power - LEAST_POWER] = leading_bits(rising);
        uint128 carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 64) {
            carry += (uint128)rising[i] * 10;
            rising[i] = (uint64_t)carry;
        }
    }
    for (int power = -1; power >= LEAST_POWER; power--) {
        uint128 rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--, rest %= 10) {
            rest = rest << 64 | falling[i];
            falling[i] = (uint64_t)(rest / 10);
        }
        powers[power - LEAST_POWER] = leading_bits(falling);
    }
    powers_filled = true;
}

static inline uint128 power_of_ten(int power)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (G_UNLIKELY(!powers_filled))
        pthread_once(&once, fill_powers);
    return powers[power - LEAST_POWER];
}

/* The floor of log2(10^power). */
static int bits_of_power(int power)
{
    return power * 1741647 >> 19;
}

/* The upper 128 bits of the product. */
static uint128 multiply(uint128 power, uint64_t by)
{
    return (power >> 64) * by + ((uint128)(uint64_t)power * by >> 64);
}

/* The upper 64 bits of the product, made odd if they are not all of it. */
static uint64_t multiply_to_odd(uint128 power, uint64_t by)
{
    uint128 product = multiply(power, by);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

static inline hr_digits without_zeros(uint64_t digits, int exponent)
{
    for (; digits % 10000 == 0; digits /= 10000)
        exponent += 4;
    for (; digits % 10 == 0; digits /= 10)
        exponent++;
    return (hr_digits){digits, exponent};
}

static hr_digits shortest(uint64_t bits, int fraction_bits, int bias)
{
    if (!bits)
        return (hr_digits){0};
    int biased = (int)(bits >> fraction_bits);
    uint64_t fraction = bits & ((UINT64_C(1) << fraction_bits) - 1);
    uint64_t significand = fraction | (uint64_t)(biased > 0) << fraction_bits;
    int binary = MAX(biased, 1) - bias - fraction_bits;
    /* Below a power of two, the neighbour is half as far away. */
    bool lopsided = !fraction && biased > 1;
    int exponent = (binary * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = binary + bits_of_power(-exponent) + 1;
    uint128 power = power_of_ten(-exponent) + (exponent > 0 || -exponent > LAST_EXACT_POWER);

    /* In quarters of the last digit: the value, and the range that reads back as it. */
    uint64_t odd = significand & 1, quarters = 4 * significand;
    uint64_t value = multiply_to_odd(power, quarters << shift);
    uint64_t low = multiply_to_odd(power, (quarters - 2 + lopsided) << shift) + odd;
    uint64_t high = multiply_to_odd(power, (quarters + 2) << shift) - odd;

    uint64_t digits = value / 4, fewer = digits / 10;
    bool down = low <= 40 * fewer, up = 40 * fewer + 40 <= high;
    if (fewer && down != up)
        return without_zeros(fewer + up, exponent + 1);
    down = low <= 4 * digits;
    up = 4 * digits + 4 <= high;
    if (down == up)
        up = value + (digits & 1) > 4 * digits + 2;
    return without_zeros(digits + up, exponent);
}

hr_digits hr_shortest_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return shortest(bits, 52, 1023);
}

hr_digits hr_shortest_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return shortest(bits, 23, 127);
}

/* Fails for a subnormal or huge result, and where the table's rounding could decide it. Sets
 * `above` to about how far the number is above the double, in steps between doubles. */
static inline bool estimate(hr_digits number, double *value, double *above)
{
    if (!number.digits || number.exponent < LEAST_POWER || number.exponent > GREATEST_POWER)
        return false;
    int zeros = __builtin_clzll(number.digits);
    uint128 product = multiply(power_of_ten(number.exponent), number.digits << zeros);
    int top = (int)(product >> 127);
    product += product & ((uint128)top - 1); /* doubled, unless its top bit is set */
    const uint128 half = (uint128)1 << 74;   /* of the last of 53 bits */
    uint128 dropped = product & (2 * half - 1);
    int biased = bits_of_power(number.exponent) + 63 - zeros + top + 1023;
    if ((dropped <= half && dropped + 4 >= half) || biased < 1 || biased > 2046)
        return false;
    /* The significand's first bit, and any carry out of it, add to the exponent. */
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + (uint64_t)(product >> 75) + (dropped > half);
    memcpy(value, &bits, sizeof bits);
    *above = (double)(int64_t)(uint64_t)(dropped >> 11) * 0x1p-64;
    return true;
}

double hr_nearest_double(hr_digits number)
{
    double value;
    if (estimate(number, &value, &(double){0}))
        return value;
    if (!number.digits)
        return 0;
    char text[40];
    snprintf(text, sizeof text, "%" G_GUINT64_FORMAT "e%d", number.digits, number.exponent);
    return strtod(text, NULL);
}

bool hr_is_shortest_double(hr_digits number, double *value)
{
    static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool survives = number.digits < UINT64_C(1000000000000000); /* as any 15 digits do */
    if (survives && (unsigned)-number.exponent < G_N_ELEMENTS(tens)) {
        *value = (double)(int64_t)number.digits / tens[-number.exponent]; /* of exact operands */
        return true;
    }
    double above;
    if (!estimate(number, value, &above)) {
        *value = hr_nearest_double(number);
    } else if (survives) {
        return isfinite(*value);
    } else {
        /* It is, if it is the nearest of its length and both shorter neighbours are more than half
         * a step from the double. A margin leaves the close calls to the exact method. */
        uint64_t bits;
        memcpy(&bits, value, sizeof bits);
        int64_t fraction = (int64_t)(bits & ((UINT64_C(1) << 52) - 1));
        double unit = (0x1p52 + (double)fraction) / (double)(int64_t)number.digits;
        double last = (double)(int)(number.digits % 10);
        if ((fraction != 0) & (fabs(above) < 0.4999 * unit) & (last * unit - above > 0.5001) &
            ((10 - last) * unit + above > 0.5001))
            return true;
    }
    if (!isfinite(*value))
        return false;
    hr_digits again = hr_shortest_double(*value);
    return again.digits == number.digits && again.exponent == number.exponent;
}
