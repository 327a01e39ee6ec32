/* A review as a job summary: the table that each run writes for itself, for all shards together. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/adopt/review_view.h"
#include "src/report/markdown.h"

/* GitHub takes up to 1 MiB, but nobody reads that much. */
#define ROWS_MAX 50

static void add_suites(Text *out, const Review *review) {
    markdown_table(out, "Suite | State | Runs | Open findings | Known debt");
    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        const ViewTotals totals = view_totals_of(suite);
        text_add(out, "| ");
        markdown_code(out, suite->label);
        text_format(out, " | %s | %zu | %zu | %" PRIu64 " |\n", view_state(suite),
                    suite->past.runs.count, totals.open, totals.debt);
    }
}

static const char *first_of(const Map *counts) {
    return counts->count > 0 ? ((const NamedCount *)counts->items[0])->name : NULL;
}

static void add_row(Text *out, const Review *review, const ViewEntry *entry) {
    const LeakKind *kind = leak_kinds[entry->finding->kind];
    ViewMakers makers = view_makers(entry->finding);
    AUTO_FREE char *with_suite =
        string_format("%s: %s", entry->suite->label, view_pattern(entry->finding));

    markdown_leak_row(
        out, &(LeakRow){
                 .count = makers.count,
                 .noun = makers.count == 1 ? kind->one : kind->many,
                 .what = review->chosen_count > 1 ? with_suite : view_pattern(entry->finding),
                 .place = first_of(&makers.places),
                 .test = first_of(&makers.tests),
                 .phase = makers.has_shared_code && makers.tests.count == 0 ? "shared code" : NULL,
                 .other_tests = makers.tests.count > 0 ? makers.tests.count - 1 : 0,
             });
    view_makers_free(&makers);
}

static void add_findings(Text *out, const Review *review, const ViewEntries *entries,
                         FindingStatus status, const char *heading) {
    size_t count = 0;

    for (size_t i = 0; i < entries->count; i++) {
        if (entries->items[i].finding->status != status)
            continue;
        if (count == 0) {
            text_format(out, "\n#### %s\n", heading);
            markdown_leak_table(out);
        }
        if (count++ < ROWS_MAX)
            add_row(out, review, &entries->items[i]);
    }
    if (count > ROWS_MAX)
        text_format(out, "\nThere are %zu more, which `nsrun review --verbose` shows.\n",
                    count - ROWS_MAX);
}

void review_write_markdown(const Review *review, Text *out) {
    const ViewEntries entries = view_entries(review, false);
    const ViewTotals totals = view_totals(review);

    if (totals.open > 0)
        text_format(out, "\n### nsrun: %zu open finding%s\n", totals.open,
                    totals.open == 1 ? "" : "s");
    else if (totals.doubts > 0)
        text_format(out, "\n### nsrun: %zu run%s may have missed a leak\n", totals.doubts,
                    totals.doubts == 1 ? "" : "s");
    else
        text_format(out, "\n### nsrun: %s\n",
                    review->chosen_count > 0 ? "no open finding" : "no runs");
    if (review->chosen_count > 0)
        add_suites(out, review);
    add_findings(out, review, &entries, FINDING_OPEN, "New leaks");
    add_findings(out, review, &entries, FINDING_DECLINED, "Declined, and still to fix");
    add_findings(out, review, &entries, FINDING_KNOWN, "Known debt");
    if (totals.paid + totals.old > 0)
        text_add(out, "\n`nsrun allow --prune` would lower the known debt.\n");
    free(entries.items);
}
