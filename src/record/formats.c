#include "record/format.h"

const hr_record_format *const hr_record_formats[] = {
    NULL,
};
