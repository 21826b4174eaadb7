/* Serves the API over HTTP on the control socket. */
#pragma once

#include "engine/engine.h"

typedef struct hr_server hr_server;

/* `engine` must be open on `data_folder`, whose lock makes it safe to replace a stale socket, and
 * both must outlive the server. Returns NULL with `error` set. */
hr_server *hr_server_start(hr_engine *engine, const char *data_folder, hr_error *error);
/* Waits for the requests in hand, removes the socket, and frees the server. */
void hr_server_stop(hr_server *server);
