/* Text that a spreadsheet would run when it opens a CSV file. Quotes do not stop it. */
#pragma once

#include <headrace/types.h>

/* Whatever starts with =. After + - or @, only what could call a function, a program or another
 * workbook, so that -rw-r--r--, +1 (555) 0100 and @alice are left alone. */
static inline bool hr_is_formula(hr_bytes text)
{
    static const bool may_start[UINT8_MAX + 1] = {
        ['='] = 1, ['+'] = 1, ['-'] = 1, ['@'] = 1, [' '] = 1, ['\t'] = 1, ['\r'] = 1, ['\n'] = 1};
    if (!text.size || !may_start[(uint8_t)*text.data])
        return false;
    const char *at = text.data, *end = at + text.size;
    while (at < end && (unsigned char)*at <= ' ')
        at++;
    if (end - at < 2 || (*at != '=' && *at != '+' && *at != '-' && *at != '@'))
        return false;
    if (*at == '=')
        return true;
    for (bool named = false; at < end; at++) {
        if (*at == '|' || *at == '[' || (named && *at == '('))
            return true;
        named |= (unsigned char)*at >= 'A';
    }
    return false;
}
