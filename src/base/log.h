/* The log: one line for each event, on standard error. */
#pragma once

#include <headrace/processor.h>

#include <stdarg.h>

/* `subject` names who speaks, or is NULL. Control characters are escaped, so text from a sender
 * cannot forge a line or drive a terminal. */
void hr_log(hr_log_level level, const char *subject, const char *format, ...) HR_PRINTF(3, 4);
void hr_log_va(hr_log_level level, const char *subject, const char *format, va_list arguments)
    HR_PRINTF(3, 0);

/* For tests, before any thread starts: hands each line to `receive`. NULL restores the default. */
void hr_log_redirect(void (*receive)(const char *line));
