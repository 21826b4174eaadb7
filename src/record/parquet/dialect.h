/* What Arrow, Spark and Hive mean by a column, beyond what Parquet's own types say. */
#pragma once

#include "record/parquet/schema.h"

/* Changes the leaves of a schema that was just made from `footer`. */
void hr_parquet_apply_dialect(const hr_parquet_footer *footer, const hr_parquet_schema *schema);
