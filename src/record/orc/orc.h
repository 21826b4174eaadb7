/* Apache ORC files. */
#pragma once

#include "record/format.h"

extern const hr_record_format hr_orc_format;
