/* The last line of a report: whether the run failed, with which status, and for what. */
#include "src/report/render.h"

/* "3 leaked files, 1 leaked process", for the kinds whose gate is set to `setting`. */
static void show_counts(const Page *page, Gate setting, Text *line) {
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakKind *kind = leak_kinds[id];
        uint64_t count = leaks_of(&page->outcome->leaks, id)->count;
        if (count == 0 || kind->gate == NO_GATE ||
            gate_setting(page->options, kind->gate) != setting)
            continue;
        text_add(line, line->length > 0 ? ", " : "");
        show_count(kind, count, line);
    }
}

static bool fails_for_doubt(const Options *options, const Outcome *outcome) {
    for (GateId gate = 0; gate < GATE_COUNT; gate++) {
        GateResult result = verdict_of_gate(options, outcome, gate);
        if (result.fails && result.doubt)
            return true;
    }
    return false;
}

/* What failed the run, if that was not its leaks; else NULL. */
static const char *other_reason(const Options *options, const Outcome *outcome, Verdict verdict) {
    if (verdict_of_payload(options, outcome).exit_code != 0)
        return "the suite failed";
    if (verdict.exit_code != EXIT_UNPROVEN)
        return NULL;
    return fails_for_doubt(options, outcome) ? "an enforced gate could not see everything"
                                             : "nsrun had the problem above";
}

void show_verdict(const Page *page, Text *line) {
    const Verdict verdict = verdict_reach(page->options, page->outcome);
    const char *reason = other_reason(page->options, page->outcome, verdict);
    AUTO_TEXT Text enforced = {0};
    AUTO_TEXT Text reported = {0};

    text_format(line, "%s (status %d)", verdict.exit_code == 0 ? "PASSED" : "FAILED",
                verdict.exit_code);
    if (verdict_is_cut_short(verdict)) {
        text_add(line, verdict.reason == REASON_TIMEOUT ? ": the suite timed out"
                                                        : ": the run was cut short");
        if (leaks_count(&page->outcome->leaks) > 0)
            text_add(line, ", so no gate judges what it left");
        return;
    }
    show_counts(page, GATE_ENFORCE, &enforced);
    show_counts(page, GATE_REPORT, &reported);
    if (reason)
        text_format(line, ": %s", reason);
    if (enforced.data)
        text_format(line, "%s%s", reason ? "; also found: " : ": ", enforced.data);
    if (reported.data)
        text_format(line, "; only reported: %s", reported.data);
}

bool has_leaks_to_tell(const Options *options, const Outcome *outcome) {
    return leaks_count(&outcome->leaks) > 0 ||
           (fails_for_doubt(options, outcome) &&
            verdict_of_payload(options, outcome).exit_code == 0);
}

void render_verdict(const Page *page) {
    AUTO_TEXT Text line = {0};

    if (!has_leaks_to_tell(page->options, page->outcome) && !page->outcome->course.timed_out)
        return;
    show_verdict(page, &line);
    bool failed = verdict_reach(page->options, page->outcome).exit_code != 0;
    page_add(page, failed ? STYLE_FAILURE : STYLE_WARNING, "%s", line.data);
}
