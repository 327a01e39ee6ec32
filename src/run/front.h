/* A subreaper takes every orphan beneath it for the run's. That is wrong in a process that started
 * with children (`db & exec nsrun ...`) or as pid 1. Such a process forks first and stays behind as
 * the front, which only passes signals down and the exit status up. */
#pragma once

#include "src/run/run.h"

/* Returns in a process that has no children and is not pid 1. */
int front_split_if_needed(Run *run, Error *error);
