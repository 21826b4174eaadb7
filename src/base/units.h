/* Durations and sizes as people write them. */
#pragma once

#include <headrace/types.h>

/* "30s", "5 min", "1.5 h", "1h30m". Only 0 needs no unit. */
bool hr_parse_duration(const char *text, int64_t *ms, hr_error *error);
/* "512", "256 MiB", "1 GB", "10k". kB, MB, GB and TB count in thousands, the others in 1024s. */
bool hr_parse_size(const char *text, int64_t *bytes, hr_error *error);

/* Rounded for reading: "1.5 GiB", "2 h 5 min". The caller frees the text. */
char *hr_format_size(uint64_t bytes);
char *hr_format_duration(int64_t ms);
