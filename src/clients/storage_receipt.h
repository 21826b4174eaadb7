/* What the uploads of every storage share. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* The location of `hidden`, in the folder of `file`. The caller frees it. */
char *hr_hidden_location(const char *file, const char *hidden);

/* A receipt is a list of fields, of which the first is the file. `fields` ends with NULL. */
char *hr_receipt_write(const char *const *fields);
/* Fails unless there are at least `least` fields. */
GStrv hr_receipt_read(const char *receipt, unsigned least, hr_error *error);
