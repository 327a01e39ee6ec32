/* Adds each record to the counts of its suite. */
#include <stdlib.h>
#include <string.h>

#include "src/adopt/review.h"
#include "src/report/verdict.h"

/* Where a report has the patterns that it was given, in its `gates`, and those that matched. */
static const struct {
    const char *given, *matched;
} allow_keys[SUBJECT_COUNT] = {
    [ABOUT_PATHS] = {"allow", "allowed"},
    [ABOUT_PROCESSES] = {"allow_process", "allowed_processes"},
};

Subject subject_of(DebtKey key) {
    return key == DEBT_PROCESS ? ABOUT_PROCESSES : ABOUT_PATHS;
}

static AllowLine *obtain_allow_line(SuiteReview *suite, Subject subject, const char *pattern) {
    AllowLine *line = map_obtain(&suite->decisions[subject].allow, pattern, sizeof *line);

    line->kind = kind_of_pattern(pattern, subject == ABOUT_PROCESSES);
    return line;
}

/* Of two lines that allow the same, the suite's own is shown, or else the first. */
static void attach_line(SuiteReview *suite, ConfigLine *source) {
    const Subject subject = subject_of(source->debt.key);
    Decisions *decisions = &suite->decisions[subject];

    if (source->role == LINE_WRITE) {
        strings_add(&suite->writable, source->debt.pattern);
    } else if (source->role == LINE_DEBT_COMMAND) {
        if (config_line_is_own(source))
            config_lines_add(&suite->debt_commands, source);
    } else if (source->role == LINE_ALLOW) {
        AllowLine *line = obtain_allow_line(suite, subject, source->debt.pattern);
        if (!line->source || (config_line_is_own(source) && !config_line_is_own(line->source)))
            line->source = source;
    } else {
        DebtPattern *debt = map_obtain(&decisions->debts, source->debt.pattern, sizeof *debt);
        config_lines_add(&debt->lines, source);
        ceilings_add(&decisions->ceilings, &source->debt);
    }
}

SuiteReview *review_obtain_suite(Review *review, const char *label) {
    const char *const names[] = {"", label};
    SuiteReview *suite = map_find(&review->suites, label);

    if (suite)
        return suite;
    suite = map_obtain(&review->suites, label, sizeof *suite);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const ConfigSection *section = map_find(&review->sections, names[i]);
        for (size_t k = 0; section && k < section->lines.count; k++)
            attach_line(suite, section->lines.items[k]);
    }
    return suite;
}

/* The run that is being added. */
typedef struct {
    Review *review;
    SuiteReview *suite;
    const json_t *report;
    PastRun *run;
    uint32_t index;
    bool finished; /* it ended by itself */
} Tallying;

static const char *intern(Review *review, const char *string) {
    return string ? *(char **)map_obtain(&review->strings.map, string, sizeof(char *)) : NULL;
}

/* Most names are random and come only once, so a set of them would cost more than it saves. A name
 * is kept behind its sighting instead, unless the last one of that guess has it already. */
static Sighting *keep_sighting(const Tallying *tallying, const Guess *guess, const Sighting *seen) {
    const Sightings *earlier = &guess->sightings;
    const char *last = earlier->count > 0 ? earlier->items[earlier->count - 1]->name : NULL;
    const size_t size = last && string_equal(last, seen->name) ? 0 : strlen(seen->name) + 1;
    Sighting *kept = must_have(malloc(sizeof *kept + size));
    const char **const strings[] = {&kept->pattern, &kept->place,        &kept->area,
                                    &kept->type,    &kept->process_name, &kept->origin.test};

    *kept = *seen;
    kept->name = size > 0 ? memcpy(kept + 1, seen->name, size) : last;
    kept->run = tallying->index;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = intern(tallying->review, *strings[i]);
    sightings_add(&tallying->suite->sightings, kept);
    return kept;
}

/* Where there is debt for a leak, the pattern of that debt stands in for the leak's own. */
static void add_sighting(void *context, const Sighting *seen) {
    const Tallying *tallying = context;
    const LeakKind *kind = leak_kinds[seen->kind];
    KindReview *leaks = &tallying->suite->kinds[seen->kind];
    Ceilings *ceilings = &tallying->suite->decisions[subject_of(kind_debt_key(kind))].ceilings;
    const Charge charge = sighting_charge(seen);
    const char *debt = kind_has_debt(kind) ? ceilings_find(ceilings, &charge) : NULL;
    const char *pattern = debt ? debt : seen->pattern;

    if (!map_find(&leaks->guesses, pattern) && tallying->review->guesses++ >= REVIEW_GUESSES_MAX) {
        leaks->ungrouped += seen->count;
        return;
    }
    Guess *guess = map_obtain(&leaks->guesses, pattern, sizeof *guess);
    Sighting *kept = keep_sighting(tallying, guess, seen);
    kept->debt = debt;
    guess->is_debt = debt != NULL;
    sightings_add(&guess->sightings, kept);
    leaks->unlisted += seen->lacks_origins ? seen->count : 0;
}

