#include "support/test.h"

#include "record/schema.h"
#include "record/text/digits.h"
#include "record/text/floating.h"
#include "record/text/infer.h"
#include "record/text/integers.h"
#include "record/text/scalar.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t random_bits(GRand *random)
{
    uint64_t high = g_rand_int(random);
    return high << 32 | g_rand_int(random);
}

static char *print_first(const hr_builder *builder)
{
    hr_array array = {1, .values = builder->values.data,
                      .offsets = (const int32_t *)builder->offsets.data};
    hr_buffer out = {0};
    hr_scalar_append(&out, builder->field, &array, 0);
    hr_put_raw(&out, "", 1);
    return out.data;
}

static void values_are_read_exactly_or_refused(G_GNUC_UNUSED void **state)
{
    const hr_field tiny = {.type = HR_FIELD_INT8}, big = {.type = HR_FIELD_INT64},
                   real = {.type = HR_FIELD_DOUBLE}, single = {.type = HR_FIELD_FLOAT},
                   money = {.type = HR_FIELD_DECIMAL, .precision = 5, .scale = 2},
                   date = {.type = HR_FIELD_DATE}, time = {.type = HR_FIELD_TIME, .scale = 3},
                   local = {.type = HR_FIELD_TIMESTAMP, .scale = 9},
                   utc = {.type = HR_FIELD_TIMESTAMP, .scale = 3, .utc = true},
                   binary = {.type = HR_FIELD_BINARY}, truth = {.type = HR_FIELD_BOOLEAN};
    const struct {
        const hr_field *field;
        const char *text, *printed;
    } cases[] = {
        {&tiny, "-128", "-128"},
        {&tiny, "128"},
        {&tiny, "+007", "7"},
        {&tiny, "0.7e1", "7"},
        {&tiny, "7.5"},
        {&tiny, ""},
        {&tiny, "-"},
        {&tiny, "nan"},
        {&tiny, "1e"},
        {&big, "-9223372036854775808", "-9223372036854775808"},
        {&big, "9223372036854775808"},
        {&real, "1", "1.0"},
        {&real, "-0", "-0.0"},
        {&real, "0.0001", "0.0001"},
        {&real, "1e-5", "1e-05"},
        {&real, "1e15", "1000000000000000.0"},
        {&real, "1e16", "1e+16"},
        {&real, "5e-324", "5e-324"},
        {&real, "1e23", "1e+23"},
        {&real, "-inf", "-Infinity"},
        {&real, "0.10000000000000001", "0.1"},
        {&real, "9007199254740993"},
        {&real, "1e400"},
        {&real, "1e-400"},
        {&single, "0.1", "0.1"},
        {&single, "16777217"},
        {&money, "-0.5", "-0.50"},
        {&money, "999.990", "999.99"},
        {&money, "1000"},
        {&money, "0.001"},
        {&date, "2024-02-29", "2024-02-29"},
        {&date, "2023-02-29"},
        {&date, "-0001-12-31", "-0001-12-31"},
        {&date, "2024-01-01T00:00:01"},
        {&time, "13:05", "13:05:00"},
        {&time, "13:05:00.0001"},
        {&time, "24:00:00"},
        {&local, "1677-09-21 00:12:43.145224192", "1677-09-21T00:12:43.145224192"},
        {&local, "1677-09-21 00:12:43"},
        {&local, "2024-01-01T00:00:00Z"},
        {&utc, "1970-01-01T00:00:00.25+01:30", "1969-12-31T22:30:00.250Z"},
        {&utc, "2024-01-01T00:00:00"},
        {&binary, "aGk=", "aGk="},
        {&binary, "", ""},
        {&binary, "a Gk"},
        {&truth, "TRUE", "true"},
        {&truth, "yes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(hr_builder) builder = hr_builder_new(cases[i].field);
        bool fits = hr_scalar_parse(builder, hr_bytes_of(cases[i].text));
        g_autofree char *printed = fits ? print_first(builder) : NULL;
        if (g_strcmp0(printed, cases[i].printed) != 0 || builder->length != fits)
            fail_msg("'%s' became %s", cases[i].text, fits ? printed : "nothing");
    }
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text > '0' && *text <= '9') {
            count += zeros + 1;
            zeros = 0;
        }
        zeros += count && *text == '0';
    }
    return count;
}

