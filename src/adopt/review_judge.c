/* Draws conclusions from the counts. */
#include <stdlib.h>
#include <string.h>

#include "src/adopt/review.h"

static bool is_stale(const Moment *last_seen, const Witnesses *witnesses) {
    return moment_is_before(last_seen, &witnesses->latest[STALE_AFTER_RUNS - 1]);
}

static AllowStatus judge_line(const AllowLine *line, const SuiteReview *suite) {
    if (line->line == 0 && moment_is_before(&line->last_had, &suite->last_scanned))
        return ALLOW_GONE;
    if (line->matched_runs > 0)
        return is_stale(&line->last_matched, &line->witnesses) ? ALLOW_STALE : ALLOW_USED;
    return line->witnesses.count > 0 ? ALLOW_UNUSED : ALLOW_UNKNOWN;
}

static void judge_allow_lines(SuiteReview *suite, const Map *defaults) {
    for (size_t i = 0; i < defaults->count; i++) {
        const AllowLine *shared = defaults->items[i];
        AllowLine *line = map_obtain(&suite->allow, shared->pattern, sizeof *line);
        line->in_defaults = line->line == 0;
        if (line->in_defaults)
            line->line = shared->line;
    }
    for (size_t i = 0; i < suite->allow.count; i++) {
        AllowLine *line = suite->allow.items[i];
        line->status = judge_line(line, suite);
        AllowLine *shared = map_find(defaults, line->pattern);
        if (line->in_defaults && line->status == ALLOW_USED)
            shared->status = ALLOW_USED;
    }
}

static int compare_lines(const void *a, const void *b) {
    const AllowLine *x = *(AllowLine *const *)a, *y = *(AllowLine *const *)b;
    return x->status != y->status ? (int)x->status - (int)y->status
                                  : strcmp(x->pattern, y->pattern);
}

/* Nobody must be told to prune from [defaults] what another suite needs. */
static void spare_shared_lines(SuiteReview *suite, const Map *defaults) {
    for (size_t i = 0; i < suite->allow.count; i++) {
        AllowLine *line = suite->allow.items[i];
        const AllowLine *shared = map_find(defaults, line->pattern);
        if (line->in_defaults && shared->status == ALLOW_USED &&
            (line->status == ALLOW_UNUSED || line->status == ALLOW_STALE))
            line->status = ALLOW_SHARED;
    }
    map_sort(&suite->allow, compare_lines);
}

static void apply_decisions(SuiteReview *suite) {
    Strings allowed = {0}, declined = {0};

    map_sort_by_name(&suite->declines);
    for (size_t i = 0; i < suite->declines.count; i++)
        strings_add(&declined, ((const Decline *)suite->declines.items[i])->pattern);
    for (size_t i = 0; i < suite->allow.count; i++) {
        const AllowLine *line = suite->allow.items[i];
        if (line->status != ALLOW_GONE)
            strings_add(&allowed, line->pattern);
    }

    for (size_t i = 0; i < suite->files.findings.count; i++) {
        Finding *finding = suite->files.findings.items[i];
        const char *pattern;
        if (finding->run_count == 0)
            continue;
        if ((pattern = finding_covered_by(finding, &allowed)))
            finding->allowed_by = ((const AllowLine *)map_find(&suite->allow, pattern))->pattern;
        else if ((pattern = finding_covered_by(finding, &declined)))
            finding->declined = map_find(&suite->declines, pattern);
    }
    strings_free(&allowed);
    strings_free(&declined);
}

enum {
    RANK_OPEN,
    RANK_STALE,
    RANK_DECLINED,
    RANK_ALLOWED,
    RANK_ABSORBED
};

static int rank(const Finding *finding) {
    if (finding->run_count == 0)
        return RANK_ABSORBED;
    if (finding->allowed_by)
        return RANK_ALLOWED;
    if (finding->declined)
        return RANK_DECLINED;
    return finding->stale ? RANK_STALE : RANK_OPEN;
}

const char *finding_status(const Finding *finding) {
    static const char *const names[] = {"open", "stale", "declined", "allowed", "absorbed"};
    return names[rank(finding)];
}

const char *allow_status(const AllowLine *line) {
    static const char *const names[] = {"unused", "stale", "unknown", "shared", "used", "gone"};
    return names[line->status];
}

static int compare_findings(const void *a, const void *b) {
    const Finding *x = *(Finding *const *)a, *y = *(Finding *const *)b;
    if (rank(x) != rank(y))
        return rank(x) - rank(y);
    if (x->run_count != y->run_count)
        return x->run_count > y->run_count ? -1 : 1;
    return strcmp(x->key, y->key);
}

static void rank_findings(Leaks *leaks) {
    for (size_t i = 0; i < leaks->findings.count; i++) {
        Finding *finding = leaks->findings.items[i];
        /* An allowed name is no longer listed, so its absence says nothing. */
        finding->stale = !finding->allowed_by && is_stale(&finding->last, &leaks->witnesses);
    }
    map_sort(&leaks->findings, compare_findings);
}

static int compare_values(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void sort_samples(Samples *samples) {
    if (samples->count > 1)
        qsort(samples->values, samples->count, sizeof *samples->values, compare_values);
}

double samples_percentile(const Samples *samples, size_t percent) {
    return samples->values[(samples->count * percent + 99) / 100 - 1];
}

void review_judge(Review *review) {
    map_sort_by_name(&review->suites);
    for (size_t i = 0; i < review->suites.count; i++)
        judge_allow_lines(review->suites.items[i], &review->defaults);

    for (size_t i = 0; i < review->suites.count; i++) {
        SuiteReview *suite = review->suites.items[i];
        spare_shared_lines(suite, &review->defaults);
        findings_propose(&suite->files.findings);
        apply_decisions(suite);
        rank_findings(&suite->files);
        rank_findings(&suite->processes);
        sort_samples(&suite->wall);
        sort_samples(&suite->cpu);
        sort_samples(&suite->memory);
    }
}
