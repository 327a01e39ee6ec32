/* Counts the leaks of one pattern by as much of their origins as known debt goes by, so that
 * `review` and `allow` can judge them all, however few of them a report lists. */
#pragma once

#include "base/map.h"
#include "src/leaks/leak.h"
#include "src/leaks/store.h"

/* These take a Map that is all zeroes at first. `origin` may be NULL. */
void source_tallies_add(Map *sources, const Origin *origin);
void source_tallies_merge(Map *into, const Map *from);
void source_tallies_free(Map *sources);

/* Stores the largest, for as long as the bytes in `room` last. */
SourceCounts source_tallies_store(Map *sources, Store *store, size_t *room);
