/* Changing the records of a scope by RecordPath. Columns that are not touched stay shared, and a
 * path that matches nothing changes nothing. */
#pragma once

#include "processors/records/path/place.h"

/* First adds the fields and keys that `path` ends in, where they are missing. Values get the type
 * `wanted`, unless that is NULL. */
void hr_edit_set(hr_scope *scope, hr_record_path path, const hr_node *formula,
                 const hr_field *wanted);
void hr_edit_cast(hr_scope *scope, hr_record_path path, const hr_field *wanted);
void hr_edit_rename(hr_scope *scope, hr_record_path path, const char *name);
/* A field that only some records lose becomes null in those. */
void hr_edit_remove(hr_scope *scope, hr_record_path path);
