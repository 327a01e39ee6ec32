/* What a review says of each suite as a whole. */
#include <inttypes.h>
#include <string.h>

#include "src/adopt/review_text.h"

static Quantity show_seconds(double seconds) {
    const double longest = 1e12; /* so that it fits a Usec */
    return format_duration((Usec)((seconds < longest ? seconds : longest) * (double)SECOND));
}

static Quantity show_bytes(double bytes) {
    return format_size((uint64_t)bytes);
}

static Quantity show_median(const Samples *samples, Quantity (*show)(double)) {
    return samples->count > 0 ? show(samples_percentile(samples, 50)) : (Quantity){"-"};
}

void review_add_suites(Text *out, const Review *review) {
    const char *label = review->only_suite;
    int width = (int)strlen("suite");

    if (review->chosen_count == 0) {
        review_add_line(out, "no runs%s%s in this history", label ? " of suite " : "",
                        label ? label : "");
        return;
    }
    for (size_t i = 0; i < review->chosen_count; i++) {
        int length = (int)strlen(((const SuiteReview *)review->suites.items[i])->label);
        width = length > width ? length : width;
    }
    review_add_line(out, "%-7s  %-*s  %4s  %4s  %4s  %8s  %9s  %s", "state", width, "suite", "runs",
                    "open", "debt", "time", "memory", "last run");
    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        const ViewTotals totals = view_totals_of(suite);
        const size_t runs = suite->past.runs.count;
        review_add_line(out, "%-7s  %-*s  %4zu  %4zu  %4" PRIu64 "  %8s  %9s  %.10s",
                        view_state(suite), width, suite->label, runs, totals.open, totals.debt,
                        show_median(&suite->wall, show_seconds).text,
                        show_median(&suite->memory, show_bytes).text,
                        runs > 0 ? timestamp_utc(suite->last.time).text : "-");
    }
}

static void add_samples(Text *out, const char *name, const Samples *samples,
                        Quantity (*show)(double)) {
    if (samples->count == 0)
        review_add_line(out, "  %-7s not measured", name);
    else
        review_add_line(out, "  %-7s median %s, 95th percentile %s, most %s (%s)", name,
                        show(samples_percentile(samples, 50)).text,
                        show(samples_percentile(samples, 95)).text,
                        show(samples_percentile(samples, 100)).text,
                        review_counted(samples->count, "run").text);
}

static void add_gaps(Text *out, const SuiteReview *suite, KindId id) {
    const LeakKind *kind = leak_kinds[id];
    const KindReview *leaks = &suite->kinds[id];

    /* Few runs look for the other kinds, so their absence needs no remark. */
    if (leaks->scanned == 0 && !kind->needs_blame)
        review_add_line(out, "  %s: cannot tell, as no %srun had that gate on", kind->many,
                        suite->cut_short + suite->not_started > 0 ? "finished " : "");
    if (leaks->partial > 0)
        review_add_line(out, "  %s: %s did not list them all, so there may be others", kind->many,
                        review_counted(leaks->partial, "run").text);
    if (leaks->ungrouped > 0)
        review_add_line(out, "  %s left out, as too many names differ; review fewer runs at once",
                        review_counted(leaks->ungrouped, "leak").text);
}

static void add_remarks_on(Text *out, const SuiteReview *suite, bool verbose) {
    AUTO_TEXT Text remarks = {0};

    if (verbose) {
        review_add_line(&remarks, "  runs    %s to %s", timestamp_utc(suite->first.time).text,
                        timestamp_utc(suite->last.time).text);
        add_samples(&remarks, "time", &suite->wall, show_seconds);
        add_samples(&remarks, "cpu", &suite->cpu, show_seconds);
        add_samples(&remarks, "memory", &suite->memory, show_bytes);
    }
    if (suite->timeouts > 0)
        review_add_line(&remarks, "  %s timed out", review_counted(suite->timeouts, "run").text);
    if (suite->oom_runs > 0)
        review_add_line(&remarks, "  %s ran out of memory",
                        review_counted(suite->oom_runs, "run").text);
    if (suite->cut_short > 0)
        review_add_line(&remarks, "  not counted: %s cut short, with no chance to clean up",
                        review_counted(suite->cut_short, "run").text);
    if (suite->not_started > 0)
        review_add_line(&remarks, "  not counted: %s that nsrun refused, or could not start",
                        review_counted(suite->not_started, "run").text);
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        add_gaps(&remarks, suite, kind);
    if (remarks.length == 0)
        return;
    text_add(out, "\n");
    review_add_line(out, "Suite %s:", suite->label);
    text_add(out, remarks.data);
}

static void add_skipped(Text *out, size_t count, const char *why) {
    if (count > 0)
        review_add_line(out, "skipped %s: %s", review_counted(count, "line").text, why);
}

void review_add_remarks(Text *out, const Review *review, const ReviewView *view) {
    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        if (suite->past.runs.count > 0)
            add_remarks_on(out, suite, view->verbose);
    }
    if (review->unreadable + review->unknown + review->duplicates > 0)
        text_add(out, "\n");
    add_skipped(out, review->unreadable, "torn, or not written by nsrun");
    add_skipped(out, review->unknown, "written by a later version of nsrun");
    add_skipped(out, review->duplicates, "the same run again");
}
