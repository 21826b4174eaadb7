#include "record/csv/csv.h"
#include "record/text/lines.h"
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_untrusted(&hr_csv_format, data, size);
    read_untrusted(&hr_tsv_format, data, size);
    read_untrusted(&hr_columns_format, data, size);
    return 0;
}
