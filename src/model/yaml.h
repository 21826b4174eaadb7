/* Native YAML, in and out. */
#pragma once

#include "model/definition.h"

/* `text` comes from hr_decode_source. Returns NULL if too little can be read to validate. */
hr_definition *hr_yaml_read(const char *file, const char *text, hr_problems *problems);
/* Text that reads back as the same definition. The caller frees it. */
char *hr_yaml_write(const hr_definition *definition);
