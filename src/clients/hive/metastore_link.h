/* The way to a metastore: a connection to whichever of its servers answers, made when needed. */
#pragma once

#include "clients/hive/catalog.h"
#include "clients/thrift/rpc.h"

typedef struct hr_metastore_link {
    GPtrArray *servers; /* of GUri */
    size_t current;
    char *user, *principal, *authorities;
    bool tls;
    int64_t timeout_ms;
    hr_rpc *rpc;
} hr_metastore_link;

/* Contacts nothing. The link must be cleared even if this fails. */
bool hr_metastore_link_init(hr_metastore_link *link, const hr_catalog_options *options,
                            hr_error *error);
/* A link to the same servers, for another thread. */
hr_metastore_link hr_metastore_link_copy(const hr_metastore_link *link);
void hr_metastore_link_clear(hr_metastore_link *link);

/* As hr_rpc_invoke. It never repeats a call, which might have been carried out. */
bool hr_metastore_call(hr_metastore_link *link, hr_rpc_call *call, hr_arena *arena,
                       hr_error *error);
