/* All that a run may leave behind without leaking. These are steps of plan_begin. */
#pragma once

#include "src/run/plan.h"

/* The allow lines, the registered prefixes and the presets, all as globs, each once. One that ends
 * with a slash allows only that directory, not what it holds. */
void allowed_list_files(const Plan *plan, Strings *patterns);

/* The patterns of --allow-process, and then the daemons of the suite's toolchains. */
void allowed_list_processes(const Plan *plan, Strings *patterns);
