/* The leaks of one kind in many runs, grouped by the pattern that would cover them. */
#pragma once

#include "src/adopt/past_runs.h"
#include "src/adopt/sightings.h"

#define FINDING_EXAMPLES_MAX 8

typedef struct {
    Sighting **items;
    size_t count;
} Sightings;

void sightings_add(Sightings *sightings, Sighting *sighting);

/* The sightings that first looked alike. What all the runs show may yet give them another pattern,
 * or put several such into one finding. */
typedef struct {
    char *pattern;
    Sightings sightings; /* in the order of their runs */
    bool is_debt;        /* a config file has debt for this very pattern */
    char *corrected;     /* the pattern that variation.h gave it, or NULL */
} Guess;

/* How many leaks a test, or a line of code, is behind. */
typedef struct {
    char *name;
    uint64_t count;
} NamedCount;

void named_count_add(Map *counts, const char *name, uint64_t count);

/* Puts the largest first. */
void named_counts_sort(Map *counts);

typedef struct {
    char *pattern;
    char *reason; /* may be NULL */
    Moment decided;
} Decline;

/* In the order of urgency. */
typedef enum {
    FINDING_OPEN,
    FINDING_KNOWN, /* it stays within its known debt */
    FINDING_STALE,
    FINDING_DECLINED,
    FINDING_ALLOWED,
} FindingStatus;

typedef struct {
    char *pattern; /* for a denied write, the path to give to --write; "" if nothing names it */
    KindId kind;
    Sightings sightings; /* in the order of their runs */
    const Sighting *latest;
    Strings examples; /* sorted; of many, the lowest and the highest */
    uint64_t count;
    uint64_t most; /* in one run */
    RunList runs;
    Map tests, places; /* of NamedCount; the largest comes first */
    Moment first, last;
    int64_t most_bytes; /* negative if never measured */

    /* Conclusions, once it is judged. */
    FindingStatus status;
    bool stale;
    bool is_hidden;   /* what an earlier run left keeps later runs from showing it */
    uint64_t excess;  /* the most that one run left beyond the known debt */
    const char *debt; /* the pattern of the known debt that covers it, or NULL */
    const char *allowed_by;
    const Decline *declined;
} Finding;

typedef struct {
    Finding **items;
    size_t count;
} Findings;

/* Makes findings of a Map of Guess, which it empties. */
Findings findings_make(Map *guesses, const PastRuns *past);

/* The first of `patterns` to match, if between them they cover every leak; else NULL. */
const char *finding_covered_by(const Finding *finding, const Strings *patterns);

/* The first of `patterns` that covers the sighting, or NULL. */
const char *first_to_cover(const Strings *patterns, const Sighting *sighting);

/* Whether `pattern` matches at least one of its names. */
bool finding_is_touched_by(const Finding *finding, const char *pattern);

/* Whether the runs show that it has other names each time. */
bool finding_names_vary(const Finding *finding);

void findings_free(Findings *findings);
void guesses_free(Map *guesses);
