#include "base/clock.h"

#include <glib.h>

static const hr_clock *replacement;

void hr_clock_use(const hr_clock *clock)
{
    replacement = clock;
}

int64_t hr_clock_wall_ms(void)
{
    return replacement ? replacement->wall_ms() : g_get_real_time() / 1000;
}

int64_t hr_clock_steady_ms(void)
{
    return replacement ? replacement->steady_ms() : g_get_monotonic_time() / 1000;
}
