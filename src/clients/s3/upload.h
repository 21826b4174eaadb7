/* The uploads of hr_s3_storage. */
#pragma once

#include "clients/storage.h"

bool hr_s3_make_folders(const char *folder, hr_error *error);
hr_upload *hr_s3_upload(const char *file, const char *hidden, hr_error *error);
bool hr_s3_send(hr_upload *handle, hr_bytes bytes, hr_error *error);
char *hr_s3_end_upload(hr_upload *handle, hr_error *error);
void hr_s3_close_upload(hr_upload *handle);
bool hr_s3_publish(const char *receipt, unsigned how, hr_error *error);
bool hr_s3_discard(const char *file, const char *hidden, hr_error *error);
