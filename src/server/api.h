/* The JSON API, apart from how requests travel. docs/operations.md describes it. */
#pragma once

#include "engine/engine.h"
#include "server/json.h"

#define HR_API_ROOT "/api/v1"

typedef enum hr_api_status {
    HR_API_OK = 200,
    HR_API_BAD_REQUEST = 400,
    HR_API_NOT_FOUND = 404,
    HR_API_WRONG_METHOD = 405,
    HR_API_CONFLICT = 409,
    HR_API_FAILED = 500,
} hr_api_status;

typedef struct hr_api_reply {
    hr_api_status status;
    json_t *body; /* the receiver's to release; {"error": text} unless the status is OK */
} hr_api_reply;

/* `query` maps decoded names to decoded values. Any thread may call this. */
hr_api_reply hr_api_answer(hr_engine *engine, const char *method, const char *path,
                           GHashTable *query);

/* ---- For handlers ---- */

typedef struct hr_api_request {
    hr_engine *engine;
    const char *id; /* what stood for the route's {id}, never empty; or NULL */
    GHashTable *query;
} hr_api_request;

hr_api_reply hr_api_error(hr_api_status status, const char *format, ...) HR_PRINTF(2, 3);

hr_api_reply hr_api_list_dead_letters(const hr_api_request *request);
hr_api_reply hr_api_show_dead_letter(const hr_api_request *request);
hr_api_reply hr_api_replay_dead_letters(const hr_api_request *request);
hr_api_reply hr_api_purge_dead_letters(const hr_api_request *request);
