/* The authority owns the run. It creates all that the run needs, is the parent and subreaper of
 * its processes, and stays outside their cgroup and outside the caller's process group. It tears
 * down on every run, so the path that must work after a SIGKILL of nsrun is the ordinary one. */
#pragma once

#include "src/run/run.h"

_Noreturn void authority_run(Run *run);
