/* Draws conclusions from the counts. */
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "src/adopt/debt_judge.h"

/* Whether a command that is known to have needed the line has not run without needing it since. */
static bool awaits_rerun(const AllowLine *line, const SuiteReview *suite) {
    const Findings *findings = &suite->kinds[line->kind].findings;

    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = findings->items[i];
        if (past_runs_fewest_reruns(&suite->past, &finding->runs, line->kind) == 0 &&
            finding_is_touched_by(finding, line->pattern))
            return true;
    }
    return false;
}

/* A pattern that only reports have is gone if the latest run lacks it, or if it was old debt. */
static AllowStatus judge_line(const AllowLine *line, const SuiteReview *suite,
                              const Decisions *decisions) {
    KindId matched_as = line->matched_in_area ? KIND_FILE : line->kind;

    if (!line->source &&
        (line->last_had.order == 0 || map_find(&decisions->debts, line->pattern) ||
         moment_is_before(&line->last_had, &suite->kinds[line->kind].last_scanned)))
        return ALLOW_GONE;
    if (past_runs_fewest_reruns(&suite->past, &line->matched, matched_as) < STALE_AFTER_RERUNS)
        return ALLOW_USED;
    if ((line->matched.count == 0 && line->finished_runs == 0) || awaits_rerun(line, suite))
        return ALLOW_UNKNOWN;
    return line->matched.count > 0 ? ALLOW_STALE : ALLOW_UNUSED;
}

static void judge_allow_lines(const SuiteReview *suite, const Decisions *decisions) {
    for (size_t i = 0; i < decisions->allow.count; i++) {
        AllowLine *line = decisions->allow.items[i];
        line->status = judge_line(line, suite, decisions);
        if (line->source && line->status == ALLOW_USED)
            line->source->used = true;
    }
}

const char *allow_status_name(AllowStatus status) {
    static const char *const names[] = {"unused", "stale", "unknown", "shared", "used", "gone"};
    return names[status];
}

static int compare_lines(const void *a, const void *b) {
    const AllowLine *x = *(AllowLine *const *)a, *y = *(AllowLine *const *)b;
    return x->status != y->status ? (int)x->status - (int)y->status
                                  : strcmp(x->pattern, y->pattern);
}

/* Nobody must be told to delete from [defaults] what another suite needs. */
static void spare_shared_lines(Decisions *decisions) {
    for (size_t i = 0; i < decisions->allow.count; i++) {
        AllowLine *line = decisions->allow.items[i];
        if (line->source && line->source->used && line->status <= ALLOW_STALE)
            line->status = ALLOW_SHARED;
    }
    map_sort(&decisions->allow, compare_lines);
}

size_t decisions_allow_count(const Decisions *decisions) {
    size_t count = decisions->allow.count;

    while (count > 0 && ((AllowLine *)decisions->allow.items[count - 1])->status == ALLOW_GONE)
        count--;
    return count;
}

static void list_patterns(Decisions *decisions) {
    map_sort_by_name(&decisions->declines);
    for (size_t i = 0; i < decisions->declines.count; i++)
        strings_add(&decisions->declined, ((Decline *)decisions->declines.items[i])->pattern);
    for (size_t i = 0, count = decisions_allow_count(decisions); i < count; i++)
        strings_add(&decisions->allowed, ((AllowLine *)decisions->allow.items[i])->pattern);
}

/* The pattern that allows the leaks, or for a denied write the path that grants it; or NULL. */
static const char *find_permission(const SuiteReview *suite, const Sighting *sighting) {
    const LeakKind *kind = leak_kinds[sighting->kind];

    if (kind_has_debt(kind))
        return first_to_cover(&suite->decisions[subject_of(kind_debt_key(kind))].allowed, sighting);
    for (size_t i = 0; kind->allow_key && i < suite->writable.count; i++)
        if (path_beneath(sighting->has_unlisted ? sighting->pattern : sighting->name,
                         suite->writable.items[i]))
            return suite->writable.items[i];
    return NULL;
}

static void measure_excess(Finding *finding) {
    uint64_t in_run = 0;

    for (size_t i = 0; i < finding->sightings.count; i++) {
        const Sighting *sighting = finding->sightings.items[i];
        bool same_run = i > 0 && finding->sightings.items[i - 1]->run == sighting->run;
        in_run = (same_run ? in_run : 0) + sighting->over;
        finding->excess = in_run > finding->excess ? in_run : finding->excess;
        finding->debt = sighting->debt ? sighting->debt : finding->debt;
    }
}

