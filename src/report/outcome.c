#include "src/report/outcome.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "src/leaks/match.h"

static size_t size_with(const Strings *patterns) {
    return sizeof(Outcome) + patterns->count * sizeof(uint64_t);
}

static ProcessNote *room_for_notes(Store *store) {
    return store_reserve(store, PROCESSES_NOTED_MAX * sizeof(ProcessNote));
}

Outcome *outcome_new(const Strings *patterns) {
    Outcome *outcome = shared_memory(size_with(patterns));

    outcome->usage = cgroup_read_usage(-1, false);
    outcome->store = store_new();
    outcome->leftovers.items = room_for_notes(outcome->store);
    outcome->tree.items = room_for_notes(outcome->store);
    outcome->patterns = patterns;
    outcome->matches = (uint64_t *)(outcome + 1);
    return outcome;
}

void outcome_free(Outcome *outcome) {
    store_free(outcome->store);
    landmarks_free(&outcome->landmarks);
    munmap(outcome, size_with(outcome->patterns));
}

void outcome_begin(Outcome *outcome, const Plan *plan) {
    const Options *options = plan->options;

    memcpy(outcome->id, plan->id, sizeof outcome->id);
    memcpy(outcome->token, plan->token, sizeof outcome->token);
    outcome->started = plan->started;
    if (plan->process_patterns.count > 0) {
        outcome->process_patterns = &plan->process_patterns;
        outcome->process_matches =
            store_reserve(outcome->store, plan->process_patterns.count * sizeof(uint64_t));
    }
    if (options->blame)
        landmarks_find(&outcome->landmarks, plan->account ? plan->account->home : getenv("HOME"));
    else if (options->report || options->history || options->report_fd >= 0)
        landmarks_find(&outcome->landmarks, NULL);
    if (options_show_usage(options))
        leaks_look_for_leftovers(&outcome->leaks, plan, &outcome->landmarks, outcome->store);
}

void outcome_update(Outcome *outcome, const Ledger *ledger) {
    const ResourceRecord *record = &ledger->resources;

    outcome->course = ledger->course;
    outcome->containment = record->containment;
    outcome->scratch = record->scratch;
    format_into(outcome->unit, sizeof outcome->unit, "%s", record_unit(record));
}

void outcome_add_fallback(Outcome *outcome, const char *wanted, const char *why) {
    if (outcome->fallback_count == COUNT_OF(outcome->fallbacks))
        return;
    Fallback *fallback = &outcome->fallbacks[outcome->fallback_count];
    fallback->wanted = wanted;
    error_set(&fallback->why, "%s", why);
    outcome->fallback_count++;
}

void outcome_add_problem(Outcome *outcome, const Error *problem) {
    /* A teardown that is taken over finds the same ones again. */
    for (size_t i = 0; i < outcome->problem_count; i++)
        if (string_equal(outcome->problems[i].text, problem->text))
            return;
    if (outcome->problem_count < PROBLEMS_MAX) {
        outcome->problems[outcome->problem_count] = *problem;
        outcome->problem_count++;
    }
}

bool outcome_allows_process(Outcome *outcome, const char *name, const char *command,
                            size_t length) {
    Strings arguments = {0};
    bool allowed = false;

    if (!outcome->process_patterns)
        return false;
    command_split(command, length, &arguments);
    for (size_t i = 0; i < outcome->process_patterns->count; i++) {
        const char *pattern = outcome->process_patterns->items[i];
        if ((*name && fnmatch(pattern, name, 0) == 0) ||
            pattern_covers_process(pattern, &arguments)) {
            outcome->process_matches[i]++;
            allowed = true;
        }
    }
    strings_free(&arguments);
    return allowed;
}
