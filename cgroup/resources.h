/* Controllers, the limits that they enforce and the counters that they keep. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    CONTROLLER_MEMORY = 1 << 0,
    CONTROLLER_PIDS = 1 << 1,
    CONTROLLER_CPU = 1 << 2,
};
#define CONTROLLER_COUNT 3

/* The kernel never has more tasks than this, and takes no higher limit. */
#define TASKS_MAX_LIMIT 4194304

/* 0 is no limit. */
typedef struct {
    uint64_t memory, pids, millicpus;
} CgroupLimits;

#define NOT_MEASURED (-1)

typedef struct {
    int64_t cpu_usec;
    int64_t memory_peak, tmpfs_bytes, oom_kills;
    int64_t pids_peak, forks_refused;
    /* Whether the cgroup's own limit was hit, and not only one above it (a slice's) or beneath it
     * (a nested run's). Since Linux 6.11, `forks_refused` leaves out what a limit above refused. */
    bool own_memory_limit_hit, own_pids_limit_hit;
} CgroupUsage;

typedef struct {
    const char *items[CONTROLLER_COUNT + 1]; /* ends with NULL */
} ControllerNames;

ControllerNames cgroup_name_controllers(unsigned controllers);

/* 1, 0 or -errno. */
int cgroup_has_controller(int dir, const char *name);

unsigned cgroup_controllers_for(const CgroupLimits *limits);

/* Those that the cgroup could give its children, and those that it does give them; or -errno. */
int cgroup_controllers_offered(int dir);
int cgroup_controllers_enabled(int dir);

/* For the children of a cgroup that has no process of its own. */
int cgroup_switch_controllers(int dir, unsigned controllers, bool on);

/* Whether no cgroup v2 on this machine can have that controller. If so, `why` gives the cause and
 * its remedy. */
bool machine_lacks_controller(const char *name, Error *why);

/* In doubt the answer is yes. */
bool machine_may_swap(void);

/* Fails with the remedy if one cannot be enforced. */
int cgroup_set_limits(int dir, const CgroupLimits *limits, Error *error);

/* Without `totals`, only what tells of a limit that was hit. A `dir` of -1 measures nothing. */
CgroupUsage cgroup_read_usage(int dir, bool totals);
