/* What histories say about each suite.
 *
 *     config file, records -> review_tally.c -> Review -> review_judge.c -> text or JSON
 *
 * Records may come in any order, so nothing is concluded before the last one. */
#pragma once

#include "src/adopt/findings.h"

#define STALE_AFTER_RUNS 3
#define REVIEW_FINDINGS_MAX 100000 /* bounds the memory where names do not fold */

/* The runs that would have shown something, had it been there. */
typedef struct {
    size_t count;
    Moment latest[STALE_AFTER_RUNS]; /* the very latest first */
} Witnesses;

typedef struct {
    Map findings;
    size_t scanned;   /* runs with this gate on */
    size_t cut;       /* of those, the ones that list only some of their leaks */
    size_t ungrouped; /* sightings beyond REVIEW_FINDINGS_MAX */
    Witnesses witnesses;
} Leaks;

typedef enum {
    ALLOW_UNUSED,
    ALLOW_STALE,
    ALLOW_UNKNOWN,
    ALLOW_SHARED, /* of no use to this suite, but it is in [defaults] and of use to another */
    ALLOW_USED,
    ALLOW_GONE, /* neither the config file nor the latest run has it */
} AllowStatus;

typedef struct {
    char *pattern;
    unsigned line; /* in the config file, or 0 */
    bool in_defaults;
    Witnesses witnesses;
    size_t matched_runs;
    Moment last_had, last_matched;
    size_t last_read; /* the order of the run that is being added, if it has the line */
    AllowStatus status;
} AllowLine;

typedef struct {
    double *values; /* sorted once judged */
    size_t count;
} Samples;

typedef struct {
    char *label;
    size_t runs;
    Moment first, last, last_scanned;
    Samples wall, cpu, memory;
    size_t oom_runs, timeouts;
    Leaks files, processes;
    Map allow;    /* of AllowLine */
    Map declines; /* of Decline */
} SuiteReview;

typedef struct {
    Map suites;   /* of SuiteReview */
    Map defaults; /* of AllowLine: those in [defaults] */
    Map seen;     /* a name for each run, to know it again in another file */
    size_t records, unreadable, unknown, duplicates, findings;
} Review;

/* `content` has passed config_parse. */
void review_add_config(Review *review, const Text *content);
void review_add_record(Review *review, const Record *record);
void review_free(Review *review);

/* Draws the conclusions, and sorts each list so that what needs attention comes first. */
void review_judge(Review *review);

/* How many at the front of each list are to be shown. */
size_t leaks_finding_count(const Leaks *leaks);
size_t suite_allow_count(const SuiteReview *suite);

/* The nearest rank among at least one value. */
double samples_percentile(const Samples *samples, size_t percent);

/* open, stale, declined or allowed */
const char *finding_status(const Finding *finding);
const char *allow_status(const AllowLine *line);

/* What the renderings need to know of the command line. */
typedef struct {
    const char *suite;   /* the only one to show, or NULL */
    const char *config;  /* the file that was read, or NULL */
    bool config_named;   /* so `allow` must name it too */
    const char *history; /* where `decline` is to write */
} ReviewView;

bool view_shows(const ReviewView *view, const SuiteReview *suite);

/* Commands for a shell, allocated; NULL for a finding that is decided. */
char *view_allow_command(const ReviewView *view, const SuiteReview *suite, const Finding *finding);
char *view_decline_command(const ReviewView *view, const SuiteReview *suite,
                           const Finding *finding);

void review_write_text(const Review *review, const ReviewView *view, Text *out);
void review_write_json(const Review *review, const ReviewView *view, Text *out);
