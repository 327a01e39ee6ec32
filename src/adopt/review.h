/* What histories say about each suite.
 *
 *     config files, records -> review_tally.c -> Review -> review_judge.c -> text, JSON, Markdown,
 *                                                                            or debt_edit.c
 *
 * Records may come in any order, so nothing is concluded before the last one. */
#pragma once

#include "src/adopt/debt_pattern.h"

/* This bounds the memory where names do not fold. */
#define REVIEW_GUESSES_MAX 100000

typedef enum {
    ALLOW_UNUSED,
    ALLOW_STALE,
    ALLOW_UNKNOWN,
    ALLOW_SHARED, /* of no use to this suite, but it is in [defaults] and of use to another */
    ALLOW_USED,
    ALLOW_GONE, /* neither a config file nor the latest run has it */
} AllowStatus;

/* What one suite makes of an allow pattern. */
typedef struct {
    char *pattern;
    KindId kind;          /* whose gate must be on for it to match */
    ConfigLine *source;   /* NULL if it is known only from reports */
    size_t finished_runs; /* those that had it with its gate on, and ended by themselves */
    RunList matched;
    Moment last_had, last_matched;
    bool matched_in_area; /* a ~/ or / pattern, in a private area of a run without --blame */
    size_t last_read;     /* the order of the run that is being added, if it has the pattern */
    AllowStatus status;
} AllowLine;

/* A pattern is about paths or about processes, whichever kind of leak they are. */
typedef enum {
    ABOUT_PATHS,
    ABOUT_PROCESSES,
    SUBJECT_COUNT
} Subject;

Subject subject_of(DebtKey key);

/* All that has been decided about one subject in one suite. */
typedef struct {
    Map allow;    /* of AllowLine */
    Map declines; /* of Decline */
    Map debts;    /* of DebtPattern */
    Ceilings ceilings;
    Strings allowed, declined; /* the patterns that hold today, once judged */
} Decisions;

/* All about one kind of leak in one suite. */
typedef struct {
    Map guesses;        /* until it is judged */
    Findings findings;  /* from then on; the worst comes first */
    size_t scanned;     /* runs that looked for this kind, and were not cut short */
    size_t partial;     /* of those, the ones that list only some of what there was */
    uint64_t ungrouped; /* leaks beyond REVIEW_GUESSES_MAX */
    uint64_t unlisted;  /* leaks that a report only counted, and so gave no origin */
    Moment last_scanned;
} KindReview;

typedef struct {
    double *values; /* sorted once judged */
    size_t count;
} Samples;

/* A run whose search outside the scratch may have missed something. */
typedef struct {
    uint32_t run;
    const char *why;
} Doubt;

typedef struct {
    Doubt *items;
    size_t count;
} Doubts;

typedef struct {
    char *label;
    PastRuns past;
    Moment first, last;
    Samples wall, cpu, memory;
    size_t oom_runs, timeouts, cut_short, not_started;
    Sightings sightings; /* it owns them; in the order of their runs */
    KindReview kinds[KIND_COUNT];
    Doubts doubts; /* once judged, only those that no rerun has settled */
    Decisions decisions[SUBJECT_COUNT];
    Strings writable;          /* what the config files give to --write */
    ConfigLines debt_commands; /* of its own section */
    Map tests;                 /* of NamedCount, once judged: who made the leaks still to fix */
} SuiteReview;

typedef struct {
    const char *only_suite; /* the one that was asked about, or NULL for all */
    bool has_config;
    const Landmarks *here; /* where to look for what earlier runs left; may be NULL */

    Map sections;        /* of ConfigSection; all are added before the first record */
    Map suites;          /* of SuiteReview */
    size_t chosen_count; /* once judged: how many of them were asked about, which come first */
    StringSet strings;   /* of the sightings, but for their names */
    size_t records, unreadable, unknown, duplicates, guesses;
} Review;

void review_add_record(Review *review, const Record *record);
SuiteReview *review_obtain_suite(Review *review, const char *label);
void review_free(Review *review);

/* Draws the conclusions, and sorts each list so that what needs attention comes first. */
void review_judge(Review *review);

/* Fails if the chosen suites have no run. `purpose` completes the message. */
int review_require_runs(const Review *review, const char *purpose, Error *error);

/* How many at the front of `allow` are to be shown. */
size_t decisions_allow_count(const Decisions *decisions);

/* The nearest rank among at least one value. */
double samples_percentile(const Samples *samples, size_t percent);

/* Orders findings of any kind, the worst first. It takes what qsort gives it. */
int findings_compare(const void *a, const void *b);

const char *allow_status_name(AllowStatus status);
