/* A review for people. No line starts with outside text, which a CI runner might obey. */
#include "base/escape.h"
#include "base/quantity.h"
#include "src/adopt/review.h"

#define FINDINGS_SHOWN_MAX 50
#define DETAIL "              " /* beneath the pattern of an entry */

static void add_line(Text *out, const char *format, ...) PRINTF_LIKE(2, 3);
static void add_line(Text *out, const char *format, ...) {
    AUTO_TEXT Text raw = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    escape_line(out, text_string(&raw));
    text_add(out, "\n");
}

static Quantity counted(size_t count, const char *noun) {
    Quantity quantity;
    format_into(quantity.text, sizeof quantity.text, "%zu %s%s", count, noun,
                count == 1 ? "" : "s");
    return quantity;
}

static Quantity show_seconds(double seconds) {
    const double longest = 1e12; /* so that it fits a Usec */
    return format_duration((Usec)((seconds < longest ? seconds : longest) * (double)SECOND));
}

static Quantity show_bytes(double bytes) {
    return format_size((uint64_t)bytes);
}

static void add_samples(Text *out, const char *name, const Samples *samples,
                        Quantity (*show)(double)) {
    if (samples->count == 0)
        add_line(out, "  %-7s not measured", name);
    else
        add_line(out, "  %-7s median %s, 95th percentile %s, most %s (%s)", name,
                 show(samples_percentile(samples, 50)).text,
                 show(samples_percentile(samples, 95)).text,
                 show(samples_percentile(samples, 100)).text, counted(samples->count, "run").text);
}

static void add_usage(Text *out, const SuiteReview *suite) {
    add_samples(out, "time", &suite->wall, show_seconds);
    add_samples(out, "cpu", &suite->cpu, show_seconds);
    add_samples(out, "memory", &suite->memory, show_bytes);
    if (suite->timeouts > 0)
        add_line(out, "  %s timed out", counted(suite->timeouts, "run").text);
    if (suite->oom_runs > 0)
        add_line(out, "  %s ran out of memory", counted(suite->oom_runs, "run").text);
}

static void add_example(Text *out, const Finding *finding) {
    text_add(out, DETAIL "such as ");
    escape_name(out, finding->examples.items[0]);
    if (!finding->area[0])
        text_add(out, "\n");
    else if (finding->most_bytes < 0)
        add_line(out, " (%s in %s)", finding->type, finding->area);
    else
        add_line(out, " (%s in %s, up to %s)", finding->type, finding->area,
                 format_size((uint64_t)finding->most_bytes).text);
}

static void add_decision(Text *out, const ReviewView *view, const SuiteReview *suite,
                         const Finding *finding) {
    AUTO_FREE char *allow = view_allow_command(view, suite, finding);
    AUTO_FREE char *decline = view_decline_command(view, suite, finding);
    const Decline *declined = finding->declined;

    if (finding->allowed_by)
        add_line(out, DETAIL "now allowed by %s", finding->allowed_by);
    else if (declined)
        add_line(out, DETAIL "declined on %.10s%s%s%s", declined->decided.time,
                 finding->stale ? ", and gone from the latest runs" : "",
                 declined->reason ? ": " : "", declined->reason ? declined->reason : "");
    else
        text_format(out, DETAIL "%s\n" DETAIL "%s\n", allow, decline);
}