static void decide(Finding *finding, const SuiteReview *suite) {
    const Decisions *decisions =
        &suite->decisions[subject_of(kind_debt_key(leak_kinds[finding->kind]))];
    bool is_allowed = true, is_current = false;

    for (size_t i = 0; i < finding->sightings.count; i++) {
        const Sighting *sighting = finding->sightings.items[i];
        is_allowed &= sighting->is_allowed;
        is_current |= sighting->is_current && !sighting->is_allowed;
    }
    /* An allowed name is no longer listed, so its absence says nothing. */
    if (is_allowed) {
        finding->allowed_by = find_permission(suite, finding->sightings.items[0]);
        finding->status = FINDING_ALLOWED;
        return;
    }
    measure_excess(finding);
    finding->stale = !is_current;
    bool is_known = is_current && finding->excess == 0;
    const char *declined = is_known ? NULL : finding_covered_by(finding, &decisions->declined);
    finding->declined = declined ? map_find(&decisions->declines, declined) : NULL;
    finding->status = is_known     ? FINDING_KNOWN
                      : declined   ? FINDING_DECLINED
                      : is_current ? FINDING_OPEN
                                   : FINDING_STALE;
}

int findings_compare(const void *a, const void *b) {
    const Finding *x = *(Finding *const *)a, *y = *(Finding *const *)b;

    if (x->status != y->status)
        return (int)x->status - (int)y->status;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    if (x->runs.count != y->runs.count)
        return x->runs.count > y->runs.count ? -1 : 1;
    int order = strcmp(x->pattern, y->pattern);
    return order != 0 ? order : (int)x->kind - (int)y->kind;
}

/* Known debt is still to fix; what a person has allowed is not. */
static void count_by_test(SuiteReview *suite, const Finding *finding) {
    if (!kind_has_debt(leak_kinds[finding->kind]) || finding->stale || finding->allowed_by)
        return;
    for (size_t i = 0; i < finding->tests.count; i++) {
        const NamedCount *test = finding->tests.items[i];
        named_count_add(&suite->tests, test->name, test->count);
    }
}

static void judge_findings(const Review *review, SuiteReview *suite) {
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        spare_shared_lines(&suite->decisions[subject]);
        list_patterns(&suite->decisions[subject]);
    }
    for (size_t i = 0; i < suite->sightings.count; i++)
        suite->sightings.items[i]->is_allowed = find_permission(suite, suite->sightings.items[i]);
    debt_find_excess(review, suite);
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        const Findings *findings = &suite->kinds[kind].findings;
        for (size_t i = 0; i < findings->count; i++) {
            decide(findings->items[i], suite);
            count_by_test(suite, findings->items[i]);
        }
        qsort(findings->items, findings->count, sizeof(Finding *), findings_compare);
    }
    named_counts_sort(&suite->tests);
    debt_judge(review, suite);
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

/* The others had to be judged too, since they share the lines of [defaults]. */
static void choose_suites(Review *review) {
    void **suites = review->suites.items;

    for (size_t i = 0; i < review->suites.count; i++) {
        SuiteReview *suite = suites[i];
        if (!review->only_suite || string_equal(review->only_suite, suite->label)) {
            suites[i] = suites[review->chosen_count];
            suites[review->chosen_count++] = suite;
        }
    }
}

/* A suite that has lines of its own is shown even if it has no run. */
static void add_suites_without_runs(Review *review) {
    for (size_t i = 0; i < review->sections.count; i++) {
        const ConfigSection *section = review->sections.items[i];
        if (config_line_is_own(section->lines.items[0]))
            review_obtain_suite(review, section->suite);
    }
}

static void drop_settled_doubts(SuiteReview *suite) {
    Doubts *doubts = &suite->doubts;
    size_t kept = 0;

    for (size_t i = 0; i < doubts->count; i++)
        if (past_runs_at(&suite->past, doubts->items[i].run)->reruns[KIND_OUTSIDE] == 0)
            doubts->items[kept++] = doubts->items[i];
    doubts->count = kept;
}

void review_judge(Review *review) {
    add_suites_without_runs(review);
    map_sort_by_name(&review->suites);
    for (size_t i = 0; i < review->suites.count; i++) {
        SuiteReview *suite = review->suites.items[i];
        past_runs_conclude(&suite->past);
        drop_settled_doubts(suite);
        for (KindId kind = 0; kind < KIND_COUNT; kind++)
            suite->kinds[kind].findings = findings_make(&suite->kinds[kind].guesses, &suite->past);
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
            judge_allow_lines(suite, &suite->decisions[subject]);
        sort_samples(&suite->wall);
        sort_samples(&suite->cpu);
        sort_samples(&suite->memory);
    }
    /* Only now is it known which shared lines are in use. */
    for (size_t i = 0; i < review->suites.count; i++)
        judge_findings(review, review->suites.items[i]);
    choose_suites(review);
}

int review_require_runs(const Review *review, const char *purpose, Error *error) {
    const char *label = review->only_suite;

    for (size_t i = 0; i < review->chosen_count; i++)
        if (((const SuiteReview *)review->suites.items[i])->past.runs.count > 0)
            return 0;
    return FAIL(error, EINVAL, "no run%s%s %s; run the suite with --history first",
                label ? " of suite " : "", label ? label : "", purpose);
}
