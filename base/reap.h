/* Collecting the status of children. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"

typedef struct {
    int code, signal;
    Usec cpu; /* its own, as RLIMIT_CPU counts it; known only if SIGKILL ended it */
} Death;

/* Reaps any one child and returns its pid, or -ECHILD. With WNOHANG in `flags`, 0 says that all
 * of them are alive. */
pid_t reap_child(int flags, Death *death);
