#include "src/adopt/review_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"

#define TESTS_SHOWN_MAX 5
#define MAKERS_SHOWN_VERBOSE 3 /* places, tests or commands of one finding; else one */

void review_add_line(Text *out, const char *format, ...) {
    AUTO_TEXT Text raw = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    escape_line(out, text_string(&raw));
    text_add(out, "\n");
}

Quantity review_counted(uint64_t count, const char *noun) {
    Quantity quantity;

    format_into(quantity.text, sizeof quantity.text, "%" PRIu64 " %s%s", count, noun,
                count == 1 ? "" : "s");
    return quantity;
}

static void add_title(Text *out, const Review *review, const ViewEntry *entry) {
    static const char *const statuses[] = {"open", "debt", "stale", "declined", "allowed"};
    const Finding *finding = entry->finding;
    const LeakKind *kind = leak_kinds[finding->kind];
    const bool names_suite = review->chosen_count > 1;

    review_add_line(out, STATUS "%s: %" PRIu64 " %s in %s%s%s", statuses[finding->status],
                    view_pattern(finding), finding->count,
                    finding->count == 1 ? kind->one : kind->many,
                    review_counted(finding->runs.count, "run").text, names_suite ? " of " : "",
                    names_suite ? entry->suite->label : "");
}

static void add_example(Text *out, const Finding *finding) {
    const char *type = finding->latest->type, *area = finding->latest->area;
    const bool has_size = finding->most_bytes >= 0;

    text_add(out, DETAIL "such as ");
    escape_name(out, finding->examples.items[0]);
    if (type)
        review_add_line(out, " (%s%s%s%s%s)", type, area ? " in " : "", area ? area : "",
                        has_size ? ", up to " : "",
                        has_size ? format_size((uint64_t)finding->most_bytes).text : "");
    else
        text_add(out, "\n");
}

static void add_counts(Text *out, const char *preposition, const Map *counts, const char *other,
                       size_t most) {
    for (size_t i = 0; i < counts->count && i < most; i++) {
        const NamedCount *counted = counts->items[i];
        bool has_more = i + 1 == most && counts->count > most;
        review_add_line(out, DETAIL "%s %s%s%s", preposition, counted->name,
                        has_more ? " and " : "",
                        has_more ? review_counted(counts->count - most, other).text : "");
    }
}

static void add_commands(Text *out, const ViewEntry *entry, size_t most) {
    const PastCommand *commands[MAKERS_SHOWN_VERBOSE + 1];
    size_t count =
        past_runs_commands(&entry->suite->past, &entry->finding->runs, commands, most + 1);

    for (size_t i = 0; i < count && i < most; i++)
        review_add_line(out, DETAIL "under %s%s", commands[i]->text,
                        i + 1 == most && count > most ? " and other commands" : "");
}

static void add_decision(Text *out, const Finding *finding) {
    const LeakKind *kind = leak_kinds[finding->kind];
    const Decline *declined = finding->declined;

    if (finding->allowed_by)
        review_add_line(out, DETAIL "now covered by %s = %s", kind->allow_key, finding->allowed_by);
    else if (declined)
        review_add_line(out, DETAIL "declined on %.10s%s%s%s",
                        timestamp_utc(declined->decided.time).text,
                        finding->stale ? ", and gone from the latest runs" : "",
                        declined->reason ? ": " : "", declined->reason ? declined->reason : "");
    else if (finding->status == FINDING_OPEN && finding->debt)
        review_add_line(out, DETAIL "a run left %" PRIu64 " that the known debt does not cover",
                        finding->excess);
    else if (finding->is_hidden)
        review_add_line(out, DETAIL "later runs cannot show it until it is put back as it was");
}

static void add_makers(Text *out, const Finding *finding, size_t most) {
    ViewMakers makers = view_makers(finding);

    add_counts(out, "at", &makers.places, "other place", most);
    add_counts(out, "in", &makers.tests, "other test", most);
    if (makers.has_shared_code)
        review_add_line(out, DETAIL "in a shared fixture, a hook or an import");
    view_makers_free(&makers);
}

static void add_finding(Text *out, const Review *review, const ReviewView *view,
                        const ViewEntry *entry) {
    const size_t most = view->verbose ? MAKERS_SHOWN_VERBOSE : 1;
    const Finding *finding = entry->finding;
    const bool is_anonymous = finding->places.count + finding->tests.count == 0;

    add_title(out, review, entry);
    add_makers(out, finding, most);
    if (view->verbose ||
        (is_anonymous && !string_equal(finding->examples.items[0], finding->pattern)))
        add_example(out, finding);
    if (entry->suite->past.commands.count > 1 && (view->verbose || is_anonymous))
        add_commands(out, entry, most);
    if (view->verbose)
        review_add_line(out, DETAIL "first %s, last %s", timestamp_utc(finding->first.time).text,
                        timestamp_utc(finding->last.time).text);
    add_decision(out, finding);
}

