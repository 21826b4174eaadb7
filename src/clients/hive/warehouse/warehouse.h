/* The embedded warehouse: a catalog that needs no server. */
#pragma once

#include "clients/hive/catalog.h"

#define HR_WAREHOUSE_FOLDER "warehouse" /* in the data folder, or in that of --local */

hr_catalog *hr_warehouse_open(const hr_catalog_options *options);
