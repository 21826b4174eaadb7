/* Writes the files of a delta, in any storage. */
#pragma once

#include "clients/hive/names.h"
#include "clients/hive/shape.h"

/* Makes a delta's folder, with the file that gives its version. */
bool hr_delta_begin(const char *folder, hr_error *error);

/* One bucket's file. */
typedef struct hr_delta_file hr_delta_file;

hr_delta_file *hr_delta_file_open(const hr_hive_shape *shape, const char *folder, unsigned bucket,
                                  hr_error *error);
/* Inserts records of the type `shape->row`, all for one write id and statement. */
bool hr_delta_file_insert(hr_delta_file *self, hr_delta delta, const hr_array *rows,
                          hr_error *error);
/* Copies records of the type `shape->acid`, in the order of their keys. */
bool hr_delta_file_copy(hr_delta_file *self, const hr_array *events, hr_error *error);
/* Makes the file durable, under its name. */
bool hr_delta_file_finish(hr_delta_file *self, hr_error *error);
void hr_delta_file_close(hr_delta_file *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_delta_file, hr_delta_file_close)
