/* Binding a map of the definition to a table of properties. */
#pragma once

#include "model/builder.h"

/* `tables` ends with NULL. Only properties of the first may hold a secret: the others shape the
 * flow, and show in messages and in its status. `owner` names the map in messages. Every problem
 * is reported, and leaves its setting unset. */
hr_settings *hr_settings_bind(hr_builder *builder, const hr_value *map, const char *owner,
                              const hr_property *const *tables);

/* False if a value is wrong or has yet to be supplied. */
bool hr_settings_complete(const hr_settings *settings);
bool hr_settings_hold_a_secret(const hr_settings *settings);

/* These two point into the definition, so they serve only while the plan is built. */

/* What the definition gives for a property, valid or not; or NULL. */
const hr_value *hr_setting_source(const hr_settings *settings, const char *name);
hr_place hr_setting_item_place(const hr_settings *settings, const char *name, size_t index);
