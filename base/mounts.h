/* Mounts and mount tables, through libmount, which is loaded on first use. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *target;
    const char *root; /* the part of its file system that it shows */
    const char *type;
} MountEntry;

/* Calls `visit` for each mount of this namespace until it returns other than 0; returns that. */
int mounts_visit(int (*visit)(const MountEntry *mount, void *context), void *context, Error *error);

/* Mounts exactly this: no helper, no fstab, no path resolved. `type` may be NULL. */
int mounts_attach(const char *source, const char *target, const char *type, const char *options,
                  Error *error);
