/* What a table's constraints ask of a writer. The metastore enforces none of them. */
#pragma once

#include "clients/hive/metastore_link.h"

/* Sets `required` and `fallback` in the columns of a table that hr_metastore_describe gave. */
bool hr_metastore_constrain(hr_metastore_link *link, const hr_hive_table *table, hr_arena *arena,
                            hr_error *error);
