/* The schema that Arrow's writers leave in the footer, which alone tells a duration from a number.
 */
#pragma once

#include "base/buffer.h"

/* Adds a byte to `units` for each leaf, its hr_duration_unit. False if the schema is damaged. */
bool hr_parquet_arrow_units(hr_bytes base64, hr_buffer *units);
