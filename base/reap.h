/* Collecting the status of children. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"

typedef struct {
    int code, signal;
    Usec cpu;      /* its own, as RLIMIT_CPU counts it; known only if SIGKILL ended it */
    char name[16]; /* of the program that it last executed; known only if that exited with a failure
                    */
    bool was_alone; /* the reaper had no other child then, alive or dead */
} Death;

/* Reaps any one child and returns its pid, or -ECHILD if there is none. With WNOHANG in `flags`, 0
 * says that all of them are alive. Errands do not count. */
pid_t reap_child(int flags, Death *death);

/* Reaps that child if it has ended, and returns whether it has. */
bool reap_if_ended(pid_t pid, int *status);
