/* HDFS, through its REST interface: hdfs://, webhdfs:// and swebhdfs://. */
#pragma once

#include "clients/storage.h"

extern const hr_storage hr_webhdfs_storage;
