/* Showing bytes to people. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* Appends printable UTF-8 as it is; a tab, line feed and return as \t, \n and \r; and any other
 * byte as \xNN. */
void hr_append_printable(GString *out, hr_bytes bytes);
