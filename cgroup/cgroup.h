/* One cgroup and those beneath it. A cgroup that has vanished counts as empty. */
#pragma once

#include "base/error.h"
#include "base/process.h"

typedef struct {
    pid_t *items;
    size_t count;
} PidList;

/* Makes a new cgroup and opens it. */
int cgroup_create(const char *path, Error *error);

/* Moves a process there; 0 is this one. */
int cgroup_attach(int dir, pid_t pid);

/* Opens the file that signals POLLPRI when a cgroup fills or empties. */
int cgroup_open_events(int dir);

/* Reads that file, which also rearms it. In doubt the answer is yes. */
bool cgroup_is_populated(int events);

/* Of this cgroup alone. */
int cgroup_read_pids(int dir, PidList *pids);

void cgroup_list_processes(int dir, ProcessList *list);

/* Before Linux 6.14 a child forked at this moment can escape, so repeat until it is empty. */
void cgroup_kill(int dir);

int cgroup_remove(const char *path, Error *error);

/* A note on the cgroup itself of whom it was made for, which no file elsewhere can forge. */
void cgroup_set_owner(int dir, const char *owner);
bool cgroup_has_owner(int dir, const char *owner);
bool cgroup_owner_starts_with(int dir, const char *start);
