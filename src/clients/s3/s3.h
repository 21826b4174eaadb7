/* Amazon S3 and the servers that speak its protocol: s3://, s3a:// and s3n://. A folder is a
 * prefix of keys: it needs no making, browses as empty, and is found only while it holds a file. */
#pragma once

#include "clients/storage.h"

extern const hr_storage hr_s3_storage;
