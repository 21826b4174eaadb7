#include <headrace/types.h>

#include <glib.h>

bool hr_fail(hr_error *error, const char *format, ...)
{
    /* Formatted aside, so that a caller may quote the error's own message. */
    hr_error failure = {0};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    *error = failure;
    return false;
}

bool hr_fail_errno(hr_error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hr_fail(error, "%s: %s", what, g_strerror(code));
    error->code = code;
    return false;
}
