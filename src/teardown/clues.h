/* What may explain a payload's failure, and can be seen only while the scratch is still there. */
#pragma once

#include "src/report/outcome.h"
#include "src/teardown/live_run.h"

void find_clues(const LiveRun *run, const Places *places, Outcome *outcome);

/* After blame_stop: adds what filled the scratch, and which ports were found taken. */
void trace_clues(const LiveRun *run, const Places *places, Outcome *outcome);
