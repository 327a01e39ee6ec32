#include "src/report/outcome.h"

#include <string.h>

void outcome_refuse(Outcome *outcome, const Error *cause) {
    if (outcome->refusal != REFUSAL_NONE)
        return;
    outcome->refusal_cause = *cause;
    outcome->refusal = REFUSAL_ARMING;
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

void outcome_end_payload(Outcome *outcome, Death death) {
    if (outcome->payload_ended)
        return;
    outcome->payload = death;
    /* The init of a PID namespace calls this while the authority looks on. */
    __atomic_store_n(&outcome->payload_ended, true, __ATOMIC_RELEASE);
}

bool outcome_payload_ran(const Outcome *outcome) {
    return outcome->gate_opened && outcome->refusal == REFUSAL_NONE && !outcome->exec_failure;
}

void process_note_arguments(const ProcessNote *note, Strings *arguments) {
    for (size_t at = 0; at < note->command_length; at += strlen(note->command + at) + 1)
        strings_add(arguments, note->command + at);
}
