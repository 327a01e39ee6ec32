/* The leak scan, once every process of the run is dead. Its memory does not grow with what it
 * finds. */
#pragma once

#include "src/leaks/describe.h"
#include "src/leaks/patterns.h"

typedef struct {
    LeakContext context; /* those of its places that are not open are passed over */
    const Strings *own;  /* paths that nsrun made; those above them are looked into */
    PatternIndex *patterns;

    /* Returns whether it knows who made that entry of an open directory. It may be NULL. */
    bool (*find_origin)(const void *finder, int directory, const char *name, Origin *origin);
    const void *finder;
} Scan;

/* After a failure, the collector has what was found until then, and the reason. */
void scan_for_leaks(const Scan *scan, Collector *collector);

/* Whether `pattern` would have allowed a leak that the scan found. */
bool scan_pattern_covers(const char *pattern, const Leak *leak);
