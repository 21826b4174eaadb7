#include "record/avro/avro.h"
#include "record/format.h"

#include "record/json/json.h"
#include "record/orc/orc.h"

const hr_record_format *const hr_record_formats[] = {
    &hr_json_format, &hr_jsonl_format, &hr_avro_format, &hr_orc_format, NULL,
};