static void add_leaks(Tallying *tallying) {
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        KindReview *leaks = &tallying->suite->kinds[kind];
        SearchExtent extent = sightings_read(tallying->report, kind, add_sighting, tallying);
        leaks->scanned += extent != SEARCH_NOT_MADE;
        leaks->partial += extent == SEARCH_PARTIAL;
        if (extent == SEARCH_COMPLETE && tallying->finished)
            past_run_mark_complete(tallying->run, kind);
    }
}

static void add_doubt(const Tallying *tallying) {
    const json_t *blame = record_member(tallying->report, "blame");
    const char *why = record_string(blame, "why");
    Doubts *doubts = &tallying->suite->doubts;

    if (!report_has_kind(tallying->report, KIND_OUTSIDE) ||
        !json_is_false(record_member(blame, "complete")))
        return;
    doubts->items = array_grow(doubts->items, doubts->count, sizeof *doubts->items);
    doubts->items[doubts->count++] =
        (Doubt){tallying->index, why ? intern(tallying->review, why) : "its report gives no cause"};
}

static void add_given_patterns(const Tallying *tallying, Subject subject) {
    const Moment *moment = &tallying->run->moment;
    Strings patterns = {0};

    record_list(record_member(tallying->report, "gates"), allow_keys[subject].given, &patterns);
    for (size_t i = 0; i < patterns.count; i++) {
        AllowLine *line = obtain_allow_line(tallying->suite, subject, patterns.items[i]);
        if (line->last_read == moment->order)
            continue;
        line->last_read = moment->order;
        if (report_has_kind(tallying->report, line->kind)) {
            moment_keep_later(&line->last_had, moment);
            line->finished_runs += tallying->finished;
        }
    }
    strings_free(&patterns);
}

/* While debt was an allow line, reports only counted what it matched. */
static void add_allowed_debt(Tallying *tallying, const AllowLine *line, uint64_t count) {
    const Sighting sighting = {
        .name = line->pattern,
        .pattern = line->pattern,
        .count = count,
        .bytes = -1,
        .kind = line->matched_in_area ? KIND_FILE : line->kind,
        .has_unlisted = true,
        .was_known = true,
    };
    add_sighting(tallying, &sighting);
}

static void add_matches(Tallying *tallying, Subject subject) {
    const json_t *matches = record_member(tallying->report, allow_keys[subject].matched);
    const Decisions *decisions = &tallying->suite->decisions[subject];

    for (size_t i = 0; i < jansson.json_array_size(matches); i++) {
        const json_t *match = jansson.json_array_get(matches, i);
        AUTO_TEXT Text pattern = {0};
        if (!record_bytes(match, "pattern", &pattern))
            continue;
        AllowLine *line = map_find(&decisions->allow, pattern.data);
        /* A pattern that the run was not given is a preset or a prefix. */
        if (!line || line->last_read != tallying->run->moment.order)
            continue;
        line->matched_in_area |= !report_has_kind(tallying->report, line->kind);
        run_list_add(&line->matched, tallying->index);
        moment_keep_later(&line->last_matched, &tallying->run->moment);
        if (map_find(&decisions->debts, pattern.data) && record_count(match, "count") > 0)
            add_allowed_debt(tallying, line, record_count(match, "count"));
    }
}

/* Notes for which debt the run says whether an earlier one had left the path. */
static void add_leftovers(const Tallying *tallying) {
    const json_t *paths = record_member(record_member(tallying->report, "debt"), "paths");

    for (size_t i = 0; i < jansson.json_array_size(paths); i++) {
        const json_t *path = jansson.json_array_get(paths, i);
        AUTO_TEXT Text pattern = {0};
        DebtPattern *debt =
            record_bytes(path, "pattern", &pattern)
                ? map_find(&tallying->suite->decisions[ABOUT_PATHS].debts, pattern.data)
                : NULL;
        if (!debt)
            continue;
        debt->was_looked_for = true;
        if (json_is_true(record_member(path, "hidden")))
            run_list_add(&debt->hidden_in, tallying->index);
    }
}

static void add_sample(Samples *samples, double value) {
    if (value < 0)
        return;
    samples->values = array_grow(samples->values, samples->count, sizeof *samples->values);
    samples->values[samples->count++] = value;
}

