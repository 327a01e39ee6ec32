/* A look at what a run used and left, between the end of its processes and the removal. */
#pragma once

#include "src/report/outcome.h"
#include "src/teardown/live_run.h"

/* `held` are the files that processes had open when they were sent KILL. */
void inspect(const Resources *resources, const LiveRun *run, const FileIds *held, Outcome *outcome);
