/* From a location's authority to the web addresses of its NameNodes. */
#pragma once

#include "clients/storage_remote.h"

#include <stdatomic.h>

typedef struct hr_hdfs_cluster {
    GStrv name_nodes; /* each like http://host:9870 */
    /* Learnt from their answers. */
    atomic_uint active;
    atomic_bool wants_kerberos;
} hr_hdfs_cluster;

/* Contacts nothing. The cluster lasts as long as the process. */
hr_hdfs_cluster *hr_hdfs_cluster_of(const hr_remote_path *path, hr_error *error);
