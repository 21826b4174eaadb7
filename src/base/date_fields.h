/* A compiled date pattern, shared by date_pattern.c, date_format.c and date_parse.c. */
#pragma once

#include "base/date_pattern.h"

/* A run of one pattern letter; a bracket of an optional section; or, if `letter` is 0, the one
 * byte `literal`. */
typedef struct hr_date_field {
    char letter;
    char literal;
    uint8_t width;
    bool numeric;
    bool packed; /* a number may follow at once, so only its width can end it */
} hr_date_field;

struct hr_date_pattern {
    const char *text;
    unsigned units;  /* a bit for the hr_time_unit of each field, and HR_UNIT_NONE's */
    size_t longest;  /* no formatted date is longer */
    char unreadable; /* a letter in it that can only be written, or 0 */
    size_t field_count;
    hr_date_field fields[];
};

enum {
    HR_LONGEST_DATE_FIELD = 10 /* letters in the pattern, and bytes in the text */
};
