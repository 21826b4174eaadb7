/* Who we are to S3, and where it is: from the AWS variables and profile files. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* Immutable and counted. Any member may be NULL but the region. */
typedef struct hr_aws_account {
    char *key_id, *secret, *token; /* no key: requests go unsigned */
    char *region, *endpoint, *ca_file;
    int64_t renew_at_ms;
} hr_aws_account;

/* Read again every minute, so that keys can be rotated under a running process. */
hr_aws_account *hr_aws_account_get(hr_error *error);
void hr_aws_account_release(hr_aws_account *account);
/* Whether there is any source of credentials. Contacts nothing. */
bool hr_aws_account_check(hr_error *error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_aws_account, hr_aws_account_release)
