/* Memory for what a run reports, which the supervisor and all its descendants share.
 *
 * It is mapped before the authority starts, so a pointer into it holds in every process and can
 * serve as an id. Nothing in it is ever freed or moved. A writer builds a thing completely, and
 * only then sets the one pointer that leads to it, so a SIGKILL at any instant leaves nothing half
 * written for the process that takes over. There is one writer at a time. */
#pragma once

#include <stddef.h>

typedef struct Store Store;

Store *store_new(void);
void store_free(Store *store);

/* Zeroed room, which may be written again later. */
void *store_reserve(Store *store, size_t size) __attribute__((returns_nonnull));

/* A copy that never changes. Equal bytes are stored once. NULL gives NULL. */
const void *store_intern(Store *store, const void *bytes, size_t size);
const char *store_string(Store *store, const char *string);
