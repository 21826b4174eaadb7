/* JSON, and JSON lines. docs/formats/json.md has the rules. */
#pragma once

#include "record/format.h"

extern const hr_record_format hr_json_format, hr_jsonl_format;
