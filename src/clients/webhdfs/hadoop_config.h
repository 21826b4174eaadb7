/* The settings in $HADOOP_CONF_DIR: core-site.xml and hdfs-site.xml. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

/* Names and their values, with ${...} filled in. Empty if `folder` is NULL. */
GHashTable *hr_hadoop_config_read(const char *folder, hr_error *error);
