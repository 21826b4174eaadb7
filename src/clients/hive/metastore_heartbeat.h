/* Keeps a transaction from timing out, on a thread and a connection of its own. */
#pragma once

#include "clients/hive/metastore_link.h"

typedef struct hr_heartbeat hr_heartbeat;

hr_heartbeat *hr_heartbeat_start(const hr_metastore_link *link, int64_t transaction);
void hr_heartbeat_stop(hr_heartbeat *self);
