/* What a jdbc:hive2:// URL asks for. */
#pragma once

#include "clients/sql/driver.h"
#include "clients/thrift/idl.h"
#include "clients/thrift/rpc.h"

typedef struct hr_hiveserver_url {
    hr_rpc_options connection;
    int64_t timeout_ms;             /* for each call; 0 for none */
    const hr_thrift_pair *settings; /* of the session, as OpenSession takes them */
    size_t setting_count;
} hr_hiveserver_url;

/* The result points into `address` and `arena`. */
bool hr_hiveserver_read_url(const hr_db_address *address, hr_hiveserver_url *url, hr_arena *arena,
                            hr_error *error);
