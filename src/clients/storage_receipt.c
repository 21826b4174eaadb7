#include "clients/storage_receipt.h"

char *hr_hidden_location(const char *file, const char *hidden)
{
    const char *slash = strrchr(file, '/'), *hidden_slash = strrchr(hidden, '/');
    return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - file) : 0, file,
                           hidden_slash ? hidden_slash + 1 : hidden);
}

char *hr_receipt_write(const char *const *fields)
{
    GString *receipt = g_string_new(NULL);
    for (size_t i = 0; fields[i]; i++) {
        if (i)
            g_string_append_c(receipt, ' ');
        g_string_append_uri_escaped(receipt, fields[i], ":/=", false);
    }
    return g_string_free(receipt, false);
}

GStrv hr_receipt_read(const char *receipt, unsigned least, hr_error *error)
{
    g_auto(GStrv) fields = g_strsplit(receipt, " ", -1);
    bool whole = g_strv_length(fields) >= least;
    for (size_t i = 0; whole && fields[i]; i++) {
        char *plain = g_uri_unescape_string(fields[i], NULL);
        if ((whole = plain)) {
            g_free(fields[i]);
            fields[i] = plain;
        }
    }
    if (!whole)
        hr_fail(error, "the receipt of an upload is damaged");
    return whole ? g_steal_pointer(&fields) : NULL;
}
