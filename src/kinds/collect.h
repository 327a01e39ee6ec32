/* The leaks of one run: a set for each kind. */
#pragma once

#include "src/kinds/kind.h"

/* Known debt for a path outside the run's places. */
typedef struct {
    const char *pattern;
    bool hidden; /* the run may not show it, because of what an earlier one did; see leftover.h */
} DebtPath;

/* It lies in shared memory, and is all zeroes at first. A kind's pointer is set last, when its set
 * is complete. So whoever takes over from a process that died collects only what is missing. */
typedef struct {
    const LeakSet *_Atomic of[KIND_COUNT];
    DebtPath *debt_paths; /* as they were before the run */
    size_t debt_path_count;
} LeakSets;

/* Sets `debt_paths`, before the payload starts. */
void leaks_look_for_leftovers(LeakSets *leaks, const Plan *plan, const Landmarks *landmarks,
                              Store *store);

/* How many workers debt allows for, where leaks have no origin to tell them apart. */
unsigned leaks_assumed_workers(void);

/* An empty set if that kind has not been collected. */
const LeakSet *leaks_of(const LeakSets *leaks, KindId kind);

/* How many there are of all the kinds that have a gate. */
uint64_t leaks_count(const LeakSets *leaks);

/* Collects each kind that the run looks for, and that has no set yet. If `sources` has no Blame,
 * the search for a kind that needs it has failed, for the reason in its BlameStatus. */
void leaks_collect(LeakSets *leaks, const LeakSources *sources, Store *store);

/* The same for only the kinds that never block. They need only the plan and the leftovers. */
void leaks_collect_without_blocking(LeakSets *leaks, const LeakSources *sources, Store *store);
