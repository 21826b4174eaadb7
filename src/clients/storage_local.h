#pragma once

#include "clients/storage.h"

extern const hr_storage hr_local_storage;
