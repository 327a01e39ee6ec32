/* Makes a LeakSet from any number of leaks, which it sees one at a time. It counts all of them by
 * pattern, by cause and by test, but remembers only examples, so a million leaks of one pattern
 * take no more memory than a hundred. */
#pragma once

#include "base/error.h"
#include "src/leaks/leak.h"
#include "src/leaks/store.h"

/* How much may still be spent on examining leaks. */
typedef struct {
    size_t entries; /* of directories, to find their size */
    bool size_only; /* nothing else is wanted of this leak */
} Effort;

/* All zeroes will do. */
typedef struct {
    bool sort_by_name; /* list the first by name, and not the first that were added */

    /* Fills in the facts that are too costly to find for each of a million leaks. */
    void (*examine)(Leak *leak, Effort *effort, const void *context);
    const void *examine_context;

    /* Is asked once about each leak, which has its origin by then. Those that it accepts go to the
     * set's `known`, and fail no gate. It sets the leak's `debt` to a string that outlives the
     * collector, and known leaks are grouped by that. */
    bool (*is_known)(Leak *leak, void *context);
    void *known_context;
} CollectorRules;

typedef struct Collector Collector;

Collector *collector_new(const CollectorRules *rules);

/* Copies whatever it keeps, the origin and the facts included. Returns false for known debt. */
bool collector_add(Collector *collector, const Leak *leak);

/* Counts leaks of which nothing is known. */
void collector_add_unnamed(Collector *collector, uint64_t count);

void collector_note_area(Collector *collector, Area area);

/* Says that the search was less than complete. The worst extent stands, with its first reason. */
void collector_fall_short(Collector *collector, SearchExtent extent, const Error *why);

/* Frees the collector. */
const LeakSet *collector_finish(Collector *collector, Store *store);
