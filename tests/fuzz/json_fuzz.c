/* Both readers give an error or sound records, whatever the text. */
#include "record/json/json.h"
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_untrusted(&hr_json_format, data, size);
    read_untrusted(&hr_jsonl_format, data, size);
    return 0;
}
