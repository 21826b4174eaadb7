/* One file on its way to any storage. It appears whole or not at all: a signal that would end the
 * command ends the delivery's waits instead, and takes effect once every delivery is closed. */
#pragma once

#include <headrace/types.h>

#include <glib.h>

typedef struct hr_delivery hr_delivery;

/* The file's folder exists. */
hr_delivery *hr_delivery_open(const char *file, hr_error *error);
/* Where the bytes are meanwhile. */
const char *hr_delivery_hidden(const hr_delivery *self);
bool hr_delivery_write(hr_delivery *self, hr_bytes bytes, hr_error *error);
/* The name is durable after the storage's `sync_uploads`. */
bool hr_delivery_publish(hr_delivery *self, bool replace, hr_error *error);
/* Discards it, unless it is published. */
void hr_delivery_close(hr_delivery *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_delivery, hr_delivery_close)
