/* A transient, delegated systemd scope around this process. */
#pragma once

#include "cgroup/manager.h"

typedef struct {
    const char *unit;
    const char *description;
    const char *slice; /* or NULL */
    Usec stop_timeout;
    Usec runtime_max; /* or NEVER */
    bool lift_tasks_max;
    bool with_cpu; /* beside memory and pids. It is slow to turn on, and changes the whole slice */
    const Strings *properties; /* as systemd-run spells them; they override the above */
} ScopeRequest;

/* Once this succeeds, the process is in the scope. After -ETIMEDOUT it may yet be moved there. */
int scope_start(Manager *manager, const ScopeRequest *request, Error *error);

/* Waits for the result of the job that made the scope, which may come after the move. A manager
 * that falls silent now is no failure: the kernel has shown that the scope is there. */
int scope_confirm(Manager *manager, Error *error);

/* The scope's cgroup if this process is directly in it, else NULL. Allocated. */
char *scope_find_cgroup(const char *unit);

/* systemd accepts a setting whose controller it does not have, and does nothing. */
int scope_check_properties(int scope_dir, const Strings *properties, Error *error);

/* Returns once a scope that has no process left is gone. `cgroup` may be NULL if unknown. */
int scope_await_end(const char *unit, const char *cgroup, Error *error);