static void check_real(double value, bool single)
{
    char text[HR_SCALAR_TEXT_BYTES], shorter[HR_SCALAR_TEXT_BYTES];
    *(single ? hr_format_float(text, (float)value) : hr_format_double(text, value)) = '\0';
    assert_true((single ? strtof(text, NULL) : strtod(text, NULL)) == value);
    int digits = significant_digits(text);
    snprintf(shorter, sizeof shorter, "%.*e", CLAMP(digits - 2, 0, 17), value);
    assert_true(digits < 2 || (single ? strtof(shorter, NULL) : strtod(shorter, NULL)) != value);

    const hr_field field = {.type = single ? HR_FIELD_FLOAT : HR_FIELD_DOUBLE};
    g_autoptr(hr_builder) builder = hr_builder_new(&field);
    assert_true(hr_scalar_parse(builder, hr_bytes_of(text)));
    const void *read = builder->values.data;
    assert_true((single ? *(const float *)read : *(const double *)read) == value);
}

static void reals_are_shortest_and_agree_with_the_c_library(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int power = -1074; power <= 1023; power++)
        check_real(ldexp(1, power), false);
    for (int power = -149; power <= 127; power++)
        check_real(ldexp(1, power), true);
    for (int i = 0; i < 50000; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } value = {random_bits(random)};
        if (isfinite(value.wide))
            check_real(value.wide, false);
        if (isfinite(value.narrow))
            check_real(value.narrow, true);
        check_real((double)(value.bits >> i % 64) / pow(10, i % 23), false);
    }
}

static void only_the_shortest_digits_make_a_double(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 300000; i++) {
        hr_digits number = {random_bits(random) % UINT64_C(100000000000000000) >> i % 9,
                            g_rand_int_range(random, -345, 310)};
        number.digits += number.digits % 10 == 0;
        char text[48];
        snprintf(text, sizeof text, "%" G_GUINT64_FORMAT "e%d", number.digits, number.exponent);
        double expected = strtod(text, NULL), value;
        hr_digits again = isfinite(expected) ? hr_shortest_double(expected) : (hr_digits){0};
        assert_int_equal(hr_is_shortest_double(number, &value),
                         again.digits == number.digits && again.exponent == number.exponent);
        assert_true(value == expected);
    }
}