static void add_usage(SuiteReview *suite, const json_t *usage) {
    add_sample(&suite->wall, record_number(usage, "wall_s"));
    add_sample(&suite->cpu, record_number(usage, "cpu_s"));
    add_sample(&suite->memory, record_number(usage, "memory_peak_bytes"));
    suite->oom_runs += record_number(usage, "oom_kills") > 0;
}

/* A reason that a later version may add reads as a signal: its leaks count, and it is no rerun. */
static Reason reason_of(const Record *record) {
    for (Reason reason = 0; reason <= REASON_REFUSED; reason++)
        if (record_string_is(record->json, "reason", reason_names[reason]))
            return reason;
    return REASON_SIGNAL;
}

static void add_evidence(Tallying *tallying, Reason reason) {
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        if (report_has_kind(tallying->report, kind))
            moment_keep_later(&tallying->suite->kinds[kind].last_scanned, &tallying->run->moment);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        add_given_patterns(tallying, subject);
    if (verdict_is_cut_short((Verdict){.reason = reason})) {
        tallying->suite->cut_short++;
        return;
    }
    add_leaks(tallying);
    add_doubt(tallying);
    add_leftovers(tallying);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        add_matches(tallying, subject);
}

static void add_run(Review *review, const Record *record) {
    SuiteReview *suite = review_obtain_suite(review, record->suite);
    PastRun *run = past_runs_add(&suite->past, record);
    if (!run) {
        review->duplicates++;
        return;
    }

    uint32_t index = (uint32_t)(suite->past.runs.count - 1);
    if (index == 0 || moment_is_before(&run->moment, &suite->first))
        suite->first = run->moment;
    moment_keep_later(&suite->last, &run->moment);
    const Reason reason = reason_of(record);
    if (reason == REASON_REFUSED || reason == REASON_EXEC_FAILED) {
        suite->not_started++;
        return;
    }

    bool finished = reason == REASON_EXIT || reason == REASON_SENTINEL;
    suite->timeouts += reason == REASON_TIMEOUT;
    add_usage(suite, record_member(record->json, "usage"));
    add_evidence(&(Tallying){review, suite, record->json, run, index, finished}, reason);
}

static void add_decline(Review *review, const Record *record) {
    const char *reason = record_string(record->json, "reason");
    bool is_for_process = json_is_true(record_member(record->json, "process"));
    AUTO_TEXT Text pattern = {0};

    if (!record_bytes(record->json, "pattern", &pattern))
        return;
    SuiteReview *suite = review_obtain_suite(review, record->suite);
    Map *declines = &suite->decisions[is_for_process ? ABOUT_PROCESSES : ABOUT_PATHS].declines;
    Decline *decline = map_obtain(declines, pattern.data, sizeof *decline);
    if (moment_is_before(&decline->decided, &record->moment)) {
        decline->decided = record->moment;
        free(decline->reason);
        decline->reason = reason ? string_copy(reason) : NULL;
    }
}

void review_add_record(Review *review, const Record *record) {
    review->records++;
    if (record->kind == RECORD_UNREADABLE)
        review->unreadable++;
    else if (record->kind == RECORD_UNKNOWN)
        review->unknown++;
    else if (record->kind == RECORD_DECLINE)
        add_decline(review, record);
    else
        add_run(review, record);
}

static void release_allow_line(void *item) {
    free(((AllowLine *)item)->matched.items);
}

static void release_decline(void *item) {
    free(((Decline *)item)->reason);
}

static void release_suite(void *item) {
    SuiteReview *suite = item;

    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        guesses_free(&suite->kinds[kind].guesses);
        findings_free(&suite->kinds[kind].findings);
    }
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        Decisions *decisions = &suite->decisions[subject];
        map_free(&decisions->allow, release_allow_line);
        map_free(&decisions->declines, release_decline);
        debt_patterns_free(&decisions->debts);
        ceilings_free(&decisions->ceilings);
        strings_free(&decisions->allowed);
        strings_free(&decisions->declined);
    }
    for (size_t i = 0; i < suite->sightings.count; i++)
        free(suite->sightings.items[i]);
    free(suite->sightings.items);
    free(suite->doubts.items);
    free(suite->debt_commands.items);
    free(suite->wall.values);
    free(suite->cpu.values);
    free(suite->memory.values);
    past_runs_free(&suite->past);
    strings_free(&suite->writable);
    map_free(&suite->tests, NULL);
}

void review_free(Review *review) {
    map_free(&review->suites, release_suite);
    config_sections_free(&review->sections);
    string_set_free(&review->strings);
}
