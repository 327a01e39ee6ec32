/* The leaks of one run: a set for each kind. */
#pragma once

#include "src/kinds/kind.h"

/* It lies in shared memory, and is all zeroes at first. A kind's pointer is set last, when its set
 * is complete. So whoever takes over from a process that died collects only what is missing. */
typedef struct {
    const LeakSet *_Atomic of[KIND_COUNT];
} LeakSets;

/* An empty set if that kind has not been collected. */
const LeakSet *leaks_of(const LeakSets *leaks, KindId kind);

/* How many there are of all the kinds that have a gate. */
uint64_t leaks_count(const LeakSets *leaks);

/* Collects each kind that the run looks for, and that has no set yet. If `sources` has no Blame,
 * the search for a kind that needs it has failed, for the reason in its BlameStatus. */
void leaks_collect(LeakSets *leaks, const LeakSources *sources, Store *store);

/* The same for only the kinds that never block. They need only the plan and the leftovers. */
void leaks_collect_without_blocking(LeakSets *leaks, const LeakSources *sources, Store *store);
