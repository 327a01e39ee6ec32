/* The authority owns the run, and it alone runs the files of this folder. It creates all that the
 * run needs, is the parent and subreaper of its processes, and stays outside their cgroup and
 * outside the caller's process group. It tears down on every run, so the path that must work after
 * a SIGKILL of nsrun is the ordinary one. */
#pragma once

#include "src/output/outputs.h"
#include "src/report/outcome.h"

/* `supervisor` is the channel to that process, and `signals` is from caller_watch_signals. */
_Noreturn void authority_run(const Plan *plan, const Outputs *outputs, int supervisor, int signals,
                             Ledger *ledger, Outcome *outcome, BlameShared *blame);