static void columns_of_integers_stop_at_the_first_other_cell(G_GNUC_UNUSED void **state)
{
    enum {
        ROWS = 11
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    char texts[ROWS][128] = {{0}};
    for (int trial = 0; trial < 30000; trial++) {
        hr_bytes cells[ROWS];
        const hr_bytes *rows[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            char *text = texts[i] + 32;
            int64_t value =
                (int64_t)random_bits(random) >> g_rand_int_range(random, 5 + trial % 50, 64);
            cells[i] = (hr_bytes){text, (size_t)(hr_format_integer(text, value) - text)};
            if (g_rand_int_range(random, 0, 12) == 0)
                text[g_rand_int(random) % cells[i].size] = "0-/:. \xb1"[trial % 7];
            rows[i] = &cells[i];
        }
        int64_t values[ROWS], expected;
        size_t read = hr_read_integers(rows, ROWS, 0, values), row = 0;
        for (; row < ROWS && hr_plain_integer(cells[row], &expected); row++)
            assert_true(row < read && values[row] == expected);
        assert_int_equal(read, row);
    }
}

static void integers_agree_with_the_c_library(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    char padded[8 + HR_SCALAR_TEXT_BYTES] = "12345678", *text = padded + 8, expected[32];
    for (int i = 0; i < 100000; i++) {
        int64_t value = (int64_t)random_bits(random) >> i % 64, read = 0;
        *hr_format_integer(text, value) = '\0';
        int size = snprintf(expected, sizeof expected, "%" G_GINT64_FORMAT, value);
        assert_string_equal(text, expected);
        bool plain = hr_plain_integer(hr_bytes_of(text), &read);
        assert_int_equal(plain, size - (value < 0) <= 18);
        assert_true(!plain || read == value);
    }
    const char *const others[] = {"", "-", "-0", "01", "+1", "1 ", "1.0", "--1", "12345678x0"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_strlcpy(text, others[i], HR_SCALAR_TEXT_BYTES);
        assert_false(hr_plain_integer(hr_bytes_of(text), &(int64_t){0}));
    }
}

static char *describe(hr_guess guess)
{
    hr_field field = hr_guess_field(guess);
    return hr_field_describe(&field);
}

static void inference_keeps_digits(G_GNUC_UNUSED void **state)
{
    const char *const cases[][3] = {
        {"-1", "42", "bigint"},
        {"1", "007", "string"},
        {"1", "+1", "string"},
        {"1", "1.5", "double"},
        {"1.0", "1e-07", "double"},
        {"1.5", "1.50", "string"},
        {"2.25", "1.50", "decimal(18,2)"},
        {"1", "12345678901234567890", "decimal(38,0)"},
        {"0.5", "9007199254740993", "decimal(18,1)"},
        {"1.5", "NaN", "double"},
        {"0.5", "0.10000000000000001", "decimal(18,17)"},
        {"Nan", "inf", "string"},
        {"1", "12e3", "string"},
        {"1.5", "1e+999", "string"},
        {"true", "FALSE", "boolean"},
        {"true", "1", "string"},
        {"2024-02-29", "1999-01-01", "date"},
        {"2024-02-29", "2023-02-29", "string"},
        {"10:00:00", "12:30", "string"},
        {"2024-02-29 10:00", "2024-02-29T10:00:00.5", "timestamp"},
        {"2024-02-29T10:00:00Z", "2024-02-29T10:00:00+02:00", "string"},
        {"9999-12-31T00:00:00", "2024-02-29T10:00:00.123456789", "string"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hr_bytes a = hr_bytes_of(cases[i][0]), b = hr_bytes_of(cases[i][1]);
        hr_guess first = hr_guess_of(a), both = hr_guess_widen(first, hr_guess_of(b));
        g_autofree char *narrow = describe(first), *wide = describe(both);
        assert_string_equal(wide, cases[i][2]);

        const hr_field fields[] = {hr_guess_field(first), hr_guess_field(both)};
        g_autoptr(hr_builder) early = hr_builder_new(&fields[0]);
        g_autoptr(hr_builder) late = hr_builder_new(&fields[1]);
        assert_int_equal(hr_guess_parse(first, early, b), strcmp(narrow, wide) == 0);
        assert_true(hr_guess_parse(both, late, a) && hr_guess_parse(both, late, b));
        assert_true(hr_scalar_parse(late, a) && hr_scalar_parse(late, b));
    }
    g_autofree char *typed = describe(hr_guess_widen(hr_guess_of_number(hr_bytes_of("1.50")),
                                                     hr_guess_of_number(hr_bytes_of("1.5"))));
    assert_string_equal(typed, "decimal(18,2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_exactly_or_refused),
        cmocka_unit_test(reals_are_shortest_and_agree_with_the_c_library),
        cmocka_unit_test(only_the_shortest_digits_make_a_double),
        cmocka_unit_test(columns_of_integers_stop_at_the_first_other_cell),
        cmocka_unit_test(integers_agree_with_the_c_library),
        cmocka_unit_test(inference_keeps_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
