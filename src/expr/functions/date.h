/* What the functions of dates and of durations share. */
#pragma once

#include "expr/function.h"

/* The result for a subject that is no time. A missing one is null, except in a path, where it
 * would put the event in no bucket. */
hr_value hr_no_date(const hr_call *call);
