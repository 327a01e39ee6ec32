/* One cgroup and those beneath it. A cgroup that has vanished counts as empty. */
#pragma once

#include "base/error.h"
#include "base/process.h"

typedef struct {
    pid_t *items;
    size_t count;
} PidList;

/* Whether a call failed so because its cgroup was removed. */
bool cgroup_has_vanished(int failure);

/* Makes a new cgroup and opens it. */
int cgroup_create(const char *path, Error *error);

/* Moves a process there; 0 is this one. */
int cgroup_attach(int dir, pid_t pid);

/* Opens the file that signals POLLPRI when a cgroup fills or empties. */
int cgroup_open_events(int dir);

/* Reads that file, which also rearms it. In doubt the answer is yes. */
bool cgroup_is_populated(int events);

/* Adds the processes of this cgroup alone. Those of other PID namespaces are listed as 0. */
int cgroup_read_pids(int dir, PidList *pids);

/* The next four also cover the cgroups beneath, on which they spend at most a second. After a
 * failure they have done what could be done. */
int cgroup_list_pids(int dir, PidList *pids);
int cgroup_list_processes(int dir, ProcessList *list);

/* A frozen process does not act on any signal that it catches. */
int cgroup_thaw(int dir);

/* Before Linux 6.14 a child forked at this moment can escape, so repeat until it is empty. */
void cgroup_kill(int dir);

/* With those beneath it. They must all be empty. */
int cgroup_remove(const char *path, Error *error);

/* An attribute of the cgroup that says whom it was made for; no file elsewhere can forge it. Where
 * it cannot be set or read, the cgroup counts as somebody else's, and gc leaves it alone. */
void cgroup_set_owner(int dir, const char *owner);
bool cgroup_owner_starts_with(int dir, const char *start);

/* Returns 0 if that is its owner, -ESTALE if another is, or why that cannot be read. */
int cgroup_check_owner(int dir, const char *owner);
