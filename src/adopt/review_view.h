/* A review as it is shown: the totals, the worst findings, and the commands that it proposes. */
#pragma once

#include "src/adopt/review.h"

typedef struct {
    bool verbose;
    const char *config;      /* the file that was read, or NULL */
    bool config_named;       /* so `allow` must name it too */
    const char *history;     /* where `decline` is to write */
    Strings histories_named; /* so `allow --all` must name them too */
} ReviewView;

typedef struct {
    size_t open;       /* findings of any kind */
    size_t open_leaks; /* of those, what `allow --all` can record */
    size_t known;      /* findings that stay within their debt, or are declined and still leak */
    uint64_t debt;     /* the sum of the ceilings, but for old debt, which has none */
    size_t paid;       /* lines that `allow --prune` would lower or drop */
    size_t old;        /* lines of old debt */
    size_t searches;   /* one for each kind that a finished run looked for */
    size_t doubts;     /* runs that may have missed a leak, and have had no rerun */
} ViewTotals;

ViewTotals view_totals_of(const SuiteReview *suite);

/* One word: open, debt, clean, or unknown if the runs did not look everywhere. */
const char *view_state(const SuiteReview *suite);

/* Over the chosen suites. */
ViewTotals view_totals(const Review *review);

/* The finding comes first, so that findings_compare can sort these. */
typedef struct {
    const Finding *finding;
    const SuiteReview *suite;
} ViewEntry;

typedef struct {
    ViewEntry *items; /* allocated */
    size_t count;
} ViewEntries;

/* The findings of the chosen suites, the worst first. Those that have gone or are allowed are left
 * out, unless `all` is set. */
ViewEntries view_entries(const Review *review, bool all);

/* Who made the leaks of a finding; or where it exceeds its debt, who made those that are new. */
typedef struct {
    uint64_t count;
    Map places, tests; /* of NamedCount; the largest comes first */
    bool has_shared_code;
} ViewMakers;

ViewMakers view_makers(const Finding *finding);
void view_makers_free(ViewMakers *makers);

/* The pattern, or a word for a process of which nothing is known. */
const char *view_pattern(const Finding *finding);

/* What `allow --prune` would make of a line of debt. */
typedef struct {
    AllowStatus status;
    uint64_t needed;
} DebtVerdict;

DebtVerdict view_debt_line(const DebtPattern *debt, const ConfigLine *line);

/* Commands for a shell, allocated; NULL for a finding that is decided or has no pattern. The first
 * is also NULL for a pattern that would allow far too much, and for a denied write it is the option
 * to add to the run. */
char *view_allow_command(const ReviewView *view, const ViewEntry *entry);
char *view_decline_command(const ReviewView *view, const ViewEntry *entry);

/* `nsrun allow` with `flag`, which is --all or --prune, for the same histories. */
char *view_debt_command(const ReviewView *view, const Review *review, const char *flag);

void review_write_text(const Review *review, const ReviewView *view, Text *out);
void review_write_json(const Review *review, const ReviewView *view, Text *out);
void review_write_markdown(const Review *review, Text *out);
