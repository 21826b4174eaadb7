/* AWS Signature Version 4. */
#pragma once

#include "clients/s3/account.h"

typedef struct hr_s3_signing {
    const hr_aws_account *account;
    const char *region, *method, *host;
    const char *path, *query; /* encoded, with the query's keys in order and each followed by = */
    hr_bytes body;
} hr_s3_signing;

/* Adds the headers that sign a request to `headers`: owned strings like "name:value", with names in
 * lower case. It signs them all. */
void hr_s3_sign(const hr_s3_signing *request, GPtrArray *headers);
