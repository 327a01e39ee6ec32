/* What the two kinds of path outside the run's own places share: the new ones, and the changed. */
#pragma once

#include "src/kinds/kind.h"

/* The `facts` of such a leak. */
typedef struct {
    bool is_deleted;
} ChangeFacts;

/* Adds the new paths, or else the modified and deleted ones. */
void outside_collect(const LeakSources *sources, bool wants_new, Collector *collector);

bool outside_covers(const LeakSources *sources, const char *pattern, const Leak *leak);
