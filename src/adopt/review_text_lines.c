/* What a review says of the allow lines and the debt. */
#include <inttypes.h>

#include "src/adopt/review_text.h"

typedef struct {
    Text *out;
    const Review *review;
    const ReviewView *view;
    const SuiteReview *suite;
    size_t count; /* of the lines so far, shown or not */
} LineList;

static size_t most_shown(const LineList *list) {
    return list->view->verbose ? ENTRIES_SHOWN_VERBOSE : ENTRIES_SHOWN_MAX;
}

static const char *remark_on(const ConfigLine *source) {
    if (source->in_defaults_file)
        return ", which other repositories share";
    if (source->role == LINE_OLD_DEBT)
        return ", known debt in the old form";
    return source->in_defaults_section ? ", for all suites" : "";
}

/* Returns whether the line is shown. `source` may be NULL. */
static bool add_entry(LineList *list, const char *status, const char *text,
                      const ConfigLine *source) {
    bool names_suite = list->review->chosen_count > 1 && !(source && config_line_is_own(source));
    AUTO_FREE char *suite =
        names_suite ? string_format(" in suite %s", list->suite->label) : string_copy("");

    if (list->count++ == 0)
        text_add(list->out, list->view->verbose ? "\nAllow lines and debt:\n"
                                                : "\nAllow lines and debt to look at:\n");
    if (list->count > most_shown(list))
        return false;
    if (source)
        review_add_line(list->out, STATUS "%s  (%s:%u%s)%s", status, text, source->path,
                        source->number, remark_on(source), suite);
    else
        review_add_line(list->out, STATUS "%s  (from the latest run%s)%s", status, text,
                        list->view->config ? ", not in the config file" : "", suite);
    return true;
}

static void add_allow_line(LineList *list, const AllowLine *line) {
    bool is_fine = line->status == ALLOW_USED || line->status == ALLOW_SHARED;
    Text *out = list->out;

    if ((!list->view->verbose && (is_fine || line->status == ALLOW_UNKNOWN)) ||
        !add_entry(list, allow_status_name(line->status), line->pattern, line->source))
        return;
    if (line->status == ALLOW_UNKNOWN && line->finished_runs == 0)
        review_add_line(out, DETAIL "cannot tell, as no finished run had it with the gate on");
    else if (line->status == ALLOW_UNKNOWN)
        review_add_line(out, DETAIL "cannot tell, as a command that left it has not passed since");
    else if (line->status == ALLOW_SHARED)
        review_add_line(out, DETAIL "this suite does not need it, but another does");
    else if (line->matched.count == 0)
        review_add_line(out, DETAIL "never matched in %s that had it",
                        review_counted(line->finished_runs, "run").text);
    else
        review_add_line(out, DETAIL "matched in %s, last %s",
                        review_counted(line->matched.count, "run").text,
                        timestamp_utc(line->last_matched.time).text);
}

static void add_debt_line(LineList *list, const DebtPattern *debt, const ConfigLine *line) {
    const DebtVerdict verdict = view_debt_line(debt, line);
    const bool is_old = line->role == LINE_OLD_DEBT;
    const bool is_high = !is_old && verdict.needed > 0 && verdict.needed < line->debt.count;
    AUTO_TEXT Text value = {0};

    if (!list->view->verbose && verdict.status == ALLOW_USED && !is_high)
        return;
    debt_format(&line->debt, &value);
    if (!add_entry(list, is_high ? "too high" : allow_status_name(verdict.status),
                   is_old ? debt->pattern : value.data, line))
        return;
    if (is_high)
        review_add_line(list->out, DETAIL "the latest runs need only %" PRIu64, verdict.needed);
    else if (verdict.status == ALLOW_UNKNOWN && debt->is_hidden)
        review_add_line(list->out, DETAIL "cannot tell until the path is put back as it was");
    else if (verdict.status == ALLOW_UNKNOWN && debt->missing)
        review_add_line(list->out, DETAIL "cannot tell, as the command in line %u has not passed",
                        debt->missing->number);
    else if (verdict.status == ALLOW_UNKNOWN && !debt->is_judged)
        review_add_line(list->out, DETAIL "cannot tell, as no run passed with the gate on");
}

static void add_decisions(LineList *list, const Decisions *decisions) {
    for (size_t i = 0, count = decisions_allow_count(decisions); i < count; i++)
        add_allow_line(list, decisions->allow.items[i]);
    for (size_t i = 0; i < decisions->debts.count; i++) {
        const DebtPattern *debt = decisions->debts.items[i];
        for (size_t k = 0; k < debt->lines.count; k++)
            add_debt_line(list, debt, debt->lines.items[k]);
    }
}

void review_add_config_lines(Text *out, const Review *review, const ReviewView *view) {
    LineList list = {out, review, view};

    for (size_t i = 0; i < review->chosen_count; i++) {
        list.suite = review->suites.items[i];
        if (list.suite->past.runs.count == 0 && !view->verbose)
            continue;
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
            add_decisions(&list, &list.suite->decisions[subject]);
    }
    if (list.count > most_shown(&list))
        review_add_line(out, "  and %zu more%s", list.count - most_shown(&list),
                        view->verbose ? "" : "; --verbose shows them");
}
