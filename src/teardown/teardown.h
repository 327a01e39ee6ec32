/* The teardown. The authority calls it on every run, the supervisor if the authority died, and
 * gc if both did. It can be called again after being killed at any point. */
#pragma once

#include "base/loop.h"
#include "src/report/outcome.h"
#include "src/teardown/live_run.h"

/* Ends the processes, looks for leaks, and removes the rest. */
void teardown(Resources *resources, const LiveRun *run, Loop *loop, Outcome *outcome);

/* The same for a run of which only the resources are left, so that nobody looks for leaks. Its
 * processes get `drain` between TERM and KILL. Returns how many there were. */
uint64_t teardown_abandoned(Resources *resources, Usec drain, Outcome *outcome);
