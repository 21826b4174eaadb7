#include "base/utf8.h"

static bool continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The size of the character of several bytes at `at`; 0 if it is cut short, longer than it need
 * be, a surrogate or past U+10FFFF. */
static size_t sequence_size(const char *at, size_t left)
{
    uint8_t first = (uint8_t)at[0];
    if (first < 0xc2 || left < 2 || !continues(at[1]))
        return 0;
    if (first < 0xe0)
        return 2;
    unsigned start = (unsigned)first << 8 | (uint8_t)at[1];
    if (left < 3 || !continues(at[2]))
        return 0;
    if (first < 0xf0)
        return start < 0xe0a0 || (first == 0xed && start >= 0xeda0) ? 0 : 3;
    return left < 4 || !continues(at[3]) || start < 0xf090 || start >= 0xf490 ? 0 : 4;
}

bool hr_is_utf8(hr_bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        uint64_t word = 0;
        if ((uint8_t)text.data[at] >= 0x80) {
            size = sequence_size(text.data + at, text.size - at);
            if (size == 0)
                return false;
        } else if (text.size - at >= sizeof word) {
            memcpy(&word, text.data + at, sizeof word);
            word = GUINT64_FROM_LE(word) & UINT64_C(0x8080808080808080);
            size = word ? (size_t)__builtin_ctzll(word) / 8 : sizeof word;
        } else {
            size = 1;
        }
    }
    return true;
}

size_t hr_first_not_utf8(const char *values, const int32_t *offsets, size_t count)
{
    hr_bytes all = {values, (size_t)offsets[count]};
    if (hr_is_ascii(all))
        return count;
    /* Each is sound if the whole is, and none starts in the middle of a character. */
    bool sound = hr_is_utf8(all);
    for (size_t i = 0; i < count && offsets[i] < offsets[count]; i++)
        sound &= !continues(values[offsets[i]]);
    for (size_t i = 0; !sound && i < count; i++)
        if (!hr_is_utf8((hr_bytes){values + offsets[i], (size_t)(offsets[i + 1] - offsets[i])}))
            return i;
    return count;
}
