/* Any bytes give an error or sound records. */
#include "record/orc/orc.h"
#include "record/orc/runs.h"
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Random bytes seldom get past the footer, so they are also tried as a run, which must then pack
 * to runs of the same values. */
static void try_run(const uint8_t *data, size_t size, bool is_signed)
{
    uint8_t bytes[HR_ORC_RUNS_ROOM + HR_ORC_PADDING] = {0};
    size = MIN(size, HR_ORC_RUNS_ROOM);
    memcpy(bytes, data, size);
    int64_t values[HR_ORC_LONGEST_RUN], again[HR_ORC_LONGEST_RUN];
    hr_orc_unpack_v1(&(hr_reader){{(char *)bytes, size}}, is_signed, values);
    hr_reader in = {{(char *)bytes, size}};
    size_t count = hr_orc_unpack_v2(&in, is_signed, values), at = 0;
    if (in.failed)
        return;
    in.rest = (hr_bytes){(char *)bytes, hr_orc_pack_integers(values, count, is_signed, bytes)};
    for (size_t run; in.rest.size; at += run) {
        run = hr_orc_unpack_v2(&in, is_signed, again);
        g_assert(!in.failed && at + run <= count);
        g_assert(memcmp(again, values + at, run * sizeof *again) == 0);
    }
    g_assert(at == count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_untrusted(&hr_orc_format, data, size);
    try_run(data, size, size % 2);
    return 0;
}
