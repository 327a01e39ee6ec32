/* The end of a run's processes: settle, TERM, KILL, and proof. The proof is the kernel's: the owner
 * has no child left, and the cgroup is not populated. */
#pragma once

#include "src/run/run.h"
#include "src/scratch/scan.h"

/* Returns whether all are proven dead. Adds the files that those it had to KILL were holding. */
bool drain(Run *run, FileIds *held);
