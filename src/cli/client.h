/* Calling a running instance's API, and reading its replies. */
#pragma once

#include "server/json.h"

/* `data_option` is --data's value or NULL; `target` is an escaped path and query below the API's
 * root. Returns the reply's body, or prints why there is none and returns NULL. */
json_t *hr_client_call(const char *data_option, const char *method, const char *target);

void hr_client_print_json(const json_t *reply);

/* A member that is absent or null reads as NULL, 0 or false. */

static inline const char *hr_member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline long long hr_member_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool hr_member_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
