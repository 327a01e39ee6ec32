/* The launcher becomes the payload. It enters the run's cgroup and namespaces, reports that it is
 * ready and waits at the gate. Anything but the authority's word there, its death included, ends
 * the launcher before the payload's first instruction. */
#pragma once

#include "ns/spawn.h"
#include "src/run/run.h"

_Noreturn void launcher_run(Run *run, const Spawn *spawn);