static void add_findings(Text *out, const Review *review, const ReviewView *view,
                         const ViewEntries *entries) {
    const size_t most = view->verbose ? ENTRIES_SHOWN_VERBOSE : ENTRIES_SHOWN_MAX;

    if (entries->count > 0)
        text_add(out, "\nFindings, the worst first:\n");
    for (size_t i = 0; i < entries->count && i < most; i++)
        add_finding(out, review, view, &entries->items[i]);
    if (entries->count > most)
        review_add_line(out, "  and %zu more%s", entries->count - most,
                        view->verbose ? "" : "; --verbose shows them");
}

static void add_worst_tests(Text *out, const Review *review, const ReviewView *view) {
    const size_t most = view->verbose ? ENTRIES_SHOWN_VERBOSE : TESTS_SHOWN_MAX;
    uint64_t unlisted = 0;
    Map tests = {0};

    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        for (size_t k = 0; k < suite->tests.count; k++) {
            const NamedCount *test = suite->tests.items[k];
            named_count_add(&tests, test->name, test->count);
        }
        for (KindId kind = 0; kind < KIND_COUNT; kind++)
            unlisted += suite->kinds[kind].unlisted;
    }
    named_counts_sort(&tests);
    if (tests.count > 1)
        text_add(out, "\nTests that leak most:\n");
    for (size_t i = 0; tests.count > 1 && i < tests.count && i < most; i++) {
        const NamedCount *test = tests.items[i];
        review_add_line(out, "  %-8" PRIu64 " %s", test->count, test->name);
    }
    if (tests.count > most)
        review_add_line(out, "  and %zu more", tests.count - most);
    if (tests.count > 1 && unlisted > 0)
        review_add_line(out, "  without %s beyond those that a report lists",
                        review_counted(unlisted, "leak").text);
    map_free(&tests, NULL);
}

/* Commands are escaped for a shell already. Frees `command`, which may be NULL. */
static void add_step(Text *out, const char *purpose, char *command) {
    if (command)
        text_format(out, "%s:\n  %s\n", purpose, command);
    free(command);
}

/* These stand once, for the worst finding that they suit. */
static void add_single_steps(Text *out, const ReviewView *view, const ViewEntries *entries) {
    char *allow = NULL, *grant = NULL, *decline = NULL;

    for (size_t i = 0; i < entries->count && entries->items[i].finding->status == FINDING_OPEN;
         i++) {
        const ViewEntry *entry = &entries->items[i];
        char **command = kind_has_debt(leak_kinds[entry->finding->kind]) ? &allow : &grant;
        *command = *command ? *command : view_allow_command(view, entry);
        decline = decline ? decline : view_decline_command(view, entry);
    }
    add_step(out, "To keep one out of the debt, as a bug to fix now", decline);
    add_step(out, "To allow any number of one, because it is not yours to fix", allow);
    add_step(out, "To grant a denied write, add to the run", grant);
}

static void add_next_steps(Text *out, const Review *review, const ReviewView *view,
                           const ViewEntries *entries) {
    const ViewTotals totals = view_totals(review);
    AUTO_FREE char *record = string_format("To accept %s as known debt",
                                           review_counted(totals.open_leaks, "open finding").text);
    AUTO_FREE char *prune = string_format("To lower or drop %s of debt that you have paid",
                                          review_counted(totals.paid, "line").text);

    if (totals.open + totals.paid + totals.old > 0)
        text_add(out, "\n");
    if (totals.old > 0)
        text_format(out,
                    "The config file has %s of known debt in the old form, which allows any\n"
                    "number. The next allow --all or --prune turns that into a ceiling.\n",
                    review_counted(totals.old, "line").text);
    if (totals.open_leaks > 0)
        add_step(out, record, view_debt_command(view, review, "--all"));
    if (totals.paid + totals.old > 0)
        add_step(out, totals.paid > 0 ? prune : "To do that now",
                 view_debt_command(view, review, "--prune"));
    add_single_steps(out, view, entries);
}

void review_write_text(const Review *review, const ReviewView *view, Text *out) {
    const ViewEntries entries = view_entries(review, view->verbose);

    review_add_suites(out, review);
    add_findings(out, review, view, &entries);
    add_worst_tests(out, review, view);
    review_add_config_lines(out, review, view);
    review_add_remarks(out, review, view);
    add_next_steps(out, review, view, &entries);
    free(entries.items);
}
