/* The limits that this process is under, and that it would leave behind by moving to a new scope.
 * Such a scope is no child of the caller's unit: the manager puts it into one of its own slices. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

#define NO_LIMIT UINT64_MAX

/* Each is the tightest of all the cgroups that would be left, or NO_LIMIT. */
typedef struct {
    uint64_t memory_max, memory_high, swap_max, tasks;
    uint64_t cpu_permille;  /* of one core */
    char allowed_cpus[256]; /* as in "0-3,8", or empty */
    bool limits_io;
    bool is_hybrid; /* the controllers are in v1 hierarchies, and so not in the scope's files */
} CallerLimits;

/* `own` is this process's cgroup. The scope would be made by the manager of `uid`, in `slice` or,
 * if that is NULL, in the manager's usual one. */
int caller_limits_read(const char *own, uid_t uid, const char *slice, CallerLimits *limits,
                       Error *error);

/* Whether there is one other than that on tasks, which systemd gives to every service. */
bool caller_limits_are_deliberate(const CallerLimits *limits);

/* Adds them as systemd-run spells them. Those on I/O are left out. */
void caller_limits_list_properties(const CallerLimits *limits, Strings *properties);
