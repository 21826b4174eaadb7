#include "clients/hive/catalog.h"

#include "clients/hive/metastore.h"
#include "clients/hive/warehouse/warehouse.h"

hr_catalog *hr_catalog_open(const hr_catalog_options *options, hr_error *error)
{
    if (g_path_is_absolute(options->address))
        return hr_warehouse_open(options);
    if (g_str_has_prefix(options->address, "thrift://"))
        return hr_metastore_open(options, error);
    hr_fail(error, "metastore: write thrift://HOST:PORT, or the folder of an embedded warehouse");
    return NULL;
}
