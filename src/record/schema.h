/* Schemas as a whole. */
#pragma once

#include <headrace/record.h>

/* As Hive writes a type: bigint, decimal(10,2), array<struct<a:string>>. The caller frees it. */
char *hr_field_describe(const hr_field *field);
/* The reverse, in any case and with any blanks; a name may be in backquotes. Hive's other names,
 * such as integer and varchar(20), are taken too. All is nullable but a map's key and a member
 * marked `not null`. Times are in microseconds, unless written as timestamp(3) or timestamp(9). */
const hr_field *hr_field_parse(const char *text, hr_arena *arena, hr_error *error);
/* A schema as users write one: columns as in CREATE TABLE (`id bigint, name string`), or Avro's
 * JSON. Like the last, it returns NULL with `error` set. */
const hr_field *hr_schema_parse(hr_bytes text, hr_arena *arena, hr_error *error);

bool hr_field_equal(const hr_field *a, const hr_field *b);
hr_field hr_field_copy(const hr_field *field, hr_arena *arena);
