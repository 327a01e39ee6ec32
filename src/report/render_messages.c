#include <inttypes.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "src/report/hang.h"
#include "src/report/render.h"

void render_problems(const Outcome *outcome, Text *out) {
    for (size_t i = 0; i < outcome->problem_count; i++)
        message_add(out, "%s", outcome->problems[i].text);
}

static void add_usage(const Outcome *outcome, Text *out) {
    const CgroupUsage *usage = &outcome->usage;
    AUTO_TEXT Text more = {0};

    if (usage->cpu_usec >= 0)
        text_format(&more, ", %s of CPU", format_duration(usage->cpu_usec).text);
    if (usage->memory_peak >= 0)
        text_format(&more, ", at most %s", format_size((uint64_t)usage->memory_peak).text);
    if (usage->pids_peak >= 0)
        text_format(&more, ", at most %" PRId64 " pids", usage->pids_peak);
    message_add(out, "used %s%s", format_duration(outcome->elapsed).text, text_string(&more));
}

void render_blame_gap(const Options *options, const Outcome *outcome, Text *out) {
    if (options->blame && outcome->blame.looked && !outcome->blame.complete)
        message_add(out, "--blame is incomplete: %s", outcome->blame.why.text);
}

/* Nobody misses a source line in a run that has nothing to show. */
static void add_missing_origins(const Outcome *outcome, Text *out) {
    const TrackerNotes *notes = &outcome->blame.notes;

    if (leaks_count(&outcome->leaks) == 0 && !hang_is_worth_telling(outcome))
        return;
    if (notes->unreadable.text[0])
        message_add(out, "some source lines are missing: %s", notes->unreadable.text);
    if (notes->was_stuck)
        message_add(out, "some tests and source lines may be missing: reading a process took over "
                         "1 s; check for a FUSE or network mount that hangs");
}

static void add_interruptions(const Options *options, const Outcome *outcome, Text *out) {
    const BlameStatus *status = &outcome->blame;
    Verdict verdict = verdict_of_payload(options, outcome);

    if (verdict.exit_code != 0 && !verdict_is_cut_short(verdict) && status->interrupted > 0 &&
        status->notes.exposed[0])
        message_add(out,
                    "--blame may have caused this failure: signals interrupted %" PRIu64
                    " of the calls that it watches, and in %s such a call can fail with EINTR; "
                    "run again without --blame",
                    status->interrupted, status->notes.exposed);
}

/* The first line says what failed the run. Callers match the one of a leak. */
void render_messages(const Page *page) {
    const Options *options = page->options;
    const Outcome *outcome = page->outcome;
    const bool cut_short = was_cut_short(options, outcome);
    Text *out = page->out;

    if (cut_short)
        render_ending(page);
    render_leaks(page, kinds_with_a_gate());
    if (!cut_short)
        render_debt(options, outcome, out);
    render_advice(page, kinds_with_a_gate());
    render_blame_gap(options, outcome, out);
    render_leaks(page, kinds_of_gate(NO_GATE));
    render_advice(page, kinds_of_gate(NO_GATE));
    if (!cut_short)
        render_ending(page);
    add_missing_origins(outcome, out);
    add_interruptions(options, outcome, out);
    if (outcome->filter_was_ended)
        message_add(out, "output may be missing: a process that read a pipe of the suite's was "
                         "ended before it had finished; if it is a filter, raise --drain-ms");
    render_problems(outcome, out);
    if (outcome->kept[0])
        message_add(out, "TMPDIR was kept in %s", outcome->kept);
    if (outcome->kept_private[0])
        message_add(out, "the private areas were kept in %s", outcome->kept_private);
    if (outcome->keep_failure.text[0])
        message_add(out, "--keep is incomplete: %s", outcome->keep_failure.text);
    if (options->verbose && course_payload_ran(&outcome->course))
        add_usage(outcome, out);
    render_verdict(page);
}

void render_choices(const Outcome *outcome, Text *out) {
    for (size_t i = 0; i < outcome->fallback_count; i++)
        message_add(out, "passed over %s: %s", outcome->fallbacks[i].wanted,
                    outcome->fallbacks[i].why.text);
    message_add(out, "run %s: containment %s%s%s, scratch %s", outcome->id,
                containment_names[outcome->containment], outcome->unit[0] ? " " : "", outcome->unit,
                scratch_names[outcome->scratch]);
}
