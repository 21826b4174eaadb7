/* Requests to S3: addressed, signed, and sent again after a failure that passes. */
#pragma once

#include "clients/storage_remote.h"
#include "clients/storage_xml.h"

typedef struct hr_s3_request {
    const char *verb; /* for "cannot VERB LOCATION" */
    const char *method;
    const char *location;
    bool of_bucket;         /* it is about the location's bucket, not its key */
    const char *query;      /* encoded, with keys in order and each followed by =; or NULL */
    const char *headers[3]; /* "name:value" in lower case; or NULL */
    hr_bytes body;
} hr_s3_request;

/* As hr_remote_path_parse, with the bucket as the authority. */
bool hr_s3_parse(const char *location, hr_remote_path *path, hr_error *error);

/* A successful reply, with its body unread. ENOENT means that the key or the upload is missing; a
 * missing bucket is ENXIO, except to HEAD. A condition that fails is EEXIST. */
hr_http *hr_s3_open(const hr_s3_request *request, hr_error *error);
/* The document in a successful reply. */
hr_xml *hr_s3_ask(const hr_s3_request *request, hr_error *error);
/* For a request whose reply says nothing more. */
bool hr_s3_perform(const hr_s3_request *request, hr_error *error);