static void add_leaks(Text *out, const ReviewView *view, const SuiteReview *suite,
                      const Leaks *leaks) {
    const char *what = leaks == &suite->files ? "files" : "processes";
    size_t count = leaks_finding_count(leaks);

    text_add(out, "\n");
    if (leaks->scanned == 0)
        add_line(out, "  leaked %s: cannot tell, as no run had that gate on", what);
    else
        add_line(out, "  leaked %s, in %s with that gate on:%s", what,
                 counted(leaks->scanned, "run").text,
                 count + leaks->cut + leaks->ungrouped > 0 ? "" : " none");

    for (size_t i = 0; i < count && i < FINDINGS_SHOWN_MAX; i++) {
        const Finding *finding = leaks->findings.items[i];
        add_line(out, "    %-9s %s", finding_status(finding),
                 finding->pattern ? finding->pattern : finding->key);
        add_line(out, DETAIL "%zu in %s, first %s, last %s", finding->count,
                 counted(finding->run_count, "run").text, finding->first.time, finding->last.time);
        add_example(out, finding);
        if (finding->pattern)
            add_decision(out, view, suite, finding);
    }
    if (count > FINDINGS_SHOWN_MAX)
        add_line(out, "    and %zu more; decide on these to see them, or use --json",
                 count - FINDINGS_SHOWN_MAX);
    if (leaks->cut > 0)
        add_line(out, "    %s had more leaks than a report lists, so there may be others",
                 counted(leaks->cut, "run").text);
    if (leaks->ungrouped > 0)
        add_line(out, "    %s left out, as too many names differ; review fewer runs at once",
                 counted(leaks->ungrouped, "leak").text);
}

static void add_evidence(Text *out, const AllowLine *line) {
    if (line->status == ALLOW_UNKNOWN)
        add_line(out, DETAIL "cannot tell, as no finished run had it with the gate on");
    else if (line->status == ALLOW_SHARED)
        add_line(out, DETAIL "this suite does not need it, but another does");
    else if (line->matched_runs == 0)
        add_line(out, DETAIL "never matched in %s that had it",
                 counted(line->witnesses.count, "run").text);
    else
        add_line(out, DETAIL "matched in %s, last %s", counted(line->matched_runs, "run").text,
                 line->last_matched.time);
}

static void add_allow_lines(Text *out, const ReviewView *view, const SuiteReview *suite) {
    for (size_t i = 0; i < suite_allow_count(suite); i++) {
        const AllowLine *line = suite->allow.items[i];
        if (i == 0)
            text_add(out, "\n  allow lines:\n");
        if (line->line > 0)
            add_line(out, "    %-9s %s  (%s:%u%s)", allow_status(line), line->pattern, view->config,
                     line->line, line->in_defaults ? ", for all suites" : "");
        else
            add_line(out, "    %-9s %s  (from the latest run%s)", allow_status(line), line->pattern,
                     view->config ? ", not in the config file" : "");
        add_evidence(out, line);
    }
}

static void add_suite(Text *out, const ReviewView *view, const SuiteReview *suite) {
    if (suite->runs == 0) {
        add_line(out, "suite %s: no runs in this history", suite->label);
    } else {
        add_line(out, "suite %s: %s, %s to %s", suite->label, counted(suite->runs, "run").text,
                 suite->first.time, suite->last.time);
        add_usage(out, suite);
        add_leaks(out, view, suite, &suite->files);
        add_leaks(out, view, suite, &suite->processes);
    }
    add_allow_lines(out, view, suite);
}

static void add_skipped(Text *out, size_t count, const char *why) {
    if (count > 0)
        add_line(out, "skipped %s: %s", counted(count, "line").text, why);
}

void review_write_text(const Review *review, const ReviewView *view, Text *out) {
    size_t shown = 0;

    for (size_t i = 0; i < review->suites.count; i++)
        if (view_shows(view, review->suites.items[i])) {
            text_add(out, shown++ > 0 ? "\n" : "");
            add_suite(out, view, review->suites.items[i]);
        }
    if (shown == 0)
        add_line(out, "no runs%s%s in this history", view->suite ? " of suite " : "",
                 view->suite ? view->suite : "");
    if (review->unreadable + review->unknown + review->duplicates > 0)
        text_add(out, "\n");
    add_skipped(out, review->unreadable, "torn, or not written by nsrun");
    add_skipped(out, review->unknown, "written by a later version of nsrun");
    add_skipped(out, review->duplicates, "the same run again");
}
