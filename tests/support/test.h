/* cmocka, the headers it needs first, and the assertions that tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <headrace/types.h>

/* An `expected` of NULL asserts that the value is missing. */
void assert_bytes_equal(hr_bytes actual, const char *expected);
void assert_contains(const char *text, const char *part);
unsigned count_occurrences(const char *text, const char *part);
