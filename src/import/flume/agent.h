#pragma once

#include "import/flume/config.h"

/* Returns the flow that one agent becomes, not yet part of the definition. */
hr_value *hr_flume_translate_agent(hr_flume_config *config, const char *name, hr_place place);
