#include "base/regex_java.h"

#include <glib.h>

typedef struct translation {
    const char *at;
    GString *out;
    bool in_class;
} translation;

/* In Java these hold only ASCII. PCRE2 knows some of them as Unicode properties. */
static const char *const posix_classes[] = {
    "Alnum}", "Alpha}", "ASCII}", "Blank}", "Cntrl}", "Digit}",  "Graph}",
    "Lower}", "Print}", "Punct}", "Space}", "Upper}", "XDigit}",
};

static void copy(translation *t, size_t size)
{
    size = strnlen(t->at, size);
    g_string_append_len(t->out, t->at, (gssize)size);
    t->at += size;
}

static void copy_through(translation *t, const char *closer)
{
    const char *end = strstr(t->at, closer);
    copy(t, end ? (size_t)(end - t->at) + strlen(closer) : SIZE_MAX);
}

static void translate_property(translation *t)
{
    if (t->at[2] != '{') {
        copy(t, 3);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(posix_classes); i++) {
        size_t size = strlen(posix_classes[i]);
        if (strncmp(t->at + 3, posix_classes[i], size) == 0) {
            g_autofree char *name = g_ascii_strdown(posix_classes[i], (gssize)size - 1);
            g_string_append_printf(t->out, t->in_class ? "[:%s%s:]" : "[[:%s%s:]]",
                                   t->at[1] == 'P' ? "^" : "", name);
            t->at += 3 + size;
            return;
        }
    }
    copy(t, 3);
    if (g_str_has_prefix(t->at, "Is"))
        t->at += 2;
    copy_through(t, "}");
}

static bool translate_escape(translation *t, hr_error *error)
{
    char letter = t->at[1];
    if (letter == 'Q') {
        copy_through(t, "\\E");
    } else if (letter == 'u' && strspn(t->at + 2, G_CSET_DIGITS "abcdefABCDEF") >= 4) {
        g_string_append_printf(t->out, "\\x{%.4s}", t->at + 2);
        t->at += 6;
    } else if (letter == '0') {
        size_t digits = MIN(strspn(t->at + 2, "01234567"), t->at[2] <= '3' ? 3 : 2);
        g_string_append_printf(t->out, "\\o{%.*s}", (int)digits, t->at + 2);
        t->at += 2 + digits;
    } else if (letter == 'p' || letter == 'P') {
        translate_property(t);
    } else if (letter && strchr("gKNo", letter)) {
        return hr_fail(error, "\\%c is not supported", letter);
    } else {
        copy(t, letter == 'c' ? 3 : 2);
    }
    /* Java takes the hyphen of [\w-.] as itself. */
    if (t->in_class && letter && strchr("dDhHpPsSvVwW", letter) && *t->at == '-') {
        g_string_append_c(t->out, '\\');
        copy(t, 1);
    }
    return true;
}

static bool translate_flags(translation *t, hr_error *error)
{
    for (copy(t, 2); *t->at && strchr("imsuxU-", *t->at); t->at++) {
        if (*t->at == 'U')
            return hr_fail(error, "the flag U is not supported; use \\p{L} for any letter");
        /* PCRE2 always ignores case as u asks, and its xx is Java's x. */
        if (*t->at != 'u')
            g_string_append_c(t->out, *t->at);
        if (*t->at == 'x')
            g_string_append_c(t->out, 'x');
    }
    return true;
}

static bool translate_next(translation *t, hr_error *error)
{
    if (*t->at == '\\')
        return translate_escape(t, error);
    if (t->in_class) {
        if (*t->at == '[' || g_str_has_prefix(t->at, "&&"))
            return hr_fail(error, "[ and && are not supported inside [...]; list the characters "
                                  "in one class, and write \\[ or \\& for those two themselves");
        t->in_class = *t->at != ']';
    } else if (*t->at == '[') {
        t->in_class = true;
        size_t opening = t->at[1] == '^' ? 2 : 1;
        copy(t, opening + (t->at[opening] == ']'));
        /* PCRE2 would take [.,.] or [:;:] for a POSIX class. */
        if (*t->at && strchr(".:=", *t->at))
            g_string_append_c(t->out, '\\');
        return true;
    } else if (g_str_has_prefix(t->at, "(*") || g_str_has_prefix(t->at, "{,")) {
        return hr_fail(error, "'%.2s' lacks something to repeat or a least count", t->at);
    } else if (g_str_has_prefix(t->at, "(?")) {
        return translate_flags(t, error);
    }
    copy(t, 1);
    return true;
}

char *hr_regex_from_java(const char *pattern, hr_error *error)
{
    translation t = {.at = pattern, .out = g_string_new(NULL)};
    bool valid = true;
    while (valid && *t.at)
        valid = translate_next(&t, error);
    return g_string_free(t.out, !valid);
}
