/* Lists of a run's processes, and which of them are leftovers. */
#pragma once

#include "base/process.h"
#include "src/teardown/live_run.h"

/* Sorts the list by pid, and drops repeats, those that have exited, and the pid `unwanted`. */
void census_tidy(ProcessList *list, pid_t unwanted);

/* Leaves out those that are no leak: the display, the payload if it is still running, and any that
 * is already dying. */
void census_find_leftovers(const LiveRun *run, const ProcessList *members, ProcessList *leftovers);

/* The process tree beneath the subreaper, each process before its children, without the init. */
void census_take_tree(const LiveRun *run, ProcessList *tree);

/* Their numbers in /proc, which are negative if there is no such process. `pid` may be 0. */
pid_t census_number_of(pid_t pid);
pid_t census_payload(const LiveRun *run);
pid_t census_display(const LiveRun *run);

/* The lists of the functions below are ordered by pid. */

/* This goes by the pid alone. Should one be reused within a drain, its new owner is at worst not
 * listed and gets no TERM before its KILL. */
bool census_contains(const ProcessList *members, pid_t pid);
void census_insert(ProcessList *members, const Process *process);

/* NULL if its parent is outside the list. */
const Process *census_parent(const ProcessList *members, const Process *process);
