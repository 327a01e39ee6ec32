#include "src/adopt/review_view.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "src/leaks/match.h"

#define HISTORIES_SHOWN_MAX 4

DebtVerdict view_debt_line(const DebtPattern *debt, const ConfigLine *line) {
    bool is_old = line->role == LINE_OLD_DEBT;
    uint64_t needed = quota_of(&debt->pruned, line->debt.scope, line->debt.owner);

    if (!config_line_is_own(line))
        return (DebtVerdict){debt->is_current ? ALLOW_USED : ALLOW_UNKNOWN, line->debt.count};
    if (needed == 0 && (!is_old || debt_pattern_converts(debt)))
        return (DebtVerdict){debt->sightings.count > 0 ? ALLOW_STALE : ALLOW_UNUSED};
    return (DebtVerdict){debt->is_current || debt->heir ? ALLOW_USED : ALLOW_UNKNOWN, needed};
}

static void add_debt_to_totals(ViewTotals *totals, const DebtPattern *debt) {
    for (size_t i = 0; i < debt->lines.count; i++) {
        const ConfigLine *line = debt->lines.items[i];
        if (line->role == LINE_OLD_DEBT) {
            totals->old++;
            continue;
        }
        totals->debt += line->debt.count;
        totals->paid += config_line_is_own(line) && quota_of(&debt->pruned, line->debt.scope,
                                                             line->debt.owner) < line->debt.count;
    }
}

static void add_to_totals(ViewTotals *totals, const SuiteReview *suite) {
    totals->doubts += suite->doubts.count;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        totals->searches += suite->kinds[kind].scanned;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        for (size_t i = 0; i < suite->kinds[kind].findings.count; i++) {
            const Finding *finding = suite->kinds[kind].findings.items[i];
            bool is_open = finding->status == FINDING_OPEN;
            totals->open += is_open;
            totals->open_leaks += is_open && *finding->pattern && kind_has_debt(leak_kinds[kind]);
            totals->known +=
                finding->status == FINDING_KNOWN || (finding->declined && !finding->stale);
        }
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        for (size_t i = 0; i < suite->decisions[subject].debts.count; i++)
            add_debt_to_totals(totals, suite->decisions[subject].debts.items[i]);
}

ViewTotals view_totals_of(const SuiteReview *suite) {
    ViewTotals totals = {0};

    add_to_totals(&totals, suite);
    return totals;
}

const char *view_state(const SuiteReview *suite) {
    const ViewTotals totals = view_totals_of(suite);

    if (totals.open > 0)
        return "open";
    if (totals.searches == 0 || totals.doubts > 0)
        return "unknown";
    return totals.known > 0 ? "debt" : "clean";
}

ViewTotals view_totals(const Review *review) {
    ViewTotals totals = {0};

    for (size_t i = 0; i < review->chosen_count; i++)
        add_to_totals(&totals, review->suites.items[i]);
    return totals;
}

static int compare_entries(const void *left, const void *right) {
    const ViewEntry *a = left, *b = right;
    int order = findings_compare(&a->finding, &b->finding);
    return order != 0 ? order : strcmp(a->suite->label, b->suite->label);
}

ViewEntries view_entries(const Review *review, bool all) {
    ViewEntries entries = {0};

    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        for (KindId kind = 0; kind < KIND_COUNT; kind++)
            for (size_t k = 0; k < suite->kinds[kind].findings.count; k++) {
                const Finding *finding = suite->kinds[kind].findings.items[k];
                if (!all && (finding->stale || finding->status == FINDING_ALLOWED))
                    continue;
                entries.items = array_grow(entries.items, entries.count, sizeof(ViewEntry));
                entries.items[entries.count++] = (ViewEntry){finding, suite};
            }
    }
    if (entries.count > 1)
        qsort(entries.items, entries.count, sizeof(ViewEntry), compare_entries);
    return entries;
}

ViewMakers view_makers(const Finding *finding) {
    ViewMakers makers = {0};

    for (size_t i = 0; i < finding->sightings.count; i++) {
        const Sighting *sighting = finding->sightings.items[i];
        uint64_t count = finding->excess > 0 && finding->debt ? sighting->over : sighting->count;
        makers.count += count;
        if (count > 0 && sighting->place)
            named_count_add(&makers.places, sighting->place, count);
        makers.has_shared_code |= count > 0 && sighting->origin.shared;
        if (count > 0 && sighting->origin.test && !sighting->origin.shared)
            named_count_add(&makers.tests, sighting->origin.test, count);
    }
    named_counts_sort(&makers.places);
    named_counts_sort(&makers.tests);
    return makers;
}

void view_makers_free(ViewMakers *makers) {
    map_free(&makers->places, NULL);
    map_free(&makers->tests, NULL);
}

const char *view_pattern(const Finding *finding) {
    return *finding->pattern ? finding->pattern : "(unknown)";
}

static void add_option(Text *out, const char *flag, const char *value) {
    if (!value)
        return;
    text_format(out, " %s%s", flag, value[0] == '-' ? "=" : " ");
    escape_shell(out, value);
}

static bool can_be_decided(const Finding *finding) {
    return *finding->pattern &&
           (finding->status == FINDING_OPEN || finding->status == FINDING_STALE);
}

static char *format_command(const char *name, const char *flag, const char *file,
                            const ViewEntry *entry) {
    const LeakKind *kind = leak_kinds[entry->finding->kind];
    const char *pattern = entry->finding->pattern;
    AUTO_TEXT Text command = {0};
    AUTO_TEXT Text glob = {0};

    text_format(&command, "nsrun %s", name);
    add_option(&command, "--suite", entry->suite->label);
    add_option(&command, flag, file);
    if (kind_debt_key(kind) == DEBT_PROCESS)
        text_add(&command, " --process");
    if (!kind_has_debt(kind))
        escape_glob(&glob, pattern);
    text_add(&command, pattern[0] == '-' ? " -- " : " ");
    escape_shell(&command, glob.data ? glob.data : pattern);
    return string_copy(command.data);
}

char *view_allow_command(const ReviewView *view, const ViewEntry *entry) {
    const Finding *finding = entry->finding;
    const LeakKind *kind = leak_kinds[finding->kind];
    AUTO_TEXT Text option = {0};

    if (!kind->allow_key || !can_be_decided(finding) ||
        (kind_has_paths(kind) && pattern_is_vague(finding->pattern)))
        return NULL;
    if (kind_has_debt(kind))
        return format_command("allow", "--config", view->config_named ? view->config : NULL, entry);
    AUTO_FREE char *flag = string_format("--%s", kind->allow_key);
    add_option(&option, flag, finding->pattern);
    return string_copy(option.data + strlen(" "));
}

char *view_decline_command(const ReviewView *view, const ViewEntry *entry) {
    if (!can_be_decided(entry->finding))
        return NULL;
    return format_command("decline", "--history", view->history, entry);
}

char *view_debt_command(const ReviewView *view, const Review *review, const char *flag) {
    const Strings *histories = &view->histories_named;
    AUTO_TEXT Text command = {0};

    text_format(&command, "nsrun allow %s", flag);
    add_option(&command, "--suite", review->only_suite);
    add_option(&command, "--config", view->config_named ? view->config : NULL);
    if (histories->count > HISTORIES_SHOWN_MAX)
        return string_format("%s HISTORY...", command.data);
    for (size_t i = 0; i < histories->count; i++) {
        const char *path = histories->items[i];
        text_add(&command, path[0] == '-' && path[1] ? " ./" : " ");
        escape_shell(&command, path);
    }
    return string_copy(command.data);
}
