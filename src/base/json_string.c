#include "base/json_string.h"

#define SHORT_ESCAPES(X) \
    X('"', '"')          \
    X('\\', '\\') X('/', '/') X('b', '\b') X('f', '\f') X('n', '\n') X('r', '\r') X('t', '\t')
#define MEANING(letter, meaning) [letter] = (meaning),
#define LETTER(letter, meaning) [meaning] = (letter),

static const char meanings[UINT8_MAX + 1] = {SHORT_ESCAPES(MEANING)};
static const char letters[INT8_MAX + 1] = {SHORT_ESCAPES(LETTER)};

enum {
    UNIT_BYTES = 6, /* of a \u escape */
    HIGH_HALF = 0xd800,
    LOW_HALF = 0xdc00,
    HALF_BITS = 0x3ff,
    FIRST_PAIR = 0x10000,
};

/* The number that a \u escape spells, or -1 if there is none at `at`. */
static int32_t read_unit(const char *at, const char *end)
{
    if (end - at < UNIT_BYTES || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < UNIT_BYTES; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + (at[i] & 15) + (at[i] > '9' ? 9 : 0);
    }
    return unit;
}

size_t hr_json_read_escape(const char *at, const char *end, gunichar *character)
{
    if (end - at >= 2 && (*character = (gunichar)meanings[(uint8_t)at[1]]))
        return 2;
    int32_t unit = read_unit(at, end);
    if (unit < 0)
        return 0;
    int32_t low = (unit & ~HALF_BITS) == HIGH_HALF ? read_unit(at + UNIT_BYTES, end) : -1;
    bool paired = (low & ~HALF_BITS) == LOW_HALF;
    *character =
        (gunichar)(paired ? FIRST_PAIR + ((unit & HALF_BITS) << 10 | (low & HALF_BITS)) : unit);
    return paired ? HR_JSON_ESCAPE_BYTES : UNIT_BYTES;
}

char *hr_json_put_escape(char *out, gunichar character, bool capitals)
{
    if (character >= FIRST_PAIR) {
        out = hr_json_put_escape(out, HIGH_HALF + ((character - FIRST_PAIR) >> 10), capitals);
        character = LOW_HALF + (character & HALF_BITS);
    }
    *out++ = '\\';
    if (character < sizeof letters && letters[character]) {
        *out++ = letters[character];
        return out;
    }
    *out++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4)
        *out++ = (capitals ? "0123456789ABCDEF" : "0123456789abcdef")[character >> shift & 15];
    return out;
}

void hr_json_encode_string(hr_buffer *out, hr_bytes text)
{
    hr_json_put_string(out, text, text.data + text.size);
}
