/* Who the process is to Kerberos. */
#pragma once

#include <headrace/types.h>

/* Has every client act as `principal`, in which _HOST stands for this machine, with tickets got
 * from `keytab` as they are needed. Contacts no KDC. It changes the environment, so it comes
 * before any thread starts. */
bool hr_kerberos_become(const char *principal, const char *keytab, hr_error *error);
