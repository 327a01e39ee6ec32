/* The end of a live run's processes: settle, TERM, KILL, and proof. The proof is the kernel's: the
 * subreaper has no child left, and the cgroup is not populated. */
#pragma once

#include "base/loop.h"
#include "src/report/outcome.h"
#include "src/teardown/live_run.h"

/* Returns whether all are proven dead. Adds the files that those it had to KILL were holding. */
bool drain_processes(int cgroup, const LiveRun *run, Loop *loop, Outcome *outcome, FileIds *held);
