/* Copies a command's standard error to the log, a line at a time and at a limited rate. */
#pragma once

#include <headrace/processor.h>

typedef struct hr_error_log hr_error_log;

hr_error_log *hr_error_log_new(hr_context *context);
void hr_error_log_free(hr_error_log *log);
/* `bytes` may be cut anywhere. */
void hr_error_log_write(hr_error_log *log, hr_bytes bytes);
/* Logs a last line that has no line feed. */
void hr_error_log_end_line(hr_error_log *log);
/* Says how many lines were left out, if it is time to. It may run beside the others. */
void hr_error_log_report(hr_error_log *log);
