/* The end of the processes of a run whose supervisor and authority are both dead. Nobody waits for
 * its report or its output any more, so all get TERM at once, and KILL when the budget is spent. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/error.h"

/* Returns whether all are proven dead; if not, `problem` says why. `ended` gets how many there
 * were. `cgroup` may be negative. */
bool drain_abandoned(int cgroup, Usec budget, uint64_t *ended, Error *problem);
