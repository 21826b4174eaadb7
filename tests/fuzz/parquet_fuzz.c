#include "record/parquet/parquet.h"
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_untrusted(&hr_parquet_format, data, size);
    return 0;
}
