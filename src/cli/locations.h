/* Operands that name files in any storage. */
#pragma once

#include "cli/load.h"
#include "clients/storage.h"

/* The location after --map and --local, if its storage can be reached; else NULL. */
char *hr_cli_locate(const hr_load_options *options, const char *operand, hr_error *error);

/* Gets the path below the walk's folder, and returns false to end the walk. */
typedef bool hr_cli_visitor(void *owner, const char *path, const hr_file_info *entry);

/* Visits a folder's entries by name, and if `recursive`, each folder's own right after it. */
bool hr_cli_walk(const char *folder, bool recursive, hr_cli_visitor *visit, void *owner,
                 hr_error *error);
