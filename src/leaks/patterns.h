/* The paths that are no leak. match.h says what one pattern means; this is about many. */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "src/options/options.h"

/* Finds the few patterns that may match a path, by the text before their first wildcard, so that
 * the time for a path does not grow with their number. Set the first two members and zero the rest;
 * the index is built on first use. */
typedef struct {
    const Strings *patterns;
    uint64_t *matches; /* for each pattern */

    bool built;
    Map by_prefix;
    uint64_t prefix_lengths; /* bit N is set if some prefix has N bytes */
} PatternIndex;

/* Whether any pattern covers `path`. Every one that does is counted in `matches`. */
bool patterns_cover(PatternIndex *index, const char *path);

/* The same, but nothing is counted. */
bool patterns_would_cover(PatternIndex *index, const char *path);

typedef enum {
    LEADS_NOWHERE,
    LEADS_BY_WILDCARD, /* as `cache` does for the pattern c?che/v1 */
    LEADS_BY_NAME,     /* as it does for cache/v1 */
} Lead;

/* Whether `path`, if it is a directory, is on the way to what a pattern names. */
Lead patterns_lead_through(PatternIndex *index, const char *path);

void pattern_index_free(PatternIndex *index);
