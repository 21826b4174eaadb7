/* A stream gives the same lines whole as in reads of any size. */
#include "support/framing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    hr_framing rules = {1 + (size_t)data[0], data[1] & 1, data[1] & 2};
    hr_flaw ending = data[1] & 4 ? HR_FLAW_RESET : HR_FLAW_NONE;
    hr_bytes stream = {(const char *)data + 3, size - 3};
    g_autofree char *whole = transcribe_stream(rules, stream, ending, 0, 0);
    g_autofree char *split = transcribe_stream(rules, stream, ending, 1 + data[2] % 32, data[2]);
    g_assert_cmpstr(split, ==, whole);
    return 0;
}
