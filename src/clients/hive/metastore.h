/* Hive's metastore, from 3.1 on, as a catalog. docs/hive-servers.md has the reasoning. */
#pragma once

#include "clients/hive/catalog.h"

hr_catalog *hr_metastore_open(const hr_catalog_options *options, hr_error *error);
