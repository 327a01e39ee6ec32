#include "src/report/verdict.h"

#include <signal.h>

const char *const reason_names[] = {
    [REASON_EXIT] = "exit",
    [REASON_SIGNAL] = "signal",
    [REASON_TIMEOUT] = "timeout",
    [REASON_SENTINEL] = "sentinel",
    [REASON_OOM] = "oom",
    [REASON_INTERRUPTED] = "interrupted",
    [REASON_SUPERVISOR_DIED] = "supervisor-died",
    [REASON_AUTHORITY_DIED] = "authority-died",
    [REASON_EXEC_FAILED] = "exec-failed",
    [REASON_REFUSED] = "refused",
};

static Verdict death_by(int signal) {
    return (Verdict){EXIT_SIGNAL_BASE + signal, REASON_INTERRUPTED, signal};
}

static Verdict payload_ending(const Options *options, const Outcome *outcome) {
    int signal = outcome->course.payload.signal;
    Verdict verdict = signal ? (Verdict){EXIT_SIGNAL_BASE + signal, REASON_SIGNAL}
                             : (Verdict){outcome->course.payload.code, REASON_EXIT};

    if (outcome->course.exec_failure)
        return (Verdict){outcome->course.exec_failure == ENOENT ? EXIT_NOT_FOUND
                                                                : EXIT_CANNOT_EXECUTE,
                         REASON_EXEC_FAILED};
    if (outcome->course.sentinel_seen)
        return (Verdict){0, REASON_SENTINEL};
    if (!outcome->course.payload_ended)
        verdict.exit_code = EXIT_UNPROVEN;
    /* The payload has dealt with Ctrl-C, so its status stands, as it would without nsrun. */
    if (outcome->course.cancelled_by_key)
        verdict.reason = REASON_INTERRUPTED;
    if (verdict.exit_code != 0 && outcome->usage.oom_kills > 0)
        verdict.reason = REASON_OOM;
    if (verdict.exit_code == 0 && options->until)
        verdict.exit_code = 1;
    return verdict;
}

Verdict verdict_of_payload(const Options *options, const Outcome *outcome) {
    if (outcome->course.refusal != REFUSAL_NONE)
        return (Verdict){outcome->course.refusal == REFUSAL_NESTING ? EXIT_USAGE : EXIT_REFUSED,
                         REASON_REFUSED};
    if (outcome->course.supervisor_died)
        return (Verdict){EXIT_SIGNAL_BASE + SIGKILL, REASON_SUPERVISOR_DIED};
    if (outcome->course.interrupted_by)
        return death_by(outcome->course.interrupted_by);
    if (outcome->course.interrupt_key && outcome->course.payload.signal == SIGINT)
        return death_by(SIGINT);
    if (outcome->course.timed_out)
        return (Verdict){EXIT_TIMEOUT, REASON_TIMEOUT};
    if (outcome->course.authority_died)
        return (Verdict){EXIT_UNPROVEN, REASON_AUTHORITY_DIED};
    /* An OOM kill takes the display with it, and is the better explanation. */
    if (outcome->course.display_died && outcome->usage.oom_kills <= 0)
        return (Verdict){EXIT_REFUSED, REASON_REFUSED};
    return payload_ending(options, outcome);
}

GateResult verdict_of_gate(const Options *options, const Outcome *outcome, GateId gate) {
    GateResult result = {0};

    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakSet *set = leaks_of(&outcome->leaks, id);
        if (leak_kinds[id]->gate != gate)
            continue;
        result.looked |= set->extent != SEARCH_NOT_MADE;
        result.leaks += set->count;
        if (!result.doubt && leak_set_is_in_doubt(set))
            result.doubt = set->why;
    }
    result.fails =
        gate_setting(options, gate) == GATE_ENFORCE && (result.leaks > 0 || result.doubt);
    return result;
}

Verdict verdict_reach(const Options *options, const Outcome *outcome) {
    Verdict verdict = verdict_of_payload(options, outcome);
    bool unproven = outcome->problem_count > 0 || !outcome->cleanup_proven, leaked = false;

    for (GateId gate = 0; gate < GATE_COUNT; gate++) {
        GateResult result = verdict_of_gate(options, outcome, gate);
        unproven |= result.fails && result.doubt;
        leaked |= result.fails;
    }
    if (verdict.exit_code == 0 && unproven)
        verdict.exit_code = EXIT_UNPROVEN;
    if (verdict.exit_code == 0 && leaked)
        verdict.exit_code = EXIT_LEAKED;
    return verdict;
}

bool verdict_is_cut_short(Verdict verdict) {
    return verdict.reason == REASON_TIMEOUT || verdict.reason == REASON_OOM ||
           verdict.reason == REASON_INTERRUPTED || verdict.reason == REASON_SUPERVISOR_DIED ||
           verdict.reason == REASON_AUTHORITY_DIED;
}

bool was_cut_short(const Options *options, const Outcome *outcome) {
    return verdict_is_cut_short(verdict_of_payload(options, outcome));
}
