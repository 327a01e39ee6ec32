/* Where this process is in the cgroup v2 hierarchy. Paths are those of the file system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* `*path` is allocated. */
int cgroup_find_own(char **path, Error *error);

/* Whether this process is now in a cgroup of that name. Never where there are v1 hierarchies too,
 * in which the move may still be under way. */
bool cgroup_move_is_complete(const char *name);

/* Returns 0 if it lies in a cgroup v2 hierarchy, -ESTALE if not, or why that cannot be told. */
int cgroup_check_v2(int dir);

/* The identity of this process's cgroup namespace, without which a cgroup's path means nothing.
 * 0 if the kernel has no such namespaces. */
int cgroup_read_namespace(uint64_t *identity);

/* The cgroup of the service or scope that `path` lies in, or NULL. Allocated. */
char *cgroup_enclosing_unit(const char *path);

typedef enum {
    DELEGATION_NO,
    DELEGATION_YES,
    DELEGATION_UNKNOWN, /* a user manager leaves no mark, so it has to be asked */
} Delegation;

/* Whether a unit's cgroup was handed over with Delegate=yes: a Delegation, or -errno. */
int cgroup_delegation(const char *unit_path);
