/* Schemas as a whole. */
#pragma once

#include <headrace/record.h>

/* As Hive writes a type: bigint, decimal(10,2), array<struct<a:string>>. The caller frees it. */
char *hr_field_describe(const hr_field *field);
