/* Leaks of many runs, grouped: a Map of Finding. */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "src/adopt/history.h"

#define FINDING_EXAMPLES_MAX 8

typedef struct {
    char *pattern;
    char *reason; /* may be NULL */
    Moment decided;
} Decline;

typedef struct {
    char *key;        /* the folded name, or the program */
    Strings examples; /* sorted; of many, the lowest and the highest */
    size_t count;     /* of sightings, of which a run may have several */
    uint32_t *runs;   /* each run that had it, by the order of reading */
    size_t run_count; /* 0 once another finding has absorbed it */
    Moment first, last;
    char area[16], type[16]; /* of a file, when last seen */
    int64_t most_bytes;      /* negative if never measured */

    /* Conclusions, once all is read. */
    char *pattern;
    bool stale;
    const char *allowed_by;
    const Decline *declined;
} Finding;

typedef struct {
    const char *example, *area, *type; /* the last two may be empty */
    int64_t bytes;
    const Moment *moment;
} Sighting;

void findings_add(Map *findings, const char *key, const Sighting *sighting);

/* Corrects fold_name's guesses with what all runs show, and sets each pattern. A name that never
 * came back was random after all, and one that always did is not. */
void findings_propose(Map *findings);

/* The first of `patterns` to match, if between them they match every example; else NULL. */
const char *finding_covered_by(const Finding *finding, const Strings *patterns);

void findings_free(Map *findings);
